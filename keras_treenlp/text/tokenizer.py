"""Splits text into the Penn Treebank's kind of tokens, and into sentences, with TensorFlow ops."""

import tensorflow as tf

from keras_treenlp.engine.forest import indices_of, rows_of_values
from keras_treenlp.text import token_patterns as patterns


def tokenize(texts: tf.Tensor, reads_escapes: bool = False) -> dict[str, tf.RaggedTensor]:
    """From a vector of texts in valid UTF-8 to a dict of ragged `[text, (token)]` tensors.

    - `tokens`: in the treebank's spelling, as in `` `` is n't '' ``. A text without any gets
      the one token "", so that it still makes a tree.
    - `starts`, `stops`: each token's place in its text, in code points.
    - `opens_sentence`: whether the token is the first of a sentence.

    With `reads_escapes`, `&amp;` and a few like it are the signs that they stand for in HTML.
    """
    mark = patterns.MARK
    marked = tf.strings.regex_replace(texts, patterns.BLANK, " ")
    if not reads_escapes:
        marked = tf.strings.regex_replace(marked, "&", patterns.PLAIN_AMPERSAND)
    marked = tf.strings.regex_replace(marked, patterns.TOKEN, rf"{mark}\0{mark}")
    for pattern in patterns.SPLITS:
        marked = tf.strings.regex_replace(marked, pattern, rf"\1{mark}{mark}\2")
    marked = tf.where(tf.strings.regex_full_match(marked, r"\s*"), mark * 2, marked)
    # Each text is now a gap, then for each token the token and another gap.
    split = tf.raw_ops.StringSplitV2(input=marked, sep=mark)
    pieces, (text, column) = split.values, tf.unstack(tf.cast(split.indices, tf.int32), axis=1)
    lengths = tf.strings.length(pieces, "UTF8_CHAR")
    offsets = tf.cumsum(lengths, exclusive=True)
    at = indices_of(tf.equal(column % 2, 1))
    text, column = tf.gather(text, at), tf.gather(column, at)
    starts = tf.gather(offsets, at) - tf.gather(offsets, at - column)
    counts = tf.math.unsorted_segment_sum(tf.ones_like(text, tf.int64), text, tf.size(texts))
    splits = tf.cumsum(tf.pad(counts, [[1, 0]]))

    gaps, is_first = tf.gather(pieces, at - 1), tf.equal(column, 1)
    tokens = _respelled(tf.gather(pieces, at), gaps, tf.gather(pieces, at + 1), is_first)
    columns = {
        "tokens": tokens,
        "starts": starts,
        "stops": starts + tf.gather(lengths, at),
        "opens_sentence": is_first | _follows_a_sentence(tokens, gaps, splits),
    }
    return {
        key: tf.RaggedTensor.from_row_splits(values, splits, validate=False)
        for key, values in columns.items()
    }


def opens_sentence(tokens: tf.RaggedTensor) -> tf.RaggedTensor:
    """As in `tokenize`, for texts that are split already, and so have no empty lines."""
    values, splits = tokens.values, tokens.row_splits
    is_first = tf.equal(tf.gather(splits, rows_of_values(splits)), tf.range(splits[-1]))
    return tokens.with_values(is_first | _follows_a_sentence(values, tf.zeros_like(values), splits))


def _matches(tokens: tf.Tensor, pattern: str) -> tf.Tensor:
    return tf.strings.regex_full_match(tokens, pattern)


def _before(flags: tf.Tensor) -> tf.Tensor:
    return tf.pad(flags, [[1, 0]])[:-1]


def _respelled(
    tokens: tf.Tensor, gaps: tf.Tensor, next_gaps: tf.Tensor, is_first: tf.Tensor
) -> tf.Tensor:
    spaced = is_first | tf.not_equal(gaps, "") | _before(_matches(tokens, patterns.OPENER))
    opens = spaced & tf.equal(next_gaps, "")
    tokens = tf.where(_matches(tokens, patterns.DOUBLE_QUOTE), tf.where(opens, "``", "''"), tokens)
    tokens = tf.where(tf.equal(tokens, "'") & opens, "`", tokens)
    distinct, rows = tf.unique(tokens)
    for pattern, spelling in [*patterns.RESPELLINGS, (patterns.PLAIN_AMPERSAND, "&")]:
        distinct = tf.strings.regex_replace(distinct, pattern, spelling)
    return tf.gather(distinct, rows)


def _follows_a_sentence(tokens: tf.Tensor, gaps: tf.Tensor, splits: tf.Tensor) -> tf.Tensor:
    """After an empty line, or after a full stop, "!" or "?" with the closing marks that follow."""
    is_stop, is_closer = _matches(tokens, patterns.STOP), _matches(tokens, patterns.CLOSER)
    solid = indices_of(~is_closer)
    earlier = tf.cumsum(tf.cast(~is_closer, tf.int32), exclusive=True)
    previous = tf.gather(tf.pad(solid, [[1, 0]], constant_values=-1), earlier)
    in_text = previous >= tf.gather(tf.cast(splits, tf.int32), rows_of_values(splits))
    after_stop = in_text & tf.gather(is_stop, tf.maximum(previous, 0))
    # As in: "Why?" he asked.
    runs_on = _before(_matches(tokens, patterns.CLOSING_MARK))
    runs_on &= _matches(tokens, patterns.LOWER_CASE)
    joins = is_stop | is_closer | runs_on | _matches(tokens, patterns.PAUSE)
    return (after_stop & ~joins) | _matches(gaps, r"(?s).*\n.*\n.*")
