"""`treenlp similar`."""

from typing import Annotated, Any

import typer

from keras_treenlp.cli.console import plain, print_json, tell
from keras_treenlp.cli.imports import import_files
from keras_treenlp.cli.options import (
    EngineOption,
    ImportOption,
    JsonOption,
    SplitOption,
    reads_data,
)
from keras_treenlp.cli.terminal import Terminal
from keras_treenlp.experiments.similar import MOST_PLOTTED
from keras_treenlp.experiments.similar import similar as find_similar
from keras_treenlp.presets import SENTIMENT


@reads_data(but=("target", "ignore_label"))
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
        typer.Option(metavar="FILE", help=f"Draw the nearest {MOST_PLOTTED} as PNG, SVG or PDF."),
    ] = None,
    as_json: JsonOption = False,
    engine: EngineOption = "auto",
    imports: ImportOption = None,
    split: SplitOption = None,
    **reading: Any,
) -> None:
    """List the phrases of DATA whose vectors lie nearest to that of a text."""
    import_files(imports)
    text = " ".join(words).strip()
    found = find_similar(
        text,
        data,
        model,
        top=top,
        sentences=sentences,
        plot=plot,
        split=split,
        engine=engine,
        progress=Terminal(),
        **reading,
    )
    if as_json:
        keys = ("text", "similarity", "source", "line")
        phrases = [{key: getattr(each, key) for key in keys} for each in found]
        print_json({"query": text, "phrases": phrases})
    else:
        for each in found:
            print(plain(f"{each.similarity:6.3f}  {each.text}"))
    if plot is not None and found:
        tell(f"Wrote {plot}.")
