"""Groups a stream of examples by size, so that memory does not grow with their number."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from keras_treenlp.errors import InputError

BATCH_NODES = 8192


def node_batches(
    trees: Iterable[Any],
    max_nodes: int = BATCH_NODES,
    stalled: Callable[[], bool] = lambda: False,
    size_of: Callable[[Any], int] = lambda tree: len(tree.nodes()),
) -> Iterator[list[Any]]:
    """Groups trees in order, up to `max_nodes` at a time; a larger tree goes alone.

    A batch also ends when `stalled` says that the next tree would have to be waited for. If
    reading fails, the trees before the failure still come out, and then the error. With
    `size_of`, it groups other examples.
    """
    batch: list[Any] = []
    room = max_nodes
    try:
        for tree in trees:
            size = size_of(tree)
            if batch and size > room:
                yield batch
                batch, room = [], max_nodes
            batch.append(tree)
            room -= size
            if stalled():
                yield batch
                batch, room = [], max_nodes
    except InputError:
        if batch:
            yield batch
        raise
    if batch:
        yield batch
