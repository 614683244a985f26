"""`treenlp evaluate`."""

import functools
from pathlib import Path
from typing import Annotated, Any

import typer

from keras_treenlp.cli.inference import ModelArgument, check_model_exists, open_model, progress_bar
from keras_treenlp.cli.options import (
    BracketsOption,
    DataArgument,
    EncodingOption,
    FormatOption,
    IgnoreLabelOption,
    ImportOption,
    JsonOption,
    SplitOption,
)
from keras_treenlp.cli.outputs import check_output, show
from keras_treenlp.cli.runtime import start_tensorflow
from keras_treenlp.cli.saved import saved_labels, saved_task
from keras_treenlp.cli.tasks import ColumnsOption, check_task_options, source_for_model
from keras_treenlp.cli.texts import ParserOption, Parsing, TooLongOption, column_names
from keras_treenlp.data.sources import SST, Source
from keras_treenlp.errors import InputError
from keras_treenlp.reports.report import Report
from keras_treenlp.trees.labels import check_labels
from keras_treenlp.trees.texts import LocatedTree


def evaluate(
    model: ModelArgument,
    data: DataArgument,
    html: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Also write the report as one page, with plots."),
    ] = None,
    as_json: JsonOption = False,
    imports: ImportOption = None,
    split: SplitOption = None,
    format: FormatOption = None,
    brackets: BracketsOption = "label",
    columns: ColumnsOption = None,
    encoding: EncodingOption = "utf-8",
    ignore_label: IgnoreLabelOption = None,
    parser: ParserOption = None,
    too_long: TooLongOption = "refuse",
) -> None:
    """Score a model on a labelled file or on a split (test, unless you name one)."""
    check_model_exists(model)
    check_task_options(task := saved_task(model), parser=parser, ignore_label=ignore_label)
    check_output("--html", html, model, data, parser)
    if data == SST:
        start_tensorflow()
    opened = functools.cache(lambda: open_model(model, imports))
    source = Source(data, format, brackets, encoding)
    subject = (
        f"{Path(model).name} on {'standard input' if data == '-' else Path(data).name or data}"
    )
    if source.splits():
        subject += f", {split or 'test'}"
    if task == "classify":
        parsing = Parsing(parser, too_long, default=lambda: opened().text_parser())
        source = Source(
            data,
            format,
            brackets,
            encoding,
            column_names(columns),
            parsing,
            ignore_label=ignore_label,
        )
        located = source.located(split, default="test", known=saved_labels(model))
        report = _tree_report(opened(), located, subject)
    else:
        from keras_treenlp.tasks import get_task

        reader = source_for_model(opened(), data, format, brackets, columns, encoding, ignore_label)
        report = get_task(task).report(opened(), reader.read(split, default="test"), subject)
    show(report, as_json, html)


def _tree_report(model: Any, located: list[LocatedTree], subject: str) -> Report:
    from keras_treenlp.tasks.classify.report import score_model, tree_report

    # Data may call a class by its display name.
    named = zip(model.class_names, model.classes, strict=True)
    renames = {name: label for name, label in named if name not in (label, *model.labels.ids)}
    trees = []
    for tree, source, line, *_ in located:
        if renames:
            tree = tree.with_labels(renames.get(node.label, node.label) for node in tree.nodes())
        check_labels(tree, model.labels.ids, f"{source}, line {line}")
        trees.append(tree)
    if not any(node.label for tree in trees for node in tree.nodes()):
        raise InputError(
            f"{located[0].source} has no labels to score. To label it, run `treenlp predict`."
        )
    with progress_bar() as bar:
        scores = score_model(model, bar.track(trees, description="Scoring"))
    return tree_report(scores, subject)
