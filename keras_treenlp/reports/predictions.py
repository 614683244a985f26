"""Runs a model over a stream of trees, in memory that does not grow with their number."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from keras_treenlp.errors import InputError
from keras_treenlp.reports.scoring import word_counts
from keras_treenlp.trees import Tree

BATCH_NODES = 8192
_DECIMALS = 7  # float32 holds no more.


def node_batches(
    trees: Iterable[Tree], max_nodes: int = BATCH_NODES, stalled: Callable[[], bool] = lambda: False
) -> Iterator[list[Tree]]:
    """Groups trees in order, up to `max_nodes` at a time; a larger tree goes alone.

    A batch also ends when `stalled` says that the next tree would have to be waited for. If
    reading fails, the trees before the failure still come out, and then the error.
    """
    batch: list[Tree] = []
    room = max_nodes
    try:
        for tree in trees:
            size = len(tree.nodes())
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


def predict_nodes(model: Any, batch: Sequence[Tree]) -> np.ndarray:
    """Gives `[node, class]` probabilities for the nodes of one batch laid end to end."""
    from keras_treenlp.data.dataset import TreeArrays  # Imports TensorFlow.

    # `model.predict` would build a tf.data pipeline for every batch.
    inputs = TreeArrays(batch).take(np.arange(len(batch)))[0]
    probabilities = model.predict_on_batch(inputs).values.numpy()
    if not np.isfinite(probabilities).all():
        raise InputError(
            "The model predicts NaN, as after training that diverged. "
            "Train it again with a lower learning rate."
        )
    return probabilities


def prediction_records(
    trees: Iterable[Tree], probabilities: np.ndarray, classes: Sequence[str], phrases: bool
) -> Iterator[dict[str, Any]]:
    """Yields each tree's `text`, `label` and `probabilities`; with `phrases`, every node's too."""

    def describe(words: list[str], row: np.ndarray) -> dict[str, Any]:
        rounded = row.astype(float).round(_DECIMALS).tolist()
        return {
            "text": " ".join(words),
            "label": classes[int(row.argmax())],
            "probabilities": dict(zip(classes, rounded, strict=True)),
        }

    offset = 0
    for tree in trees:
        nodes, words = tree.nodes(), tree.tokens()
        rows = probabilities[offset : offset + len(nodes)]
        offset += len(nodes)
        record = describe(words, rows[0])
        if phrases:
            per_node = zip(
                nodes, rows, tree.spans(), word_counts(tree), tree.parents(), strict=True
            )
            record["phrases"] = [
                # Where arcs cross, a span also holds the words of other nodes.
                describe(words[start:stop] if stop - start == count else node.tokens(), row)
                | {"span": [start, stop], "parent": parent}
                for node, row, (start, stop), count, parent in per_node
            ]
        yield record
