"""Trees to `tf.data`."""

import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import tensorflow as tf

from keras_treenlp.data.batch_order import BatchOrder, check_batch_size
from keras_treenlp.data.flat_trees import Column, FlatTrees
from keras_treenlp.data.stream import TreeStream
from keras_treenlp.errors import InputError
from keras_treenlp.trees import Tree

_as_written = tf.autograph.experimental.do_not_convert


class TreeArrays(FlatTrees):
    """Flat trees, from which a graph can take any batch. Tensors are made only for that."""

    def number(self, *look_ups: Callable[[tf.Tensor], tf.Tensor]) -> None:
        """Replaces the tokens, the categories and the labels by what a function of each gives."""
        columns = zip((self.tokens, self.categories, self.labels), look_ups, strict=True)
        self.tokens, self.categories, self.labels = (
            Column(rows, look_up(tf.constant(strings)).numpy())
            for (rows, strings), look_up in columns
        )

    def capped_batches(
        self, batch_size: int, seed: int | None, sample_weight: Any
    ) -> tf.data.Dataset:
        """As `to_dataset`, in the `BatchOrder` of these trees."""
        return follow(BatchOrder(self.sizes, batch_size, seed), self.taker(sample_weight))

    def take(self, trees: tf.Tensor | np.ndarray) -> tuple[Any, ...]:
        """Gives the inputs and labels of the trees with these numbers."""
        return self.taker(None)(trees)

    def taker(self, sample_weight: Any) -> Callable[[tf.Tensor], tuple[Any, ...]]:
        """As `take`, with weights per node too if given. It holds tensors, and not the arrays."""
        weights = self.node_weights(sample_weight)
        with tf.init_scope():
            weights = None if weights is None else tf.constant(weights)
            return partial(_take, weights, *self.tensors())

    def tensors(self) -> tuple[tf.Tensor, ...]:
        columns = self.tokens, self.categories, self.labels
        table = np.stack([self.parents, self.positions, *(each.rows for each in columns)], axis=1)
        return tuple(map(tf.constant, [self.splits, table, *(each.values for each in columns)]))


def _take(
    weights: tf.Tensor | None,
    splits: tf.Tensor,
    table: tf.Tensor,
    words: tf.Tensor,
    names: tf.Tensor,
    targets: tf.Tensor,
    trees: tf.Tensor,
) -> tuple[Any, ...]:
    nodes = tf.ragged.range(tf.gather(splits, trees), tf.gather(splits, trees + 1))
    parents, positions, tokens, categories, labels = tf.unstack(
        tf.transpose(tf.gather(table, nodes.values))
    )
    inputs = {
        "parents": nodes.with_values(parents),
        "tokens": nodes.with_values(tf.gather(words, tokens)),
        "positions": nodes.with_values(positions),
        "categories": nodes.with_values(tf.gather(names, categories)),
    }
    rest = [] if weights is None else [nodes.with_values(tf.gather(weights, nodes.values))]
    return inputs, nodes.with_values(tf.gather(targets, labels)), *rest


def follow(order: BatchOrder, take: Callable[[tf.Tensor], Any]) -> tf.data.Dataset:
    """Maps `take` over the batches of `order`. The first pass is epoch 0, the next epoch 1."""

    def cut(examples: Any, bounds: Any) -> tf.data.Dataset:
        rows = tf.RaggedTensor.from_row_splits(examples, bounds, validate=False)
        return tf.data.Dataset.from_tensor_slices(rows)

    def next_epoch(_: tf.Tensor) -> tf.data.Dataset:
        arrays = tf.numpy_function(epochs.__next__, [], [tf.int64, tf.int64])
        return cut(*(tf.ensure_shape(array, [None]) for array in arrays))

    if order.seed is None:
        rows = cut(*order.of_epoch(0))
    else:
        epochs = map(order.of_epoch, count())
        rows = tf.data.Dataset.range(1).flat_map(_as_written(next_epoch))
        rows = rows.apply(tf.data.experimental.assert_cardinality(len(order)))
    return rows.map(_as_written(take), synchronous=True)


def stream_batches(
    stream: TreeStream,
    batch_size: int,
    order_of_pass: Callable[[], random.Random | None],
    classes: Sequence[str] | None = None,
) -> tf.data.Dataset:
    """As `to_dataset`. `order_of_pass` is asked, as each pass begins, for what shuffles it."""
    check_batch_size(batch_size)

    def windows() -> Iterator[tuple[tf.Tensor, ...]]:
        for trees in stream.windows(batch_size, order_of_pass()):
            yield TreeArrays(trees, classes).tensors()

    def cut(*tensors: tf.Tensor) -> tf.data.Dataset:
        rows = tf.data.Dataset.range(tf.size(tensors[0], tf.int64) - 1).batch(batch_size)
        return rows.map(_as_written(partial(_take, None, *tensors)), synchronous=True)

    likes = TreeArrays([Tree()], classes).tensors()
    specs = tuple(tf.TensorSpec([None, *like.shape[1:]], like.dtype) for like in likes)
    dataset = tf.data.Dataset.from_generator(windows, output_signature=specs)
    return dataset.flat_map(_as_written(cut))


def to_dataset(
    trees: Iterable[Tree],
    batch_size: int = 32,
    *,
    shuffle: bool = False,
    seed: int | None = None,
    classes: Sequence[str] | None = None,
    sample_weight: Any = None,
) -> tf.data.Dataset:
    """Gives batches of `({"parents", "tokens", "positions", "categories"}, labels)`.

    Each is a ragged `[tree, (node)]` tensor in pre-order. An absent string is "", and a node
    without a word has position -1.

    Args:
        trees: The trees, which are held in memory at 20 bytes a node, or a `TreeStream`.
        batch_size: Trees per batch.
        shuffle: Take the trees in a new order in each pass.
        seed: Fixes those orders.
        classes: If given, labels are indices into it, with -1 for none, instead of strings.
        sample_weight: For each tree, a number or a number per node. Batches then have ragged
            weights as a third element.
    """
    check_batch_size(batch_size)
    if shuffle and seed is None:
        seed = random.getrandbits(31)  # `keras.utils.set_random_seed` seeds Python's generator.
    if not isinstance(trees, TreeStream):
        arrays = TreeArrays(trees, classes)
        rows = tf.data.Dataset.range(len(arrays))
        if shuffle:  # Without a call of Python, an iterator over this can go in a checkpoint.
            rows = rows.shuffle(max(len(arrays), 1), seed)
        take = _as_written(arrays.taker(sample_weight))
        return rows.batch(batch_size).map(take, synchronous=True)
    if sample_weight is not None:
        raise InputError("A stream takes no `sample_weight`. Add weights with the dataset's `map`.")
    order = random.Random(seed) if shuffle else None
    return stream_batches(trees, batch_size, lambda: order, classes)


def as_batch(trees: Iterable[Tree]) -> dict[str, tf.RaggedTensor]:
    """The inputs of one batch of `to_dataset`, without the cost of a pipeline."""
    arrays = TreeArrays(trees)
    return arrays.take(np.arange(len(arrays)))[0]


def words_in(batch: Mapping[str, tf.RaggedTensor]) -> tf.RaggedTensor:
    """Gives `[tree, (word)]`, in pre-order."""
    return tf.ragged.boolean_mask(batch["tokens"], tf.not_equal(batch["tokens"], ""))


def roots_in(nodes: tf.RaggedTensor) -> np.ndarray:
    """The first row of each tree."""
    return np.asarray(nodes.values)[np.asarray(nodes.row_splits)[:-1]]
