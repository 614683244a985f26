"""The questions that the overfit check asks of a model."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

NEAR = 0.05  # A predicted score is right within this share of the range of the true ones.


class Exam(NamedTuple):
    """One entry per label of some examples.

    Attributes:
        questions: Equal where no weights could tell the inputs apart.
        targets: The right answers, as numbers.
        ask: Gives the model's answers with its present weights.
        margin: How far off an answer may be.
    """

    questions: Sequence[Hashable]
    targets: Sequence[float]
    ask: Callable[[], Sequence[float]]
    margin: float = 0.0


def exam_on_targets(
    model: Any, examples: list[Any], questions: Sequence[Hashable] | None = None
) -> Exam:
    """For a model whose head `answers` with a class or a score for each target.

    `questions` has an entry for each target, labelled or not. By default all differ.
    """
    inputs, batch_targets, *_ = next(iter(model.labelled_batches(examples, len(examples))))
    targets = np.ravel(getattr(batch_targets, "values", batch_targets))
    are_classes = np.issubdtype(targets.dtype, np.integer)
    labelled = np.flatnonzero(targets >= 0) if are_classes else np.arange(len(targets))

    def ask() -> list[float]:
        return model.head.answers(model(inputs)).numpy()[labelled].tolist()

    return Exam(
        [questions[row] if questions else row for row in labelled.tolist()],
        targets[labelled].tolist(),
        ask,
        0.0 if are_classes else NEAR * float(np.ptp(targets)),
    )
