"""The overfit check: a model that cannot learn a few examples by heart has a fault."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import keras
import numpy as np

from keras_treenlp.checks.copies import clone, clone_loss, seeded
from keras_treenlp.checks.result import CheckResult, Finding
from keras_treenlp.checks.samples import sample_examples
from keras_treenlp.compat.keras_internals import layers_of
from keras_treenlp.errors import InputError
from keras_treenlp.models.base import TaskModel
from keras_treenlp.tasks import task_of
from keras_treenlp.training.callbacks import DivergenceWarning
from keras_treenlp.training.optimizers import unwrapped
from keras_treenlp.training.recipe import INNER_DROPOUTS
from keras_treenlp.weight_groups import WORDS, group_of

TARGET = 0.99
_STEPS_PER_ROUND = 50

_PENALTIES = ("l1", "l2", "tensor_l2", "word_l2", "sparsity")
_UNREGULARIZED: dict[str, Any] = {
    **dict.fromkeys(["dropout", *INNER_DROPOUTS, "recurrent_dropout", *_PENALTIES], 0.0),
    **{"regularizer": None, "schedule": "constant", "average_steps": 0, "patience": 0},
}


def check_overfit(
    model: TaskModel,
    trees: Iterable[Any],
    *,
    sample_size: int = 10,
    max_steps: int = 1000,
    seed: int = 0,
) -> CheckResult:
    """Trains a new copy on a few examples, until it gets 99% of their labels right.

    The copy has the model's word vectors, loss, optimizer and engine, but no dropout, penalties,
    decay of the rate or weight averaging. A phrase with several labels may get any of them.

    Args:
        model: One of our models, compiled or not.
        trees: Labelled examples to draw the sample from.
        sample_size: How many to draw. Each step trains on all of them.
        max_steps: When to give up.
        seed: Chooses the sample and the first weights.

    Returns:
        The finding "accuracy", and the curves "loss" and "accuracy" with a point every 50 steps.
    """
    examples = sample_examples(model, trees, sample_size, seed)
    with seeded(seed), warnings.catch_warnings():
        warnings.simplefilter("ignore", DivergenceWarning)
        copy = _fresh_copy(model)
        progress = _Progress(copy, examples)
        batch = copy.batch_examples(examples, len(examples), None, None)
        if copy.baseline:  # It would merge the repeats into one set of phrases, for fewer steps.
            copy.training_batches = copy.labelled_batches  # type: ignore[method-assign]
        copy.fit(
            batch.cache().repeat(_STEPS_PER_ROUND),
            epochs=max(-(-max_steps // _STEPS_PER_ROUND), 1),
            callbacks=[progress],
            verbose=0,
        )
    accuracy = 0.0 if copy.diverged else progress.accuracies[-1]
    text = (
        f"{accuracy:.1%} of {len(progress.allowed)} labels in {len(examples)} examples after "
        f"{int(copy.optimizer.iterations)} steps; it must reach {TARGET:.0%}"
    )
    finding = Finding("accuracy", accuracy >= TARGET, text, accuracy, _advice(copy, progress))
    curves = {"loss": progress.losses, "accuracy": progress.accuracies}
    return CheckResult("Overfitting", [finding], curves)


def _fresh_copy(model: TaskModel) -> TaskModel:
    copy = clone(model, _UNREGULARIZED)
    for old, new in zip(model.weights, copy.weights, strict=True):
        new.trainable, new.regularizer = old.trainable, None
        if group_of(old) == WORDS or not old.trainable:
            new.assign(old.value)
    for layer in layers_of(copy):
        layer.activity_regularizer = None
        if isinstance(layer, keras.layers.Dropout):
            layer.rate = 0.0
    optimizer = None
    if model.compiled:
        own = unwrapped(model.optimizer)
        config = own.get_config() | {"weight_decay": None, "use_ema": False}
        if isinstance(rate := config["learning_rate"], dict):
            config["learning_rate"] = float(keras.optimizers.schedules.deserialize(rate)(0))
        elif model.recipe.schedule != "constant" and int(model.optimizer.iterations):
            config["learning_rate"] = model.recipe.learning_rate  # A callback has lowered it.
        optimizer = type(own).from_config(config)
    copy.compile(optimizer, clone_loss(model))
    copy.use_engine(model.engine.name)
    return copy


class _Progress(keras.callbacks.Callback):
    """Scores the sample after each round, and stops at the target.

    Attributes:
        allowed: For each label in the sample, the answers that count as right.
    """

    def __init__(self, model: TaskModel, examples: list[Any]) -> None:
        super().__init__()
        batch = next(iter(model.labelled_batches(examples, len(examples))))
        self.first_loss = float(model.batch_loss(batch, training=False)[0])
        self.exam = task_of(model).exam(model, examples)
        answers = defaultdict(set)
        for question, target in zip(self.exam.questions, self.exam.targets, strict=True):
            answers[question].add(target)
        self.allowed = [answers[question] for question in self.exam.questions]
        counts = Counter(answer for allowed in self.allowed for answer in allowed)
        if max(counts.values(), default=0) >= TARGET * len(self.allowed):
            raise InputError(
                "One label fits 99% of the sample, so learning it would show nothing. "
                "Pass examples with several labels."
            )
        self.losses: list[float] = []
        self.accuracies: list[float] = []

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        right = [
            any(abs(answer - target) <= self.exam.margin for target in allowed)
            for answer, allowed in zip(self.exam.ask(), self.allowed, strict=True)
        ]
        self.losses.append(float(logs["loss"]))
        self.accuracies.append(float(np.mean(right)))
        self.model.stop_training |= self.accuracies[-1] >= TARGET


def _advice(model: TaskModel, progress: _Progress) -> str:
    rate = f"`learning_rate` (now {float(model.optimizer.learning_rate):.3g})"
    first, last = progress.first_loss, progress.losses[-1]
    jumps = np.diff([first, *progress.losses]) > last / 20
    if model.diverged or last > 1.05 * first or jumps.mean() > 0.2:
        return f"The loss jumps about or overflows. Try a tenth of {rate}, or `clip_norm = 5.0`."
    if last > 0.9 * first:
        return (
            f"The loss hardly moves, from {first:.3g} to {last:.3g}. Try ten times {rate}. If that "
            "changes nothing, run the gradient and health checks, and see that `compose` uses "
            "all its children."
        )
    return (
        f"The loss falls from {first:.3g} to {last:.3g}, which is not far enough. Raise `units` "
        f"(now {model.recipe.units}) or {rate}, and see that `compose` uses all its children."
    )
