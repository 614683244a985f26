"""What a word's spelling tells about it, even if the word is unknown."""

import tensorflow as tf

from keras_treenlp.layers.embedding import TreeEmbedding
from keras_treenlp.word_forms import SHAPES


def spelling_features(words: tf.Tensor, suffix_length: int, capitals: bool) -> list[tf.Tensor]:
    """A string per word and feature: "Paris" gives "1 s", "2 is" and so on, and "shape Xx"."""
    lower = tf.strings.lower(words, encoding="utf-8")
    lengths = tf.strings.length(lower, "UTF8_CHAR")
    features = []
    for size in range(1, suffix_length + 1):
        starts = tf.maximum(lengths - size, 0)
        features.append(f"{size} " + tf.strings.substr(lower, starts, lengths, unit="UTF8_CHAR"))
    if capitals:
        for pattern, mark in SHAPES:
            words = tf.strings.regex_replace(words, pattern, mark)
        features.append("shape " + words)
    return features


def with_spelling(
    vectors: tf.Tensor,
    words: tf.Tensor,
    spelling: TreeEmbedding | None,
    suffix_length: int,
    capitals: bool,
    training: bool,
) -> tf.Tensor:
    """Joins each word's vector to the sum of the vectors of its features, if there are any."""
    if spelling is None:
        return vectors
    features = spelling_features(words, suffix_length, capitals)
    found = tf.gather(*spelling.distinct_words(tf.concat(features, 0), training))
    by_feature = tf.reshape(found, [len(features), -1, spelling.embedding_dim])
    return tf.concat([vectors, tf.reduce_sum(by_feature, axis=0)], axis=1)
