"""`treenlp drivers`."""

from typing import Annotated, Any

import typer

from keras_treenlp.analysis.drivers import MOST_LISTED
from keras_treenlp.analysis.drivers import drivers as find_drivers
from keras_treenlp.cli.console import show
from keras_treenlp.cli.imports import import_files
from keras_treenlp.cli.options import (
    DataArgument,
    EngineOption,
    ImportOption,
    JsonOption,
    ModelArgument,
    SplitOption,
    reads_data,
)
from keras_treenlp.cli.terminal import Terminal
from keras_treenlp.experiments.arguments import check_output


@reads_data(but=("target", "ignore_label"))
def drivers(
    model: ModelArgument,
    data: DataArgument,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Compare the groups of this column.")
    ] = None,
    aspect: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WORDS",
            help="Count the opinions toward this. Repeatable. By default the commonest things.",
        ),
    ] = None,
    top: Annotated[
        int, typer.Option(min=1, max=MOST_LISTED, metavar="N", help="Phrases for each class.")
    ] = 10,
    min_count: Annotated[
        int, typer.Option(min=1, metavar="N", help="In how many rows a phrase must stand.")
    ] = 2,
    html: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also write one page, with plots.")
    ] = None,
    as_json: JsonOption = False,
    engine: EngineOption = "auto",
    imports: ImportOption = None,
    split: SplitOption = None,
    **reading: Any,
) -> None:
    """List the phrases that drive each class across DATA, with counts and example rows."""
    import_files(imports)
    check_output("--html", html, model, data, reading["parser"])
    report = find_drivers(
        model,
        data,
        by=by,
        aspects=aspect,
        top=top,
        min_count=min_count,
        split=split,
        engine=engine,
        progress=Terminal(),
        **reading,
    )
    show(report, as_json, html)
