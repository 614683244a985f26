"""The straight-through gradient of sampled merges (Choi et al. 2018), at the cost of one tree.

In the paper, each step rewrites the whole row of phrases `r` with the one-hot choice `y`:

```text
new[k] = (1 - sum(y[:k + 1])) * r[k] + y[k] * compose(r[k], r[k + 1]) + sum(y[:k]) * r[k + 1]
```

The gradient takes `y` for `softmax(scores + noise)`. The equation is linear in `y`, so the same
gradient comes from the sampled tree alone, if each node's state gets an offset whose value is zero:
the sum, over the steps that the node lives through, of the change of `new[k]` with `y`.
"""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from keras_treenlp.engine.forest import indices_of


class Sample(NamedTuple):
    """The sampled trees of a batch, whose nodes lie end to end in pre-order.

    Attributes:
        parents: (nodes,) -1 for a root.
        last: (nodes,) each node's last word, counted through the batch.
        born: (nodes,) the step that made each node. It is 0 for a word, and above a sentence.
        order, noise: As in `merge_best_first`.
        sentences: (words,) the sentence of each word.
    """

    parents: tf.Tensor
    last: tf.Tensor
    born: tf.Tensor
    order: tf.Tensor
    noise: tf.Tensor
    sentences: tf.Tensor


def straight_through_offsets(
    sample: Sample,
    states: tf.Tensor,
    compose: Callable[[tf.Tensor, tf.Tensor], tf.Tensor],
    score: Callable[[tf.Tensor], tf.Tensor],
) -> tf.Tensor:
    """Gives zeros like `states`, (nodes, width), through which the gradient reaches `score`."""
    count = tf.size(sample.parents)
    steps, lefts, rights = _pairs_on_offer(sample)
    gaps = tf.gather(sample.last, lefts)
    choices = _numbered(steps, tf.gather(sample.sentences, gaps))[0]
    # Most pairs are on offer at many steps, and are composed once.
    pairs, once = _numbered(lefts, rights)
    left, right = (tf.gather(states, tf.gather(side, once)) for side in (lefts, rights))
    merged = compose(left, right)
    bids = tf.gather(score(merged)[:, 0], pairs)
    bids += tf.gather_nd(sample.noise, tf.stack([steps - 1, gaps], axis=1))
    # The changes within a choice add up to zero, so one running sum serves all choices. Its
    # gradient is a difference of large sums, which needs float64.
    soft = _softmax(tf.cast(bids, tf.float64), choices)
    change = soft - tf.stop_gradient(soft)
    change_before = tf.cumsum(change, exclusive=True)

    is_chosen = tf.equal(tf.gather(sample.order, gaps), steps)
    is_after = tf.cumsum(tf.cast(is_chosen, tf.int32), exclusive=True) > choices
    holders = tf.where(is_after, rights, lefts)  # The node that `new[k]` turned out to be.
    holders = tf.where(is_chosen, tf.gather(sample.parents, lefts), holders)
    terms, once = _numbered(pairs, holders)

    def towards(other: tf.Tensor, shares: tf.Tensor) -> tf.Tensor:
        total = tf.cast(tf.math.unsorted_segment_sum(shares, terms, tf.size(once)), states.dtype)
        return total[:, None] * tf.gather(tf.stop_gradient(other - left), tf.gather(pairs, once))

    offsets = towards(merged, change) + towards(right, change_before)
    return tf.math.unsorted_segment_sum(offsets, tf.gather(holders, once), count)


def _pairs_on_offer(sample: Sample) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The step, the left node and the right node of each, by step and then from left to right."""
    dies = tf.gather(tf.pad(sample.born, [[1, 0]]), sample.parents + 1)
    lives = tf.ragged.range(sample.born + 1, dies + 1)
    keys = tf.sort(_key(lives.values, lives.value_rowids()))
    steps, nodes = tf.cast(keys // 2**32, tf.int32), tf.cast(keys % 2**32, tf.int32)
    at = indices_of(tf.gather(sample.order, tf.gather(sample.last, nodes)) > 0)
    return tf.gather(steps, at), tf.gather(nodes, at), tf.gather(nodes, at + 1)


def _key(major: tf.Tensor, minor: tf.Tensor) -> tf.Tensor:
    return tf.cast(major, tf.int64) * 2**32 + tf.cast(minor, tf.int64)


def _numbered(major: tf.Tensor, minor: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Numbers the distinct entries as they come, and gives the first place of each."""
    distinct, numbers = tf.unique(_key(major, minor))
    places = tf.range(tf.size(numbers))
    return numbers, tf.math.unsorted_segment_min(places, numbers, tf.size(distinct))


def _softmax(logits: tf.Tensor, groups: tf.Tensor) -> tf.Tensor:
    highest = tf.stop_gradient(tf.math.segment_max(logits, groups))
    powers = tf.exp(logits - tf.gather(highest, groups))
    return powers / tf.gather(tf.math.segment_sum(powers, groups), groups)
