"""Trees as flat arrays in which every index has been checked, as machine code needs them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from keras_treenlp.errors import InputError
from keras_treenlp.native.crew import Alone
from keras_treenlp.native.frame import Frame
from keras_treenlp.native.linking import linker

MOST_NODES = 2**29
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
        self.arrays = {
            "splits": self.splits,
            "parents": self._ids("parents", parents, -1),
            "words": self._ids("words", words, -1),
            "positions": self._ids("positions", positions, -(2**31), np.arange(self.nodes)),
            "categories": self._ids("categories", categories, 0, 0),
            "labels": self._ids("labels", labels, -1, -1),
            "scored": self._ids("scored", scored, 0, 1),
        }
        self.limits = {
            name: int(self.arrays[name].max(initial=-1)) + 1
            for name in ("words", "categories", "labels")
        }
        self.columns = {
            name: np.ascontiguousarray(column, np.float32)
            for name, column in (columns or {}).items()
        }
        self._link()
        self.sizes = np.diff(self.arrays["unit_splits"])
        self.largest = int(self.sizes.max(initial=0))

    def __len__(self) -> int:
        return len(self.splits) - 1

    def _ids(self, name: str, given: Any, lowest: int, default: Any = None) -> np.ndarray:
        ids = np.broadcast_to(default, self.nodes) if given is None else np.asarray(given)
        if ids.shape != (self.nodes,):
            raise InputError("Inputs differ in their nodes.")
        if self.nodes and not lowest <= int(ids.min()) <= int(ids.max()) < 2**31 - 1:
            raise InputError(f"`{name}` must be from {lowest} to below 2**31 - 1.")
        return np.array(ids, np.int32)  # A copy, so that it stays as it was checked.

    def _link(self) -> None:
        library, slots = linker(self.is_binary)
        frame = Frame(slots)
        frame.put_all(self.arrays)
        frame.set_integers(trees=len(self))
        for name in ("first", "next", "order", "items", "earliest", "stand_ins", "reached"):
            frame.make(name, self.nodes + 1)
        for name in _PER_UNIT:
            frame.make(name, 2 * self.nodes + 1)
        frame.make("unit_splits", len(self) + 1)
        Alone().run(library.addresses["link"], frame)
        if frame.arrays["reached", 0][0] < self.nodes:
            raise InputError("The parents of a tree form a cycle.")
        self.arrays |= {n: frame.arrays[n, 0] for n in (*_PER_UNIT, "unit_splits", "stand_ins")}


def _checked_splits(splits: np.ndarray, parents: np.ndarray) -> np.ndarray:
    sizes = np.diff(splits)
    if not len(splits) or splits[0] != 0 or splits[-1] != len(parents) or (sizes < 0).any():
        raise InputError("Inputs differ in their nodes.")
    if ((parents < -1) | (parents >= np.repeat(sizes, sizes))).any():
        raise InputError("A parent is out of range: count within the tree, from 0.")
    trees_of_roots = np.searchsorted(splits, np.flatnonzero(parents == -1), side="right") - 1
    if not np.array_equal(trees_of_roots, np.arange(len(sizes))):
        raise InputError("Each tree needs exactly one parent of -1.")
    return splits.astype(np.int32)
