"""Finds a task by its name, its model or its examples."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from keras_treenlp.errors import InputError, shorten
from keras_treenlp.files import PathLike
from keras_treenlp.serving.folders import write_exactly
from keras_treenlp.settings import declare_task
from keras_treenlp.tasks.task import TASKS, Task
from keras_treenlp.trees import Tree

if TYPE_CHECKING:
    from keras_treenlp.models.base import TaskModel
    from keras_treenlp.models.parser_lookup import ParserLike
    from keras_treenlp.reports.report import Report

_TaskClass = TypeVar("_TaskClass", bound=type[Task[Any]])
# Recipes can name these too, but their models answer no one question.
_WITHOUT_ONE_TASK = {
    "pretrain": "has learnt no labels. Use it with `treenlp train --init` (`init=` in Python) or "
    "`treenlp similar`.",
    "multitask": "has several heads. In Python, take one: model.heads[NAME].",
}
OBJECTIVE_TASKS: dict[str | None, Task[Any]] = {}
"""What a pre-trained model can do by itself, by the name of its objective."""


def register_task(task_class: _TaskClass) -> _TaskClass:
    """A class decorator, after which recipes and commands know the task by its `name`."""
    declare_task(task_class.name, task_class.settings, task_class.defaults)
    TASKS[task_class.name] = task_class()
    return task_class


def task_names() -> list[str]:
    return list(TASKS)


def get_task(name: str) -> Task[Any]:
    if name not in TASKS:
        *others, last = TASKS
        raise InputError(
            f"The recipe's task is {name}. Add --task {', '.join(others)} or {last}; for a task of "
            "your own, add --import FILE.py."
        )
    return TASKS[name]


def task_of_model_called(called: str, name: str, objective: str | None) -> Task[Any]:
    """As `get_task`, for a model that exists. Messages begin with `called`."""
    if name == "pretrain" and objective in OBJECTIVE_TASKS:
        return OBJECTIVE_TASKS[objective]
    if name in _WITHOUT_ONE_TASK:
        raise InputError(f"{called} {_WITHOUT_ONE_TASK[name]}")
    if name not in TASKS:
        raise InputError(f"{called} needs the task {shorten(name)}. Add --import FILE.py with it.")
    return TASKS[name]


def task_of(model: TaskModel) -> Task[Any]:
    return task_of_model_called("This model", model.recipe.task, model.recipe.objective)


def task_for_examples(examples: Sequence[object]) -> Task[Any]:
    """The first task whose `example_types` fit."""
    for task in TASKS.values():
        if examples and isinstance(examples[0], task.example_types):
            return task
    raise InputError(f"Name the task of these examples with `task=`: one of {', '.join(TASKS)}.")


def evaluate(
    model: TaskModel,
    trees: Iterable[Any],
    labels: Iterable[Any] | None = None,
    *,
    binary: bool | None = None,
) -> Report:
    """Scores a model on labelled examples, as `treenlp evaluate` does.

    Args:
        model: A model of any task.
        trees: Its kind of examples: trees, pairs or tagged sentences. A classifier also takes
            `Text` objects, or strings, and so does a language model, which needs no labels.
        labels: The labels of the strings. A class may go by its display name.
        binary: True if the data's two labels stand for a classifier's low and high classes, and
            False if they are two of its own classes.

    Returns:
        A report that prints as tables, and has each figure as an attribute.

    Raises:
        InputError: If the examples have no labels, or one that training never saw.

    Example:
        >>> model = tn.load_model("english_sentiment")
        >>> tn.evaluate(model, ["A mess.", "Lovely."], ["negative", "positive"]).root_accuracy
    """
    task = task_of(model)
    examples = [trees] if isinstance(trees, Tree) else trees
    task.check_options(binary=binary)
    if binary:
        return task.report_on_sides(model, model.as_examples(examples, labels), "Evaluation")
    scored = list(task.to_score(model, examples, labels))
    if binary is None:
        task.check_sides(model, scored)
    return task.report(model, scored, "Evaluation")


def export(model: TaskModel, path: PathLike, parser: ParserLike | None = None) -> None:
    """Writes a SavedModel exactly there. `parser` replaces the one that the model carries."""
    from keras_treenlp.models.parser_lookup import get_parser
    from keras_treenlp.serving.saved_model import write_saved_model

    task = task_of(model)
    if parser is not None and "parser" not in task.options:
        raise InputError(f"A parser is for models of texts, and this is a {task.name} model.")
    layer = getattr(model, "parser", None) if parser is None else get_parser(parser)
    signatures = task.signatures(model, layer)
    write_exactly(path, lambda scratch: write_saved_model(model, signatures, scratch, layer))
