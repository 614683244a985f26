"""Makes the model that is to learn from a teacher, and its table of targets."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_treenlp.data.census import Census
from keras_treenlp.data.hub_vectors import principal_components
from keras_treenlp.distillation.lessons import Lesson
from keras_treenlp.distillation.student import Student
from keras_treenlp.errors import InputError
from keras_treenlp.models.backbone_builder import BackboneBuilder
from keras_treenlp.models.base import TaskModel
from keras_treenlp.models.class_labels import ClassLabels
from keras_treenlp.models.classifier import TreeClassifier
from keras_treenlp.models.node_model import ClassNames
from keras_treenlp.models.parser_lookup import ParserLike
from keras_treenlp.models.unsupervised import PhraseEncoder
from keras_treenlp.settings import Value
from keras_treenlp.training.recipe import Recipe

# A teacher's scores are many and smooth, so they need less dropout than labels do.
_DEFAULTS: dict[str, Value] = {
    "dropout": 0.1,
    "embedding_dropout": 0.1,
    "epochs": 8,
    "monitor": "loss",
}
_NOT_FOR_STUDENTS = {"binary": False, "class_weight": "none", "monitor": "loss", "top_down": False}


def make_learner(
    lessons: Sequence[Lesson],
    classes: Sequence[str],
    recipe: Recipe,
    class_names: ClassNames,
    parser: ParserLike,
    **start: Any,
) -> TaskModel:
    """A classifier with the teacher's `classes`, or without any an encoder."""
    kind = TreeClassifier if classes else PhraseEncoder
    for name, value in (_NOT_FOR_STUDENTS | {"task": kind.task_name}).items():
        if recipe.given().get(name, value) != value:
            raise InputError(f"Distilling has no use for the setting `{name}`. Leave it out.")
    builder = BackboneBuilder(None, recipe, {"task": kind.task_name, "top_down": False}, **start)
    for name, value in _DEFAULTS.items():
        builder.set_default(name, value)
    carried = builder.carry(parser)
    embedding, encoder = builder.with_cell(Census([lesson.tree for lesson in lessons]))
    if not classes:
        return builder.finish(PhraseEncoder(embedding, encoder, builder.recipe, parser=carried))
    counts = dict.fromkeys(classes, 1)
    options: dict[str, Any] = {"parser": carried, "class_names": class_names}
    return builder.finish(TreeClassifier(embedding, encoder, counts, builder.recipe, **options))


def make_student(
    learner: TaskModel,
    lessons: Sequence[Lesson],
    classes: Sequence[str],
    labels: Sequence[str],
    scores: np.ndarray,
) -> Student:
    """Lays the table out as `plan_lessons` says. A classifier also gets its class frequencies."""
    if learner.labels is None:
        targets = _fitted(scores, learner.encoder.units)
        return Student(learner, np.pad(targets, [(1, 0), (0, 0)]))
    columns = [classes.index(name) for name in learner.classes]
    rows = [np.zeros((1, len(classes))), np.eye(len(labels), len(classes)), scores]
    targets = np.concatenate(rows, dtype=np.float32)[:, columns]
    uses = np.bincount(np.concatenate([each.rows for each in lessons]), minlength=len(targets))
    counts = (uses @ targets).round().clip(1).astype(int).tolist()
    names = learner.labels.names
    learner.labels = ClassLabels(dict(zip(learner.classes, counts, strict=True)))
    learner.labels.names = names
    return Student(learner, targets)


def _fitted(vectors: np.ndarray, units: int) -> np.ndarray:
    """Cuts vectors to `units`, and turns them so that all units vary about as much."""
    width = min(units, vectors.shape[1])
    turn, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(units, width)))
    turn = (turn.T * np.sqrt(units / width)).astype(np.float32)
    return (principal_components(vectors, width) @ turn).astype(np.float16)
