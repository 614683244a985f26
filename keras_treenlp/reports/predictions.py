"""Runs a model over a stream of trees, in memory that does not grow with their number."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from keras_treenlp.errors import InputError
from keras_treenlp.reports.scoring import word_counts
from keras_treenlp.trees import Tree

BATCH_NODES = 8192
DECIMALS = 7  # float32 holds no more.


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


def predict_nodes(model: Any, batch: Sequence[Tree]) -> np.ndarray:
    """Gives `[node, class]` probabilities for the nodes of one batch laid end to end."""
    from keras_treenlp.data.dataset import TreeArrays  # Imports TensorFlow.

    return predict_batch(model, TreeArrays(batch).take(np.arange(len(batch)))[0])


def predict_batch(model: Any, inputs: Any) -> np.ndarray:
    """Gives the predictions for one batch of tensors, with ragged rows laid end to end."""
    # `model.predict` would build a tf.data pipeline for every batch.
    outputs = model.predict_on_batch(inputs)
    probabilities = np.asarray(getattr(outputs, "values", outputs))
    if not np.isfinite(probabilities).all():
        raise InputError(
            "The model predicts NaN, as after training that diverged. "
            "Train it again with a lower learning rate."
        )
    return probabilities


def describe_class(row: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    """The `label` and the `probabilities` of one prediction."""
    rounded = row.astype(float).round(DECIMALS).tolist()
    return {
        "label": classes[int(row.argmax())],
        "probabilities": dict(zip(classes, rounded, strict=True)),
    }


def prediction_records(
    trees: Iterable[Tree], probabilities: np.ndarray, classes: Sequence[str], phrases: bool
) -> Iterator[dict[str, Any]]:
    """Yields each tree's `text`, `label` and `probabilities`; with `phrases`, every node's too."""

    def describe(words: list[str], row: np.ndarray) -> dict[str, Any]:
        return {"text": " ".join(words), **describe_class(row, classes)}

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
