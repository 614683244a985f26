"""Holds out a part of the training examples, of any task, to score on."""

import random
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

Example = TypeVar("Example")
Labels = Callable[[Example], Iterable[str | None]]
_ONE_IN = 10
_MOST_OF_A_STREAM = 2000


def hold_out_known(
    examples: Sequence[Example], labels: Labels[Example], seed: int = 0
) -> tuple[list[Example], list[Example]]:
    """Gives `(kept, held)`, with about a tenth held and the examples' first labels in proportion.

    No held example has a label that the kept ones lack, since a model could not score it. So
    with too few examples none is held.
    """
    if len(examples) < _ONE_IN:
        return list(examples), []
    chosen = _draw([next(iter(labels(example)), None) for example in examples], seed)
    kept = [example for index, example in enumerate(examples) if index not in chosen]
    drawn = [examples[index] for index in sorted(chosen)]
    known = {None, *(label for example in kept for label in labels(example))}
    held: list[Example] = []
    for example in drawn:
        (held if known.issuperset(labels(example)) else kept).append(example)
    return kept, held


def _draw(labels: Sequence[str | None], seed: int) -> set[int]:
    """A tenth of the indices, or at least one. The last of each label is drawn last."""
    generator = random.Random(seed)
    by_label: defaultdict[str | None, list[int]] = defaultdict(list)
    for index, label in enumerate(labels):
        by_label[label].append(index)
    # Each label's indices are spread evenly from 0 to 1, so any prefix is in proportion.
    ranked = []
    for indices in by_label.values():
        generator.shuffle(indices)
        for rank, index in enumerate(indices):
            is_last = rank == len(indices) - 1
            ranked.append((is_last, (rank + 0.5) / len(indices), generator.random(), index))
    size = max(1, min(round(1 / _ONE_IN * len(labels)), len(labels) - len(by_label)))
    return {index for *_, index in sorted(ranked)[:size]}


def hold_out_from_stream(
    examples: Iterable[Example], held: list[Example], seed: int = 0
) -> Iterator[Example]:
    """Passes examples on, but for a tenth, or 2,000 from all over the stream, left in `held`."""
    generator = random.Random(seed)
    for count, example in enumerate(examples, 1):
        if count % _ONE_IN == 0:
            if len(held) < _MOST_OF_A_STREAM:
                held.append(example)
                continue
            if (place := generator.randrange(count // _ONE_IN)) < len(held):
                held[place], example = example, held[place]
        yield example


def split_off_dev(
    examples: Sequence[Example], labels: Labels[Example], seed: int = 0
) -> tuple[list[Example], list[Example]]:
    """As `hold_out_known`, but if none can be held, all serve both ends, with a warning."""
    kept, held = hold_out_known(examples, labels, seed)
    if not held:
        warnings.warn(
            "There are too few examples to hold some out, so the dev scores are those of the "
            "training data. Add more, or pass --dev FILE.",
            stacklevel=2,
        )
    return kept, held or kept
