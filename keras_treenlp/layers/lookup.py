"""Strings to numbers, inside the graph."""

from collections.abc import Sequence

import tensorflow as tf


def make_table(
    keys: Sequence[str], values: Sequence[int], default: int
) -> tf.lookup.StaticHashTable:
    with tf.init_scope():
        initializer = tf.lookup.KeyValueTensorInitializer(
            tf.constant(list(keys), tf.string), tf.constant(list(values), tf.int32)
        )
        return tf.lookup.StaticHashTable(initializer, default)


def numbered(keys: Sequence[str]) -> tf.lookup.StaticHashTable:
    """Numbers `keys` from 1; any other string is 0."""
    return make_table(keys, range(1, len(keys) + 1), 0)


def normalize_words(words: tf.Tensor, lowercase: bool) -> tf.Tensor:
    r"""The form under which a word is looked up. Treebanks write `1/2` as `1\/2`."""
    words = tf.strings.regex_replace(words, r"\\([/*])", r"\1")
    return tf.strings.lower(words, encoding="utf-8") if lowercase else words
