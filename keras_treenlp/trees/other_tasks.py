"""Tells when labels that are to be classes look like scores or like sets."""

from collections.abc import Iterable

from keras_treenlp.errors import shorten
from keras_treenlp.trees.label_sets import comma_lists, is_joined, is_list, split_labels
from keras_treenlp.trees.labels import are_numbers

FOR_SCORES = 'pass --task score (in Python, task="score" or `tn.TreeScorer`)'
FOR_SETS = 'pass --task multilabel (in Python, task="multilabel" or `tn.TreeMultiLabeler`)'
_MOST_STEPS, _MOST_WHOLE_STEPS = 5, 20


def other_task_warning(labels: Iterable[str | None]) -> str | None:
    distinct = sorted({label for label in labels if label})
    numbers = [label.replace(",", ".") for label in distinct]
    if distinct and are_numbers(numbers) and _are_amounts([*map(float, numbers)]):
        return (
            f"The labels look like scores, and each of the {len(distinct):,} numbers will be a "
            f"class of its own. To predict a number, {FOR_SCORES}."
        )
    if (joined := _joined_label(distinct)) is not None:
        return (
            f"The label {shorten(joined)} looks like a set of labels, and each such set will be a "
            f"class of its own. To predict any number of labels, {FOR_SETS}."
        )
    return None


def _are_amounts(numbers: list[float]) -> bool:
    """Whole numbers that count up from 0 or 1 are more likely the ids of classes."""
    if not all(number.is_integer() for number in numbers):
        return len(numbers) > _MOST_STEPS
    are_ids = min(numbers) >= 0 and max(numbers) <= len(numbers)
    return len(numbers) > _MOST_WHOLE_STEPS and not are_ids


def _joined_label(labels: list[str]) -> str | None:
    """A list, or one with a part that also stands in another label."""
    if labels and all(map(is_list, labels)):
        return labels[-1]
    holders: dict[str, str] = {}
    for label in (label for label in labels if not is_list(label)):
        for part in split_labels(label):
            if (other := holders.setdefault(part, label)) != label:
                return label if is_joined(label) else other
    return min(comma_lists(labels), default=None)
