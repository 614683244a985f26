"""The loop that merges the best pair of neighbouring phrases, inside the graph.

A phrase goes by its first word, and a gap by the word before it.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from keras_treenlp.engine.forest import indices_of, rows_of_values


def merge_best_first(
    sentence_splits: tf.Tensor,
    tables: Any,
    merge: Callable[[Any, tf.Tensor, tf.Tensor, tf.Tensor], Any],
    score: Callable[[Any, tf.Tensor, tf.Tensor], tf.Tensor],
    dtype: str,
    noise: tf.Tensor | None = None,
) -> tuple[tf.Tensor, Any]:
    """Each step merges one pair in every sentence, and scores only the two pairs that are new.

    Args:
        sentence_splits: Where each sentence begins, and where the last one ends.
        tables: Tensors that hold the phrases, which are the words at first.
        merge: Gives the next tables from these, the left phrases, the gaps and the last words.
        score: Gives (pairs, 1) of `dtype` from the tables, the left phrases and the right ones.
        noise: (steps, words), to add to the scores of the gaps.

    Returns:
        The step from 1 at which each gap closed, with 0 at a sentence's end, and the last tables.
    """
    sentences = rows_of_values(sentence_splits)
    words = tf.range(tf.size(sentences))
    sizes = sentence_splits[1:] - sentence_splits[:-1]
    # Shifted by one, so that the gap before the first word has an entry.
    is_inner = tf.pad(tf.equal(sentences[:-1], sentences[1:]), [[1, 1]])
    lowest = tf.as_dtype(dtype).min
    closed = tf.fill(tf.shape(words), tf.constant(float("-inf"), dtype))

    def rescored(scores: Any, gaps: Any, first_of: Any, tables: Any) -> tf.Tensor:
        gaps = tf.gather(gaps, indices_of(tf.gather(is_inner, gaps + 1)))
        new = tf.reshape(score(tables, tf.gather(first_of, gaps), gaps + 1), [-1])
        # Even weights that are NaN must give a tree.
        return _put(scores, gaps, tf.where(new > lowest, new, lowest))

    def take_step(
        step: Any, order: Any, scores: Any, first_of: Any, last_of: Any, tables: Any
    ) -> tuple[Any, ...]:
        bids = scores if noise is None else scores + tf.gather(noise, step - 1)
        best = tf.gather(tf.math.segment_max(bids, sentences), sentences)
        gaps = tf.where(bids < best, tf.int32.max, words)
        # The sorted kind has no GPU kernel for integers.
        gaps = tf.math.unsorted_segment_min(gaps, sentences, tf.size(sizes))
        gaps = tf.gather(gaps, indices_of(sizes > step))
        first, last = tf.gather(first_of, gaps), tf.gather(last_of, gaps + 1)
        tables = merge(tables, first, gaps, last)
        first_of, last_of = _put(first_of, last, first), _put(last_of, first, last)
        scores = _put(scores, gaps, tf.gather(closed, gaps))
        scores = rescored(scores, tf.concat([first - 1, last], 0), first_of, tables)
        order = _put(order, gaps, tf.fill(tf.shape(gaps), step))
        return step + 1, order, scores, first_of, last_of, tables

    start = (1, 0 * words, rescored(closed, words, words, tables), words, words, tables)
    longest = tf.reduce_max(sizes)
    _, order, *_, tables = tf.while_loop(
        lambda step, *_: step < longest, take_step, start, parallel_iterations=1
    )
    return order, tables


def overwrite(table: tf.Tensor, rows: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """For `merge`, where a scatter would copy the table at each step.

    It writes in place, so all earlier reads of the table must feed `values`.
    """
    return tf.raw_ops.InplaceUpdate(x=table, i=rows, v=values)


def _put(table: tf.Tensor, rows: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    return tf.tensor_scatter_nd_update(table, rows[:, None], values)
