"""`treenlp predict`."""

import select
import sys
from itertools import chain
from typing import Annotated

import typer

from keras_treenlp.cli.console import print_json, tell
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
from keras_treenlp.data.sources import SST, Source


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
    encoding: EncodingOption = "utf-8",
) -> None:
    """Print one line of JSON for each tree of a file or a split (test, unless you name one)."""
    from keras_treenlp.reports.predictions import node_batches, predict_nodes, prediction_records

    check_model_exists(model)
    if data == SST:
        start_tensorflow()
    trees = Source(data, format, brackets, encoding).stream(split, default="test")
    if data != "-":
        trees = chain([next(trees)], trees)  # A bad file is reported before TensorFlow starts.
    loaded, count = open_model(model, imports), 0
    # On one terminal, the bar would draw over the results.
    with progress_bar(hidden=sys.stdout.isatty()) as bar:
        task = bar.add_task("Predicting", total=None)
        for batch in node_batches(trees, stalled=lambda: data == "-" and _input_has_stalled()):
            probabilities = predict_nodes(loaded, batch)
            for record in prediction_records(batch, probabilities, loaded.classes, phrases):
                print_json(record)
            count += len(batch)
            bar.update(task, completed=count)
    tell(f"Labelled {count:,} {'tree' if count == 1 else 'trees'}.")


def _input_has_stalled() -> bool:
    """Whether standard input has nothing ready: its writer may be waiting for our answer."""
    try:
        return not select.select([sys.stdin], [], [], 0)[0]
    except OSError:  # Windows can ask this only of sockets.
        return False
