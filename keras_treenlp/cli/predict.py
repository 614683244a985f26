"""`treenlp predict`."""

import select
import sys
from itertools import chain
from typing import Annotated, Any

import typer

from keras_treenlp.cli.console import counted, print_json, tell
from keras_treenlp.cli.inference import ModelArgument, check_model_exists, open_model, progress_bar
from keras_treenlp.cli.options import (
    BracketsOption,
    DataArgument,
    EncodingOption,
    FormatOption,
    ImportOption,
    SplitOption,
)
from keras_treenlp.cli.runtime import start_tensorflow
from keras_treenlp.cli.tasks import ColumnsOption, check_task_options, saved_task, source_for_model
from keras_treenlp.data.sources import SST, Source
from keras_treenlp.errors import InputError


def predict(
    model: ModelArgument,
    data: DataArgument,
    phrases: Annotated[
        bool, typer.Option("--phrases", help="Add the prediction for every node.")
    ] = False,
    imports: ImportOption = None,
    split: SplitOption = None,
    format: FormatOption = None,
    brackets: BracketsOption = "label",
    columns: ColumnsOption = None,
    encoding: EncodingOption = "utf-8",
) -> None:
    """Print one line of JSON for each example of a file or a split (test, unless you name one)."""
    from keras_treenlp.reports.pairs import pair_records, pair_size
    from keras_treenlp.reports.predictions import node_batches, predict_nodes, prediction_records
    from keras_treenlp.reports.tagging import sentence_size, tag_records

    other_tasks: dict[str, Any] = {
        "pair": ("pair", pair_size, pair_records),
        "tag": ("sentence", sentence_size, tag_records),
    }
    check_model_exists(model)
    check_task_options(task := saved_task(model), columns)
    if phrases and task != "classify":
        raise InputError(f"--phrases is for classifiers, and this is a {task} model. Leave it out.")
    if data == SST:
        start_tensorflow()

    def stalled() -> bool:
        return data == "-" and _input_has_stalled()

    if task == "classify":
        trees = Source(data, format, brackets, encoding).stream(split, default="test")
        if data != "-":
            trees = chain([next(trees)], trees)  # A bad file is reported before TensorFlow starts.
        loaded = open_model(model, imports)
        noun = "tree"
        batches = (
            prediction_records(batch, predict_nodes(loaded, batch), loaded.classes, phrases)
            for batch in node_batches(trees, stalled=stalled)
        )
    else:
        loaded = open_model(model, imports)
        examples = source_for_model(loaded, data, format, columns, encoding)
        noun, size_of, records = other_tasks[task]
        stream = examples.stream(split, default="test")
        batches = (
            records(loaded, batch)
            for batch in node_batches(stream, stalled=stalled, size_of=size_of)
        )
    count = 0
    # On one terminal, the bar would draw over the results.
    with progress_bar(hidden=sys.stdout.isatty()) as bar:
        progress = bar.add_task("Predicting", total=None)
        for batch in batches:
            for record in batch:
                print_json(record)
                count += 1
            bar.update(progress, completed=count)
    tell(f"Labelled {counted(count, noun)}.")


def _input_has_stalled() -> bool:
    """Whether standard input has nothing ready: its writer may be waiting for our answer."""
    try:
        return not select.select([sys.stdin], [], [], 0)[0]
    except OSError:  # Windows can ask this only of sockets.
        return False
