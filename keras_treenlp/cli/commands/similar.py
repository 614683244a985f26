"""`treenlp similar`."""

from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from keras_treenlp.cli.console import plain, print_json, tell
from keras_treenlp.cli.inference import check_model_exists, open_model, progress_bar
from keras_treenlp.cli.options import (
    BracketsOption,
    EncodingOption,
    FormatOption,
    ImportOption,
    JsonOption,
    SplitOption,
    TextColumnsOption,
)
from keras_treenlp.cli.outputs import check_output
from keras_treenlp.cli.runtime import start_tensorflow
from keras_treenlp.cli.texts import ParserOption, Parsing, TooLongOption, column_names
from keras_treenlp.data.sources import SST, Source
from keras_treenlp.errors import InputError
from keras_treenlp.presets import SENTIMENT
from keras_treenlp.trees.texts import Place, Text

_PLOT_KINDS = (".png", ".svg", ".pdf")
_MOST_PLOTTED = 40


def similar(
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help="The phrase to look for.")],
    data: Annotated[
        str, typer.Option("--in", metavar="DATA", help="Texts or trees, as for predict.")
    ],
    model: Annotated[
        str, typer.Option(metavar="M.keras", help="Any model. Near is what it has learnt.")
    ] = SENTIMENT,
    top: Annotated[int, typer.Option(min=1, max=10_000, metavar="N", help="How many.")] = 10,
    sentences: Annotated[
        bool, typer.Option("--sentences", help="Only whole texts, not their phrases.")
    ] = False,
    plot: Annotated[
        str | None,
        typer.Option(metavar="FILE", help=f"Draw the nearest {_MOST_PLOTTED} as PNG, SVG or PDF."),
    ] = None,
    as_json: JsonOption = False,
    imports: ImportOption = None,
    split: SplitOption = None,
    format: FormatOption = None,
    brackets: BracketsOption = "label",
    columns: TextColumnsOption = None,
    encoding: EncodingOption = "utf-8",
    parser: ParserOption = None,
    too_long: TooLongOption = "refuse",
) -> None:
    """List the phrases of DATA whose vectors lie nearest to that of a text."""
    check_model_exists(model)
    if not (text := " ".join(words).strip()):
        raise InputError('The text is empty. Try: treenlp similar "not bad" --in reviews.txt')
    if plot is not None and Path(plot).suffix.lower() not in _PLOT_KINDS:
        raise InputError(f"--plot needs a name that ends in {' or '.join(_PLOT_KINDS)}.")
    check_output("--plot", plot, model, data, parser)
    if data == SST:
        start_tensorflow()
    source = Source(data, format, brackets, encoding, column_names(columns))
    examples = source.examples(split, labels="ignored")
    examples = chain([next(examples)], examples)  # A bad file shows before the model loads.
    loaded = open_model(model, imports)
    from keras_treenlp.reports.neighbours import in_two_dimensions, nearest_phrases

    parsing = Parsing(parser, too_long, loaded.text_parser)
    if not (asked := [each.tree for each in parsing([Text(text, place=Place("TEXT"))])]):
        return
    (query,) = loaded.embed(asked)
    with progress_bar() as bar:
        trees = bar.track(parsing(examples), description="Searching")
        found = nearest_phrases(loaded, query, trees, top, sentences)
    if as_json:
        keys = ("text", "similarity", "source", "line")
        print_json({"query": text, "phrases": [{k: getattr(n, k) for k in keys} for n in found]})
    else:
        for each in found:
            print(plain(f"{each.similarity:6.3f}  {each.text}"))
    if plot is not None:
        from keras_treenlp.reports.plots import save_phrase_map

        shown = found[:_MOST_PLOTTED]
        points = in_two_dimensions([query, *(each.vector for each in shown)])
        save_phrase_map(text, [each.text for each in shown], points, plot)
        tell(f"Wrote {plot}.")
