"""`tn.similar`: the phrases whose vectors lie nearest to that of a text."""

from __future__ import annotations

import os
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_treenlp.errors import InputError
from keras_treenlp.experiments.arguments import check_output
from keras_treenlp.experiments.neighbours import Neighbour, in_two_dimensions, nearest_phrases
from keras_treenlp.experiments.progress import Progress
from keras_treenlp.files import PathLike
from keras_treenlp.io.options import only_reading
from keras_treenlp.presets import SENTIMENT
from keras_treenlp.tasks import ModelFile, Parsing, Source
from keras_treenlp.tasks.source import Data
from keras_treenlp.trees.texts import Place, Text

if TYPE_CHECKING:
    from keras_treenlp.models.base import TaskModel

MOST_PLOTTED = 40
_PLOT_KINDS = (".png", ".svg", ".pdf")


def similar(
    text: str,
    data: Data,
    model: PathLike | TaskModel = SENTIMENT,
    *,
    top: int = 10,
    sentences: bool = False,
    plot: PathLike | None = None,
    split: str | None = None,
    engine: str = "auto",
    progress: Progress | None = None,
    **options: Any,
) -> list[Neighbour]:
    """Finds the phrases whose vectors lie nearest to that of a text, as `treenlp similar` does.

    Args:
        text: The phrase to look for.
        data: Where to look: a file, folder or zip, which is streamed, or strings or trees.
        model: Any model, its file or a preset. Near is what it has learnt.
        top: How many phrases to give. Those that differ only in case count once.
        sentences: Look at whole texts only, not at their phrases.
        plot: A PNG, SVG or PDF file for a map of the nearest 40.
        split: The part of a folder to search. By default "train".
        engine: For a model in a file, as in `tn.load_predictor`.
        progress: Lets the command show a bar.
        **options: How to read, as in `tn.train`.

    Returns:
        The nearest first. Each has `text`, `similarity` (the cosine), `source`, `line` and
        `vector`, of shape `(units,)`.

    Example:
        >>> for phrase in tn.similar("not very funny", "reviews.csv", top=3):
        ...     print(phrase.similarity, phrase.text)
    """
    reading = only_reading(options, "similar")
    saved = ModelFile(model, engine) if isinstance(model, str | os.PathLike) else None
    if not text.strip():
        raise InputError('The text is empty. Give a phrase to look for, such as "not bad".')
    if top < 1:
        raise InputError(f"`top` must be at least 1. Received: top={top}")
    if plot is not None and Path(plot).suffix.lower() not in _PLOT_KINDS:
        raise InputError(f"--plot needs a name that ends in {' or '.join(_PLOT_KINDS)}.")
    check_output("--plot", plot, model, data, reading.parser)
    examples = Source(data, reading).examples(split, labels="ignored")
    examples = chain([next(examples)], examples)  # A bad file shows before the model loads.

    from keras_treenlp.runtime.loading import as_predictor

    loaded = saved.predictor if saved else as_predictor(model)
    parsing = Parsing(reading, default=loaded.text_parser)
    asked = [each.tree for each in parsing([Text(text.strip(), place=Place("TEXT"))])]
    if not asked:  # It was too long, and skipped.
        return []
    (query,) = loaded.embed(asked)
    trees = (progress or Progress()).track(parsing(examples), "Searching")
    found = nearest_phrases(loaded, query, trees, top, sentences)
    if plot is not None:
        from keras_treenlp.reports.plots import save_phrase_map

        shown = found[:MOST_PLOTTED]
        points = in_two_dimensions([query, *(each.vector for each in shown)])
        save_phrase_map(text, [each.text for each in shown], points, plot)
    return found
