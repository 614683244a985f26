"""Trees as flat arrays in which every index has been checked, as machine code needs them."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import numpy as np

from keras_treenlp.errors import InputError
from keras_treenlp.native.crew import Alone
from keras_treenlp.native.frame import Frame
from keras_treenlp.native.linking import linker

MOST_NODES = 2**29
# With the lowest id of each.
_PER_NODE = {
    "parents": -1,
    "words": -1,
    "positions": -(2**31),
    "categories": 0,
    "labels": -1,
    "scored": 0,
}
_DEFAULTS = {"categories": 0, "labels": -1, "scored": 1}
_SCRATCH = ("reached", "first", "next", "order", "items", "earliest")
_PER_UNIT = ("unit_origins", "unit_heights", "unit_children", "unit_child_splits")


class Forest:
    """Trees laid end to end. Each array but `splits` has an entry per node, in any order.

    Args:
        splits: Where each tree begins, and where the last one ends.
        parents: Index within the tree, -1 for the root.
        words: A row of the word vectors, or -1 for none.
        is_binary: Whether the cell takes two children.
        positions: Order the words within a tree. By default the nodes' order does.
        categories: Ids from 0.
        labels: The class to count a node's prediction against, or -1 for none.
        columns: Numbers for the head, by the names of its ports.
        scored: Whether the head is to see each node. By default it sees all.

    Attributes:
        sizes: How many units each tree has: see `native.linking`.
        limits: One more than the highest of the `words`, `categories` and `labels`.
        block, starts: All arrays of ids end to end, and where each begins, by its name.
    """

    def __init__(
        self,
        splits: Any,
        parents: Any,
        words: Any,
        is_binary: bool,
        *,
        positions: Any = None,
        categories: Any = None,
        labels: Any = None,
        columns: Mapping[str, Any] | None = None,
        scored: Any = None,
    ) -> None:
        self.nodes, self.is_binary = len(parents), is_binary
        if self.nodes > MOST_NODES:
            raise InputError(f"At most {MOST_NODES:,} nodes fit at once. Use a `TreeStream`.")
        self.splits = _checked_splits(np.asarray(splits), np.asarray(parents))
        given = (parents, words, positions, categories, labels, scored)
        self._make_block()
        self.limits = self._fill(dict(zip(_PER_NODE, given, strict=True)))
        self.columns = {
            name: np.ascontiguousarray(column, np.float32)
            for name, column in (columns or {}).items()
        }
        self._link()
        unit_splits = self._part("unit_splits", len(self.splits))
        self.sizes = unit_splits[1:] - unit_splits[:-1]
        self.largest = int(self.sizes.max(initial=0))

    def __len__(self) -> int:
        return len(self.splits) - 1

    def _make_block(self) -> None:
        """One array for all, since a forest of one tree should cost only a few calls of NumPy."""
        sizes = dict.fromkeys((*_PER_NODE, "stand_ins"), self.nodes)
        sizes |= dict.fromkeys(_PER_UNIT, 2 * self.nodes + 1)
        sizes |= dict.fromkeys(("splits", "unit_splits"), len(self.splits))
        *starts, size = accumulate(sizes.values(), initial=0)
        self.block, self.starts = np.zeros(size, np.int32), dict(zip(sizes, starts, strict=True))
        self._part("splits", len(self.splits))[:] = self.splits

    def _part(self, name: str, count: int) -> np.ndarray:
        return self.block[self.starts[name] : self.starts[name] + count]

    def _fill(self, given: Mapping[str, Any]) -> dict[str, int]:
        """Copies the ids, so that they stay as they were checked, and gives their limits."""
        table = self.block[: len(given) * self.nodes].reshape(len(given), self.nodes)
        for row, (name, ids) in zip(table, given.items(), strict=True):
            if ids is None:
                row[:] = np.arange(self.nodes) if name == "positions" else _DEFAULTS[name]
                continue
            if (ids := np.asarray(ids)).shape != row.shape:
                raise InputError("Inputs differ in their nodes.")
            if self.nodes and not np.can_cast(ids.dtype, np.int32):
                _check_range(name, int(ids.min()), int(ids.max()))
            row[:] = ids
        lowest, highest = table.min(axis=1, initial=0), table.max(axis=1, initial=-1).tolist()
        for name, low, high in zip(given, lowest.tolist(), highest, strict=True):
            _check_range(name, low, high)
        return {name: high + 1 for name, high in zip(given, highest, strict=True)}

    def _link(self) -> None:
        library, slots = linker(self.is_binary)
        frame, size = Frame(slots), self.nodes + 1
        frame.put_parts("forest", self.block, self.starts)
        frame.set_integers(trees=len(self))
        scratch = np.zeros(len(_SCRATCH) * size, np.int32)
        frame.put_parts("scratch", scratch, {name: at * size for at, name in enumerate(_SCRATCH)})
        Alone().run(library.addresses["link"], frame)
        if scratch[0] < self.nodes:
            raise InputError("The parents of a tree form a cycle.")


def _check_range(name: str, lowest: int, highest: int) -> None:
    if lowest < _PER_NODE[name] or highest >= 2**31 - 1:
        raise InputError(f"`{name}` must be from {_PER_NODE[name]} to below 2**31 - 1.")


def _checked_splits(splits: np.ndarray, parents: np.ndarray) -> np.ndarray:
    sizes = splits[1:] - splits[:-1]
    if not len(splits) or splits[0] != 0 or splits[-1] != len(parents) or (sizes < 0).any():
        raise InputError("Inputs differ in their nodes.")
    if ((parents < -1) | (parents >= sizes.repeat(sizes))).any():
        raise InputError("A parent is out of range: count within the tree, from 0.")
    trees_of_roots = splits[1:].searchsorted((parents == -1).nonzero()[0], side="right")
    if trees_of_roots.tolist() != list(range(len(sizes))):
        raise InputError("Each tree needs exactly one parent of -1.")
    return splits.astype(np.int32)
