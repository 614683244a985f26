"""Which examples each batch of an epoch holds. It is NumPy alone, so every engine can follow it."""

from dataclasses import dataclass

import numpy as np

from keras_treenlp.errors import InputError

# A batch holds the larger of these, and at most one example more.
_NODES_PER_BATCH, _NODES_PER_EXAMPLE = 32_768, 128


def check_batch_size(batch_size: int) -> None:
    if batch_size < 1:
        raise InputError(f"`batch_size` must be at least 1. Received: batch_size={batch_size}")


@dataclass(frozen=True, eq=False)
class BatchOrder:
    """The batches of every epoch. Each epoch has `len(order)` of them.

    Example:
        `BatchOrder(np.array([3, 5, 3]), 2).of_epoch(0)` gives `[0, 1, 2]` and `[0, 2, 3]`.

    Attributes:
        sizes: (examples,) the nodes of each. Large examples go in smaller batches.
        batch_size: The most examples in a batch.
        seed: With one, each epoch has an order of its own. Without, the examples keep theirs.
    """

    sizes: np.ndarray
    batch_size: int
    seed: int | None = None

    def __post_init__(self) -> None:
        check_batch_size(self.batch_size)

    def __len__(self) -> int:
        return len(self._bounds(self.sizes)) - 1

    def of_epoch(self, epoch: int) -> tuple[np.ndarray, np.ndarray]:
        """Gives int64 `examples` and `bounds`: batch i is `examples[bounds[i]:bounds[i + 1]]`."""
        examples = np.arange(len(self.sizes), dtype=np.int64)
        if self.seed is not None:
            np.random.default_rng([self.seed, epoch]).shuffle(examples)
        return examples, self._bounds(self.sizes[examples])

    def _bounds(self, sizes: np.ndarray) -> np.ndarray:
        """Cuts at each multiple of a budget, so every order gives the same number of batches."""
        room = max(_NODES_PER_BATCH // self.batch_size, _NODES_PER_EXAMPLE)
        budget = room * self.batch_size
        if np.sort(sizes)[-self.batch_size :].sum() > budget:
            costs = sizes.clip(room, budget)
        else:
            costs = np.full(len(sizes), room)
        batch_of_example = (costs.cumsum() - 1) // budget
        return np.cumsum([0, *np.bincount(batch_of_example)], dtype=np.int64)
