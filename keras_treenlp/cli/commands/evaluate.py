"""`treenlp evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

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
from keras_treenlp.tasks import ModelFile, ReadingOptions


@reads_data(but=("target",))
def evaluate(
    model: ModelArgument,
    data: DataArgument,
    html: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Also write the report as one page, with plots."),
    ] = None,
    binary: Annotated[
        bool | None,
        typer.Option(
            "--binary/--no-binary",
            help="Whether the data's two labels, such as 0 and 1, stand for the model's low and "
            "high classes.",
        ),
    ] = None,
    as_json: JsonOption = False,
    engine: EngineOption = "auto",
    imports: ImportOption = None,
    split: SplitOption = None,
    **reading: Any,
) -> None:
    """Score a model on a labelled file or on a split (test, unless you name one)."""
    import_files(imports)
    saved = ModelFile(model, engine)
    task = saved.task
    task.check_options(binary=binary)
    source = saved.source(data, ReadingOptions(**reading))
    check_output("--html", html, model, data, source.options.parser)
    name = "standard input" if data == "-" else Path(data).name or data
    subject = f"{Path(model).name} on {name}"
    if source.splits():
        subject += f", {split or 'test'}"
    source.parsing.track = track = Terminal().track
    if binary:
        trees = [each.tree for each in source.located(split, default="test")]
        report = task.report_on_sides(saved.for_task, trees, subject)
    else:
        examples = task.read_for(saved, source, split)
        if binary is None:
            task.check_sides(saved.for_task, examples)
        report = task.report(saved.for_task, track(examples, "Scoring"), subject)
    show(report, as_json, html)
