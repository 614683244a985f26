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


class Numbering:
    """Numbers `names` from 1; any other string is 0.

    It also keeps a long list out of sight of Keras, which would walk through it at every save.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self.names = tuple(names)
        if len(set(self.names)) < len(self.names):
            raise ValueError("A vocabulary must list each word once.")
        # A table cannot be empty.
        entries = {name: number for number, name in enumerate(self.names, 1)} or {"": 0}
        self.table = make_table(list(entries), list(entries.values()), 0)

    def __len__(self) -> int:
        return len(self.names)

    def lookup(self, strings: tf.Tensor) -> tf.Tensor:
        return self.table.lookup(strings)


def normalize_words(words: tf.Tensor, lowercase: bool) -> tf.Tensor:
    r"""The form under which a word is looked up. Treebanks write `1/2` as `1\/2`."""
    words = tf.strings.regex_replace(words, r"\\([/*])", r"\1")
    return tf.strings.lower(words, encoding="utf-8") if lowercase else words
