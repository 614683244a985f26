"""`tn.drivers`: the phrases that drive each class across a corpus."""

from __future__ import annotations

import os
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from keras_treenlp.analysis.choosing import choose_drivers
from keras_treenlp.analysis.common_aspects import common_aspects
from keras_treenlp.analysis.display import subject_of, with_side_ranges
from keras_treenlp.analysis.driver_report import DriverReport
from keras_treenlp.analysis.figures import describe
from keras_treenlp.analysis.spool import Spool
from keras_treenlp.analysis.tally import Tally
from keras_treenlp.analysis.verdicts import verdicts
from keras_treenlp.drawing.aspects import checked_aspects
from keras_treenlp.errors import InputError, counted, shorten
from keras_treenlp.experiments.progress import Progress
from keras_treenlp.files import PathLike
from keras_treenlp.io.options import only_reading
from keras_treenlp.io.tables import label_form
from keras_treenlp.tasks import ModelFile, Parsing, Source
from keras_treenlp.tasks.registry import task_of_model_called
from keras_treenlp.tasks.source import Data
from keras_treenlp.trees.texts import LocatedTree

MOST_GROUPS, MOST_LISTED = 1000, 200
_NO_GROUP = "(empty)"
_SPARE_DRIVERS = 40  # They are counted too, since one may stand out in a group.
_TRIES, _LEAST_TRIES_PER_CLASS = 4000, 150


def drivers(
    model: Any,
    data: Data,
    *,
    by: str | None = None,
    aspects: str | Sequence[str] | None = None,
    top: int = 10,
    min_count: int = 2,
    split: str | None = None,
    engine: str = "auto",
    progress: Progress | None = None,
    **options: Any,
) -> DriverReport:
    """Finds the phrases that drive each class across a corpus, as `treenlp drivers` does.

    Args:
        model: A model that explains its phrases, its predictor, its file, or "english_sentiment".
        data: A file, folder or zip, which is streamed; a DataFrame; or strings or trees.
        by: A column whose groups to compare.
        aspects: The things to count opinions toward. By default the commonest in English texts.
        top: How many phrases to list for each class.
        min_count: In how many rows a phrase must stand.
        split: The part of a folder to read. By default "test".
        engine: For a model in a file, as in `tn.load_predictor`.
        progress: Lets the command show a bar.
        **options: How to read, as in `tn.train`.

    Returns:
        A report that prints as tables and shows as a page in a notebook. It has `save_html`,
        `to_dict`, and the keys of that as attributes.

    Example:
        >>> report = tn.drivers("english_sentiment", "reviews.xlsx", by="branch")
        >>> [each["phrase"] for each in report.classes[0]["drivers"]]
    """
    reading = only_reading(options, "drivers")
    if not 1 <= top <= MOST_LISTED:
        raise InputError(f"`top` must be from 1 to {MOST_LISTED}. Received: top={top}")
    named = None if aspects is None else checked_aspects(aspects)
    reading = replace(reading, keep=() if by is None else (by,))
    predictor = _predictor(model, engine, reading.parser)
    source = Source(data, reading, Parsing(reading, default=predictor.text_parser))
    scale, track = with_side_ranges(predictor.scale), (progress or Progress()).track
    rows = _grouped(_with_words(source.parsing(source.to_label(split))), by)
    with tempfile.TemporaryFile() as file:
        spool = Spool(verdicts(predictor, track(rows, "Reading")), file)
        if not spool.rows:
            raise InputError(f"{source.name} has no row with a text.")
        clauses, texts = spool.sample()
        tries = max(_TRIES // len(scale.side_names), _LEAST_TRIES_PER_CLASS) + 10 * top
        # The phrases are short, and their parser has warned already if they are foreign to it.
        with warnings.catch_warnings(action="ignore"):
            most, least = top + _SPARE_DRIVERS, min(min_count, 2)
            chosen = [
                choose_drivers(clauses.get(side, []), predictor, most, tries, least)
                for side in range(len(scale.side_names))
            ]
            if named is None:
                named = common_aspects(texts, predictor) if scale.two_sided else []
        tally = Tally(track(spool, "Counting"), chosen, named)
    figures = describe(tally, scale.side_names, by, top, min_count)
    return DriverReport(subject_of(source.name), figures, scale)


def _predictor(model: Any, engine: str, parser: PathLike | None) -> Any:
    from keras_treenlp.runtime.loading import as_predictor

    is_file = isinstance(model, str | os.PathLike)
    predictor = ModelFile(model, engine).predictor if is_file else as_predictor(model)
    task = task_of_model_called(str(model) if is_file else "This model", predictor.task, None)
    if "phrases" not in task.options:
        raise InputError(
            f"drivers needs a model that judges phrases, and this is a {predictor.task} model."
        )
    return predictor if parser is None else predictor.with_parser(parser)


def _with_words(rows: Iterable[LocatedTree]) -> Iterator[LocatedTree]:
    empty = 0
    for row in rows:
        if row.tree.token or row.tree.children:
            yield row
        else:
            empty += 1
    if empty:
        warnings.warn(f"Left out {counted(empty, 'row')} without a text.", stacklevel=2)


def _grouped(rows: Iterable[LocatedTree], by: str | None) -> Iterator[LocatedTree]:
    """Names that differ only in case or spacing get the spelling that came first."""
    spellings: dict[str, str] = {}
    for row in rows:
        if by is not None:
            name = " ".join(row.kept[0].split()) or _NO_GROUP
            row = row._replace(kept=(spellings.setdefault(label_form(name), name),))
            if len(spellings) > MOST_GROUPS:
                raise InputError(
                    f"The column {shorten(by)} of {row.source} has over {MOST_GROUPS:,} different "
                    "values. Give --by a column with fewer, such as a region or a month."
                )
        yield row
