"""Strings to numbers, inside the graph."""

from collections.abc import Iterable, Sequence

import tensorflow as tf

from keras_treenlp.word_forms import CUTTING_RUNS, MARKING_RUNS, UNESCAPING, well_formed


def as_tensor(texts: Iterable[str]) -> tf.Tensor:
    return tf.constant([well_formed(text).encode() for text in texts], tf.string)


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
    """The form under which a word is looked up."""
    words = tf.strings.regex_replace(words, *UNESCAPING)
    return tf.strings.lower(words, encoding="utf-8") if lowercase else words


def shorten_words(words: tf.Tensor) -> list[tf.Tensor]:
    """The forms to try in turn for unknown words: "loooove" gives "loove", then "love"."""
    marked = tf.strings.regex_replace(words, *MARKING_RUNS)
    return [tf.strings.regex_replace(marked, *cutting) for cutting in CUTTING_RUNS]
