"""`treenlp predict`."""

import select
import sys
from typing import Annotated, Any

import typer

from keras_treenlp.cli.console import print_json, progress_bar, tell
from keras_treenlp.cli.imports import import_files
from keras_treenlp.cli.options import (
    DataArgument,
    EngineOption,
    ImportOption,
    ModelArgument,
    SplitOption,
    reads_data,
)
from keras_treenlp.experiments.progress import counted
from keras_treenlp.tasks import ModelFile, ReadingOptions


@reads_data(but=("target", "ignore_label"))
def predict(
    model: ModelArgument,
    data: DataArgument,
    phrases: Annotated[
        bool, typer.Option("--phrases", help="Add the prediction for every node.")
    ] = False,
    engine: EngineOption = "auto",
    imports: ImportOption = None,
    split: SplitOption = None,
    **reading: Any,
) -> None:
    """Print one line of JSON for each example of a file or a split (test, unless you name one)."""
    import_files(imports)
    saved = ModelFile(model, engine)
    saved.task.check_options(phrases=phrases or None)
    source = saved.source(data, ReadingOptions(**reading))
    if data == "-":
        source.parsing.stalled = _input_has_stalled
    count = empty = 0
    # On one terminal, the bar would draw over the results.
    with progress_bar(hidden=sys.stdout.isatty()) as bar:
        progress = bar.add_task("Predicting", total=None)
        for batch in saved.task.predict(saved, source, split, phrases):
            for record in batch:
                print_json(record)
                count += 1
                empty += record.get("text") == ""
            bar.update(progress, completed=count)
    tell(f"Labelled {counted(count, saved.task.noun)}.")
    if empty:
        tell(f"Warning: {empty:,} of them had no text, so their results say nothing.")


def _input_has_stalled() -> bool:
    """Whether standard input has nothing ready: its writer may be waiting for our answer."""
    try:
        return not select.select([sys.stdin], [], [], 0)[0]
    except OSError:  # Windows can ask this only of sockets.
        return False
