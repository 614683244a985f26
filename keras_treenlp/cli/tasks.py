"""What differs between the tasks in `train`, `evaluate` and `predict`."""

import json
import zipfile
from typing import Annotated, Any, Literal

import typer

from keras_treenlp.data.pairs import SNLI_COLUMNS, Target
from keras_treenlp.data.sources import Source
from keras_treenlp.data.task_sources import PairSource, TagSource
from keras_treenlp.errors import InputError
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.trees.formats import Format
from keras_treenlp.trees.tree import Brackets

TaskOption = Annotated[
    Literal["classify", "pair", "tag"] | None,
    typer.Option(
        "--task", help="Label phrases (the default), compare two sentences, or tag words."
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
        metavar="A,B[,C]",
        help=f"For pairs, a table's columns by name; by default {', '.join(SNLI_COLUMNS)}. For "
        "tags, those of word and tag by number; by default the first and the last.",
        rich_help_panel="Reading DATA",
    ),
]


def check_task_options(task: str, columns: str | None, target: str | None = None) -> None:
    """Refuses the options that the task would ignore."""
    if target is not None and task != "pair":
        raise InputError("--target is for pairs. Add --task pair, or leave it out.")
    if columns is not None and task == "classify":
        raise InputError("--columns is for models of --task pair or tag. Leave it out.")


def training_source(
    task: str,
    data: str,
    format: Format | None,
    brackets: Brackets,
    columns: str | None,
    target: Target | None,
    encoding: str,
) -> Source | PairSource | TagSource:
    """What reads the task's examples from DATA."""
    check_task_options(task, columns, target)
    if task == "pair":
        return PairSource(data, format, columns, encoding, target)
    if task == "tag":
        return TagSource(data, format, columns, encoding)
    return Source(data, format, brackets, encoding)


def make_model(examples: list[Any], recipe: Recipe, vectors: str | None) -> Any:
    """An untrained model for the recipe's task. Imports TensorFlow."""
    from keras_treenlp.models.catalog import make_classifier
    from keras_treenlp.models.pair_classifier import PairClassifier
    from keras_treenlp.models.pair_scorer import PairScorer
    from keras_treenlp.models.tagger import Tagger

    if recipe.task == "tag":
        return Tagger.from_sentences(examples, vectors=vectors, recipe=recipe)
    if recipe.task == "pair":
        kind = PairClassifier if isinstance(examples[0].label, str) else PairScorer
        return kind.from_pairs(examples, vectors=vectors, recipe=recipe)
    return make_classifier(examples, recipe, vectors)


def saved_task(model_file: str) -> str:
    """The task of a saved model, without the wait for TensorFlow."""
    try:
        with zipfile.ZipFile(model_file) as archive:
            return str(json.loads(archive.read("config.json"))["config"]["recipe"]["task"])
    except (OSError, zipfile.BadZipFile, KeyError, TypeError, ValueError):
        return "classify"  # Loading the file will say what is wrong with it.


def source_for_model(
    model: Any, data: str, format: Format | None, columns: str | None, encoding: str
) -> PairSource | TagSource:
    """Reads pairs with the kind of tree and of label that the model was trained on."""
    if model.recipe.task == "tag":
        return TagSource(data, format, columns, encoding)
    format = format or ("parents" if model.inner_words else "cparents")
    classes = getattr(model, "classes", ())
    return PairSource(data, format, columns, encoding, "class" if classes else "score", classes)
