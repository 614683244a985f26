"""Splits text into the Penn Treebank's kind of tokens, and into sentences, with TensorFlow ops."""

import tensorflow as tf

from keras_treenlp.engine.forest import indices_of, rows_of_values

# Marks both ends of a token. The text has none, since control characters become spaces.
_MARK = "\x01"
_BLANK = r"[\p{Z}\x00-\x09\x0b-\x1f\x7f-\x9f\x{200B}\x{FEFF}]"
_LETTER = r"(?:[^\P{L}\p{Han}\p{Hiragana}\p{Katakana}]|[\pN\pM_\x{AD}\x{200C}])"
_STEM = rf"(?:\d+(?:[,:]\d+)+|{_LETTER})+"
_APOSTROPHE = r"['\x{2019}]"
_PICTURE = r"\p{So}[\pM\x{1F3FB}-\x{1F3FF}\x{E0020}-\x{E007F}]*"
_TITLES = "Mrs?|Ms|Dr|Prof|Gen|Sen|Rep|Gov|Rev|Lt|Col|Capt|Sgt|St|Mt|Ft|Jr|Sr|Inc|Co|Corp|Ltd|Bros"
_MONTHS = "Jan|Feb|Aug|Sept?|Oct|Nov|Dec"
# At each place, the first of these that matches is the token.
_TOKEN = "|".join(
    [
        r"https?://[^\s<>\"()]*[\w/]",
        rf"(?:[A-Za-z]\.){{2,}}\B|(?:{_TITLES}|{_MONTHS}|Ph\.D|vs|[A-HJ-Z])\.\B",
        rf"{_APOSTROPHE}(?i:s|m|d|ll|re|ve|em|\d0s)\b",
        rf"{_STEM}(?:(?:[-./+=*]|\\/|{_APOSTROPHE}){_STEM})*",
        r":-?[()]\B|;-?\)\B|:D\b|<3\b",
        r"\.{2,}|-{2,}|\*{2,}|={2,}|``|''",
        r"\p{Hiragana}+|[\p{Katakana}\x{30FC}]+",
        rf"[\x{{1F1E6}}-\x{{1F1FF}}]{{2}}|{_PICTURE}(?:\x{{200D}}{_PICTURE})*",
        r"\S\pM*",
    ]
)
_SPLITS = [
    rf"(?i)([^\x01\s])({_APOSTROPHE}(?:s|m|d|ll|re|ve)\x01)",
    rf"(?i)([^\x01\s])(n{_APOSTROPHE}t\x01)",
    r"(?i)(\x01can)(not\x01)",
    r"(?i)(\x01[gw][oa]n)(na\x01)",
    r"(?i)(\x01got)(ta\x01)",
]
_RESPELLINGS = [
    (
        r"[\x{AD}\x{FE0F}\x{1F3FB}-\x{1F3FF}]*([^\x{AD}\x{FE0F}\x{1F3FB}-\x{1F3FF}])[\x{AD}\x{FE0F}\x{1F3FB}-\x{1F3FF}]*",
        r"\1",
    ),
    (r"\x{2019}", "'"),
    (r"\x{2018}", "`"),
    (r"^(?:\x{2026}|\.{2,})$", "..."),
    (r"^(?:[\x{2013}\x{2014}]|-{2,})$", "--"),
]
_DOUBLE_QUOTE = r"[\"\x{201C}-\x{201E}]"
_STOP = r"[.!?\x{3002}\x{FF01}\x{FF1F}\x{61F}\x{964}]"
_CLOSER = r"''|['\p{Pe}\p{Pf}]|\p{So}.*|[:;]-?[()D]"


def tokenize(texts: tf.Tensor) -> dict[str, tf.RaggedTensor]:
    """From a vector of texts in valid UTF-8 to a dict of ragged `[text, (token)]` tensors.

    - `tokens`: in the treebank's spelling, as in `` `` is n't '' ``. A text without any gets
      the one token "", so that it still makes a tree.
    - `starts`, `stops`: each token's place in its text, in code points.
    - `opens_sentence`: whether the token is the first of a sentence.
    """
    marked = tf.strings.regex_replace(texts, _BLANK, " ")
    marked = tf.strings.regex_replace(marked, _TOKEN, rf"{_MARK}\0{_MARK}")
    for pattern in _SPLITS:
        marked = tf.strings.regex_replace(marked, pattern, rf"\1{_MARK}{_MARK}\2")
    marked = tf.where(tf.strings.regex_full_match(marked, r"\s*"), _MARK * 2, marked)
    # Each text is now a gap, then for each token the token and another gap.
    split = tf.raw_ops.StringSplitV2(input=marked, sep=_MARK)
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


def _matches(tokens: tf.Tensor, pattern: str) -> tf.Tensor:
    return tf.strings.regex_full_match(tokens, pattern)


def _before(flags: tf.Tensor) -> tf.Tensor:
    return tf.pad(flags, [[1, 0]])[:-1]


def _respelled(
    tokens: tf.Tensor, gaps: tf.Tensor, next_gaps: tf.Tensor, is_first: tf.Tensor
) -> tf.Tensor:
    spaced = is_first | tf.not_equal(gaps, "") | _before(_matches(tokens, r"\p{Ps}|--"))
    opens = spaced & tf.equal(next_gaps, "")
    tokens = tf.where(_matches(tokens, _DOUBLE_QUOTE), tf.where(opens, "``", "''"), tokens)
    tokens = tf.where(tf.equal(tokens, "'") & opens, "`", tokens)
    distinct, rows = tf.unique(tokens)
    for pattern, spelling in _RESPELLINGS:
        distinct = tf.strings.regex_replace(distinct, pattern, spelling)
    return tf.gather(distinct, rows)


def _follows_a_sentence(tokens: tf.Tensor, gaps: tf.Tensor, splits: tf.Tensor) -> tf.Tensor:
    """After an empty line, or after a full stop, "!" or "?" with the closing marks that follow."""
    is_stop, is_closer = _matches(tokens, _STOP), _matches(tokens, _CLOSER)
    solid = indices_of(~is_closer)
    earlier = tf.cumsum(tf.cast(~is_closer, tf.int32), exclusive=True)
    previous = tf.gather(tf.pad(solid, [[1, 0]], constant_values=-1), earlier)
    in_text = previous >= tf.gather(tf.cast(splits, tf.int32), rows_of_values(splits))
    after_stop = in_text & tf.gather(is_stop, tf.maximum(previous, 0))
    # As in: "Why?" he asked.
    runs_on = _before(_matches(tokens, r"''|['\p{Pe}\p{Pf}]")) & _matches(tokens, r"\p{Ll}.*")
    joins = is_stop | is_closer | runs_on | _matches(tokens, "[,;:]")
    return (after_stop & ~joins) | _matches(gaps, r"(?s).*\n.*\n.*")
