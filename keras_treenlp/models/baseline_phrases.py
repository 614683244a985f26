"""Turns batches of trees into batches of their distinct labelled phrases."""

from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.data.batch_order import check_batch_size
from keras_treenlp.engine.forest import read_forest
from keras_treenlp.errors import InputError
from keras_treenlp.layers.baseline_readers import WORDS_AT_ONCE, find_phrases
from keras_treenlp.models.class_labels import NO_LABEL
from keras_treenlp.training.losses import weights_per_node


@dataclass(slots=True)
class _Occurrences:
    count: int = 0
    total_weight: float = 0.0
    any_is_root: bool = False


def phrase_batches(trees: tf.data.Dataset, batch_size: int, seed: int | None) -> tf.data.Dataset:
    """Gives `({"parents", "phrases"}, targets, weights)` for phrases of about the same length.

    A phrase stands as a tree of two nodes. Its label is on the upper one if it is the whole of
    some training tree and on the lower one if not, so that losses and metrics know the roots.

    Args:
        trees: Batches from `labelled_batches`.
        batch_size: Phrases per batch; fewer where they are long.
        seed: If given, each pass deals the phrases and orders the batches anew.
    """
    check_batch_size(batch_size)
    spellings, found = _collect(trees)
    lengths = np.array([len(words) // 4 for words, _ in found], np.int32)
    word_ids = np.frombuffer(b"".join(words for words, _ in found), np.int32)
    phrases = tf.RaggedTensor.from_row_lengths(word_ids, lengths.astype(np.int64))
    slots = np.full((len(found), 2), NO_LABEL, np.int32)
    slots[np.arange(len(found)), [0 if seen.any_is_root else 1 for seen in found.values()]] = [
        label for _, label in found
    ]
    mean_weights = np.array([seen.total_weight / seen.count for seen in found.values()], np.float32)
    strings, targets, weights = map(tf.constant, (spellings, slots, mean_weights))

    def take(rows: tf.Tensor) -> tuple[dict[str, tf.RaggedTensor], tf.RaggedTensor, tf.Tensor]:
        words = tf.gather(phrases, rows)
        labels = tf.RaggedTensor.from_row_lengths(
            tf.reshape(tf.gather(targets, rows), [-1]), 2 * tf.ones_like(rows, tf.int64)
        )
        inputs = {
            "parents": labels.with_values(tf.tile([-1, 0], [tf.size(rows)])),
            "phrases": words.with_values(tf.gather(strings, words.values)),
        }
        return inputs, labels, tf.gather(weights, rows)

    rows = _buckets(lengths, batch_size, seed)
    return rows.map(tf.autograph.experimental.do_not_convert(take)).prefetch(2)


def _collect(trees: tf.data.Dataset) -> tuple[np.ndarray, dict[tuple[bytes, int], _Occurrences]]:
    """Gives the spellings, and the phrases by their words (as int32 indices) and label."""
    if trees.cardinality() == tf.data.INFINITE_CARDINALITY:
        raise InputError("This model reads all training trees first, so leave `repeat()` out.")
    ids: dict[bytes, int] = {}
    found: dict[tuple[bytes, int], _Occurrences] = {}
    for batch in trees:
        inputs, targets, sample_weight = keras.utils.unpack_x_y_sample_weight(batch)
        forest = read_forest(inputs, "tokens")
        word_nodes, starts, lengths = (array.numpy() for array in find_phrases(forest))
        tokens = inputs["tokens"].values.numpy()[word_nodes]
        words = np.array([ids.setdefault(token, len(ids)) for token in tokens], np.int32)
        positions = forest.positions.numpy()[word_nodes]
        weights = weights_per_node(targets, sample_weight, tf.float32).numpy()
        columns = (
            starts,
            starts + lengths,
            targets.values.numpy(),
            weights,
            forest.parents.numpy(),
        )
        for start, stop, label, weight, parent in zip(*(c.tolist() for c in columns), strict=True):
            if label != NO_LABEL:
                in_order = words[start:stop][positions[start:stop].argsort(kind="stable")]
                seen = found.setdefault((in_order.tobytes(), label), _Occurrences())
                seen.count += 1
                seen.total_weight += weight
                seen.any_is_root |= parent < 0
    if not found:
        raise InputError("None of these trees has a label that the model could learn.")
    return np.array([*ids, b""], object), found


def _buckets(lengths: np.ndarray, batch_size: int, seed: int | None) -> tf.data.Dataset:
    """Batches of indices into `lengths`: runs of them, sorted from the longest down."""
    descending = np.sort(lengths)[::-1].tolist()
    cuts = [0]
    while cuts[-1] < len(lengths):
        cuts.append(cuts[-1] + min(batch_size, WORDS_AT_ONCE // max(descending[cuts[-1]], 1)))
    count = len(cuts) - 1
    bounds, all_lengths = tf.constant(cuts), tf.constant(lengths)

    @tf.autograph.experimental.do_not_convert
    def one_pass(dealt: tf.Tensor) -> tf.data.Dataset:
        _, order = tf.math.top_k(tf.gather(all_lengths, dealt), len(lengths))  # a stable sort
        rows = tf.gather(dealt, order)
        # The lowest numbers of a permutation are a permutation too: that of the batches.
        turns = tf.data.Dataset.from_tensor_slices(tf.boolean_mask(dealt, dealt < count))
        return turns.map(
            tf.autograph.experimental.do_not_convert(lambda at: rows[bounds[at] : bounds[at + 1]])
        )

    indices = tf.data.Dataset.range(len(lengths), output_type=tf.int32)
    if seed is not None:
        indices = indices.shuffle(len(lengths), seed)
    passes = indices.batch(len(lengths)).flat_map(one_pass)
    return passes.apply(tf.data.experimental.assert_cardinality(count))
