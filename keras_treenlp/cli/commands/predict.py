"""`treenlp predict`."""

import select
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain
from typing import Annotated, Any

import typer

from keras_treenlp.cli.console import discard_output, print_json, progress_bar, tell
from keras_treenlp.cli.imports import import_files
from keras_treenlp.cli.options import (
    DataArgument,
    EngineOption,
    ImportOption,
    ModelArgument,
    SplitOption,
    reads_data,
)
from keras_treenlp.cli.terminal import Terminal
from keras_treenlp.errors import counted
from keras_treenlp.experiments.annotate import annotate
from keras_treenlp.experiments.arguments import check_output
from keras_treenlp.tasks import ModelFile, ReadingOptions
from keras_treenlp.tasks.answers import Record


@reads_data(but=("target", "ignore_label"))
def predict(
    model: ModelArgument,
    data: DataArgument,
    out: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Write the table back with the results as new columns: "
            ".csv, .tsv, .xlsx, .parquet or .jsonl.",
        ),
    ] = None,
    aspect_column: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Give the opinion toward the aspect in this column."),
    ] = None,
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
    task = saved.task
    task.check_options(phrases=phrases or None, aspect_column=aspect_column)
    source = saved.source(data, ReadingOptions(**reading))
    check_output("--out", out, model, data, source.options.parser)
    if data == "-":
        source.parsing.stalled = _input_has_stalled
    if out is not None:
        records = annotate(saved, source, out, split, phrases, aspect_column)
        with Terminal(f"Interrupted. {out} was not written."), closing(records):
            # A program gets the lines as ever. They would only bury a person's messages.
            _report(records, task.noun, None if sys.stdout.isatty() else _print_while_read)
        tell(f"Wrote {out}.")
    elif aspect_column is not None:
        answers = task.answers(saved, source, split, phrases, aspect_column)
        _report((answer.record for answer in answers), task.noun, print_json)
    else:
        batches = task.predict(saved, source, split, phrases)
        _report(chain.from_iterable(batches), task.noun, print_json)


def _report(records: Iterator[Record], noun: str, show: Callable[[Record], None] | None) -> None:
    count = empty = without_aspect = 0
    # On one terminal, the bar would draw over the results.
    with progress_bar(hidden=show is not None and sys.stdout.isatty()) as bar:
        progress = bar.add_task("Predicting", total=None)
        for count, record in enumerate(records, 1):
            if show:
                show(record)
            empty += record.get("text") == ""
            without_aspect += "aspect" in record and record["phrase"] is None
            bar.update(progress, completed=count)
    tell(f"Labelled {counted(count, noun)}.")
    if empty:
        tell(f"Warning: {empty:,} of them had no text, so their results say nothing.")
    if without_aspect:
        tell(f"Warning: {without_aspect:,} of them do not name their aspect, and have no opinion.")


def _print_while_read(record: Record) -> None:
    """A reader that leaves early, as `head` does, must not cost the file."""
    try:
        print_json(record)
    except BrokenPipeError:
        discard_output()


def _input_has_stalled() -> bool:
    """Whether standard input has nothing ready: its writer may be waiting for our answer."""
    try:
        return not select.select([sys.stdin], [], [], 0)[0]
    except OSError:  # Windows can ask this only of sockets.
        return False
