"""What differs between the tasks in `train`, `evaluate` and `predict`."""

from typing import Annotated, Any, Literal

import typer

from keras_treenlp.cli.texts import Parsing, column_names
from keras_treenlp.data.pairs import SNLI_COLUMNS, Target
from keras_treenlp.data.sources import Source
from keras_treenlp.data.task_sources import PairSource, TagSource
from keras_treenlp.errors import InputError
from keras_treenlp.io.format_names import Format
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.trees.texts import IgnoredLabels
from keras_treenlp.trees.tree import Brackets

TaskOption = Annotated[
    Literal["classify", "parse", "pair", "tag"] | None,
    typer.Option(
        "--task",
        help="Label phrases (the default), build trees, compare two sentences, or tag words.",
    ),
]
TargetOption = Annotated[
    Target | None,
    typer.Option(
        "--target",
        help="What to predict for a pair. By default a folder's score, or a table's class.",
        rich_help_panel="Reading DATA",
    ),
]
ColumnsOption = Annotated[
    str | None,
    typer.Option(
        "--columns",
        metavar="NAMES",
        help="What a table calls its text, label, id or parse, as in text=review,label=stars. "
        f"For pairs, three names; by default {','.join(SNLI_COLUMNS)}. For tags, the numbers of "
        "word and tag; by default the first and the last.",
        rich_help_panel="Reading DATA",
    ),
]
_TASKS_OF_OPTION = {
    "target": ["pair"],
    "parser": ["classify"],
    "class_names": ["classify"],
    "phrases": ["classify"],
    "unlabelled": ["classify", "pair"],
    "ignore_label": ["classify", "pair"],
}


def check_task_options(task: str, **options: object) -> None:
    """Refuses the options that the task would ignore. Those not given are None."""
    for name, value in options.items():
        if value is not None and task not in (tasks := _TASKS_OF_OPTION[name]):
            raise InputError(
                f"--{name.replace('_', '-')} is for --task {' or '.join(tasks)}, and the task "
                f"here is {task}. Leave it out."
            )


def training_source(
    task: str,
    data: str,
    format: Format | None,
    brackets: Brackets,
    columns: str | None,
    target: Target | None,
    encoding: str,
    parsing: Parsing,
    ignore_label: IgnoredLabels = (),
) -> Source | PairSource | TagSource:
    """What reads the task's examples from DATA."""
    if task in ("pretrain", "multitask"):
        raise InputError(f"The recipe's task is {task}. Add --task classify, parse, pair or tag.")
    if task == "pair":
        return PairSource(data, format, columns, encoding, target, (), ignore_label)
    if task == "tag":
        return TagSource(data, format, columns, encoding)
    if task == "parse":
        return Source(data, format, brackets, encoding, column_names(columns), needs_labels=False)
    return Source(
        data, format, brackets, encoding, column_names(columns), parsing, True, ignore_label
    )


def make_model(
    examples: list[Any],
    recipe: Recipe,
    vectors: str | None,
    init: Any,
    unlabelled: Any,
    **options: Any,
) -> Any:
    """An untrained model for the recipe's task. `options` are a classifier's."""
    from keras_treenlp.models.classifier_choice import make_classifier
    from keras_treenlp.models.multitask_heads import kind_for_pairs
    from keras_treenlp.models.semisupervised import SemiSupervised
    from keras_treenlp.models.tagger import Tagger
    from keras_treenlp.models.tree_parser import TreeParser

    if unlabelled is not None:
        names = options.pop("class_names")
        model = SemiSupervised.from_examples(
            examples, unlabelled, vectors=vectors, init=init, recipe=recipe, **options
        )
        if names is not None:
            model.head_models[0].class_names = names
        return model
    if recipe.task == "parse":
        return TreeParser.from_trees(examples, vectors=vectors, init=init, recipe=recipe)
    if recipe.task == "tag":
        return Tagger.from_sentences(examples, vectors=vectors, init=init, recipe=recipe)
    if recipe.task == "pair":
        return kind_for_pairs(examples).from_pairs(
            examples, vectors=vectors, init=init, recipe=recipe
        )
    return make_classifier(examples, recipe, vectors, init=init, **options)


def source_for_model(
    model: Any,
    data: str,
    format: Format | None,
    brackets: Brackets,
    columns: str | None,
    encoding: str,
    ignore_label: IgnoredLabels = (),
) -> Source | PairSource | TagSource:
    """Reads pairs with the kind of tree and of label that the model was trained on."""
    if (task := model.recipe.task) != "pair":
        return training_source(task, data, format, brackets, columns, None, encoding, Parsing())
    format = format or ("parents" if model.inner_words else "cparents")
    classes = getattr(model, "classes", ())
    return PairSource(
        data, format, columns, encoding, "class" if classes else "score", classes, ignore_label
    )
