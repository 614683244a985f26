"""`treenlp predict`."""

import functools
import select
import sys
from collections import deque
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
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
from keras_treenlp.cli.saved import saved_task
from keras_treenlp.cli.tasks import ColumnsOption, check_task_options, source_for_model
from keras_treenlp.cli.texts import ParserOption, Parsing, TooLongOption, column_names
from keras_treenlp.data.sources import SST, Source
from keras_treenlp.trees.grouping import node_batches
from keras_treenlp.trees.texts import Example, Text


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
    parser: ParserOption = None,
    too_long: TooLongOption = "refuse",
) -> None:
    """Print one line of JSON for each example of a file or a split (test, unless you name one)."""
    from keras_treenlp.tasks.classify.predictions import predict_nodes, prediction_records
    from keras_treenlp.tasks.pair.report import pair_records, pair_size
    from keras_treenlp.tasks.parse.report import example_size, parse_records
    from keras_treenlp.tasks.tag.report import sentence_size, tag_records

    other_tasks: dict[str, Any] = {
        "pair": ("pair", pair_size, pair_records),
        "tag": ("sentence", sentence_size, tag_records),
    }
    check_model_exists(model)
    check_task_options(task := saved_task(model), parser=parser, phrases=phrases or None)
    if data == SST:
        start_tensorflow()

    def stalled() -> bool:
        return data == "-" and _input_has_stalled()

    opened = functools.cache(lambda: open_model(model, imports))
    parsing = Parsing(parser, too_long, lambda: opened().text_parser(), stalled)
    if task in ("classify", "parse"):
        source = Source(data, format, brackets, encoding, column_names(columns))
        inputs = _checked_examples(source, split, parsing)
        loaded, noun = opened(), "tree"
    if task == "classify":
        batches = (
            prediction_records(
                batch,
                predict_nodes(loaded, [each.tree for each in batch]),
                loaded.classes,
                phrases,
                loaded.class_names,
            )
            for batch in node_batches(
                parsing(inputs), stalled=stalled, size_of=lambda each: len(each.tree.nodes())
            )
        )
    elif task == "parse":
        fitting = parsing.within_limit(inputs)
        batches = (
            parse_records(loaded, batch)
            for batch in node_batches(fitting, stalled=stalled, size_of=example_size)
        )
    else:
        loaded = opened()
        examples = source_for_model(loaded, data, format, brackets, columns, encoding)
        noun, size_of, records = other_tasks[task]
        stream = examples.stream(split, default="test")
        batches = (
            records(loaded, batch)
            for batch in node_batches(stream, stalled=stalled, size_of=size_of)
        )
    count = empty = 0
    # On one terminal, the bar would draw over the results.
    with progress_bar(hidden=sys.stdout.isatty()) as bar:
        progress = bar.add_task("Predicting", total=None)
        for batch in batches:
            for record in batch:
                print_json(record)
                count += 1
                empty += record.get("text") == ""
            bar.update(progress, completed=count)
    tell(f"Labelled {counted(count, noun)}.")
    if empty:
        tell(f"Warning: {empty:,} of them had no text, so their results say nothing.")


def _checked_examples(source: Source, split: str | None, parsing: Parsing) -> Iterator[Example]:
    """Reports a bad file before the model loads, and a text past the limit before any output."""
    read = functools.partial(source.examples, split, default="test", labels="ignored")
    examples = read()
    if source.data == "-":
        return examples
    first = next(examples)
    if isinstance(first, Text) and parsing.too_long == "refuse" and not Path(source.data).is_fifo():
        deque(parsing.within_limit(read()), maxlen=0)
    return chain([first], examples)


def _input_has_stalled() -> bool:
    """Whether standard input has nothing ready: its writer may be waiting for our answer."""
    try:
        return not select.select([sys.stdin], [], [], 0)[0]
    except OSError:  # Windows can ask this only of sockets.
        return False
