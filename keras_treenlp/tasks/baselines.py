"""How a trained model compares with the simple methods that would do in its place."""

import math
from dataclasses import dataclass
from typing import ClassVar

# A lead counts from so many standard errors. Picking the best epoch alone gains about one.
_CLEAR_LEAD = 2


@dataclass(frozen=True)
class Baselines:
    """Scores on the same dev examples.

    Attributes:
        metric: What the three scores measure. At best each is 1.
        commonest_class: Of always answering the commonest class of the training examples. In
            another task, of the one answer for all that `constant` names.
        linear_ngrams: Of a linear model on n-grams of words and of letters.
        linear_examples: How many of the `train_examples` that model learnt from.
    """

    constant: ClassVar[str] = "the commonest class"
    style: ClassVar[str] = ".1%"

    metric: str
    model: float
    commonest_class: float
    linear_ngrams: float
    linear_examples: int
    train_examples: int
    dev_examples: int

    def __str__(self) -> str:
        is_sampled = self.linear_examples < self.train_examples
        sample = f" that learnt from {self.linear_examples:,} examples" if is_sampled else ""
        scores = self.model, self.commonest_class, self.linear_ngrams
        model, constant, linear = (format(score, self.style) for score in scores)
        line = (
            f"Dev {self.metric} is {model}, against {constant} for {self.constant} and {linear} "
            f"for a linear n-gram model{sample}."
        )
        if self._clearly_beats(self.linear_ngrams, self.model):
            return f"{line} The linear model is clearly better."
        return line

    def warning(self) -> str | None:
        """None if the model clearly beats the commonest class, below which nothing is of use."""
        if self._clearly_beats(self.model, self.commonest_class):
            return None
        if self._clearly_beats(self.model, self.linear_ngrams):
            finding = f"does not beat {self.constant}"
        else:
            finding = f"beats neither {self.constant} nor a linear n-gram model"
        return (
            f"On dev, the model {finding} by more than chance would. Check the labels and the "
            "columns, or add examples."
        )

    def standard_error(self, score: float) -> float:
        return math.sqrt(score * (1 - score) / self.dev_examples)

    def _clearly_beats(self, score: float, other: float) -> bool:
        standard_error = self.standard_error(other)
        return score > other and score >= min(other + _CLEAR_LEAD * standard_error, 1)
