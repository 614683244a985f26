"""Reads requests inside the graph, so that a bad row harms no other.

A server batches strangers' requests. A bad row therefore gets its cause in `errors`, and a harmless
stand-in goes through the model. Only a request past the limits on its size fails as a whole.
"""

from collections.abc import Mapping
from typing import NamedTuple

import tensorflow as tf

from keras_treenlp.engine.forest import check, climb, rows_of_values
from keras_treenlp.runtime.server import limits
from keras_treenlp.runtime.server.limits import FULL_ROWS, MAX_NODES, MAX_ROWS
from keras_treenlp.serving.ordering import Trees, renumbered, siblings_by_words
from keras_treenlp.serving.signatures import Tensors
from keras_treenlp.text.parser import Parser
from keras_treenlp.text.tokenizer import tokenize
from keras_treenlp.trees.texts import MAX_CHARACTERS, MAX_TOKENS

_UTF8_BYTES = 4


class Rows(NamedTuple):
    """Ragged `[row, (item)]` columns, and for each row its error or ""."""

    columns: dict[str, tf.RaggedTensor]
    errors: tf.Tensor


def first_error(*errors: tf.Tensor) -> tf.Tensor:
    found = errors[0]
    for later in errors[1:]:
        found = tf.where(tf.equal(found, ""), later, found)
    return found


def _error_if(condition: tf.Tensor, message: str) -> tf.Tensor:
    return tf.where(condition, message, "")


def _within(value: tf.Tensor, count: tf.Tensor, limit: int, unit: str) -> tf.Tensor:
    """Gives `value` once the size is checked. Work that needs it waits for that."""
    message = limits.wrong_size(limit, unit)
    with tf.control_dependencies([check((count > 0) & (count <= limit), message)]):
        return tf.identity(value)


def _is_invalid(strings: tf.Tensor) -> tf.Tensor:
    return tf.not_equal(tf.strings.unicode_transcode(strings, "UTF-8", "UTF-8"), strings)


def _any_in_row(flags: tf.Tensor, rows: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    return tf.math.unsorted_segment_sum(tf.cast(flags, tf.int32), rows, count) > 0


def read_texts(texts: tf.Tensor, reads_escapes: bool) -> Rows:
    """The columns are those of `tokenize`."""
    texts = _within(texts, tf.size(texts), MAX_ROWS, "rows")
    lengths = tf.strings.length(texts, "UTF8_CHAR")
    is_long = (lengths > MAX_CHARACTERS) | (tf.strings.length(texts) > _UTF8_BYTES * MAX_CHARACTERS)
    total = tf.reduce_sum(tf.where(is_long, 1, tf.maximum(lengths, 1)))
    texts = _within(tf.where(is_long, "", texts), total, FULL_ROWS * MAX_CHARACTERS, "characters")
    is_invalid = _is_invalid(texts)
    words = tokenize(tf.where(is_invalid, "", texts), reads_escapes)

    sizes = tf.cast(words["tokens"].row_lengths(), tf.int32)
    is_long |= sizes > MAX_TOKENS
    sizes = tf.where(is_long, 1, sizes)
    sizes = _within(sizes, tf.reduce_sum(sizes), FULL_ROWS * MAX_TOKENS, "tokens")
    starts = tf.cast(words["tokens"].row_starts(), tf.int32)
    kept = tf.ragged.range(starts, starts + sizes)
    return Rows(
        {key: kept.with_values(tf.gather(each.values, kept.values)) for key, each in words.items()},
        first_error(
            _error_if(is_long, limits.LONG_TEXT), _error_if(is_invalid, limits.INVALID_TEXT)
        ),
    )


def read_padded(columns: Mapping[str, tf.Tensor], lengths: tf.Tensor) -> Rows:
    """The first `lengths` entries of each row of `[row, item]` tensors. No row is left empty."""
    count = tf.size(lengths)
    shapes = tf.stack([tf.shape(column) for column in columns.values()], axis=1)
    with tf.control_dependencies(
        [check(tf.reduce_all(tf.equal(shapes[0], count)), limits.UNEQUAL_ROWS)]
    ):
        lengths = _within(lengths, count, MAX_ROWS, "rows")
    misfit = (lengths < 1) | (lengths > tf.reduce_min(shapes[1]))
    is_long = lengths > MAX_NODES
    sizes = tf.where(misfit | is_long, 1, lengths)
    sizes = _within(sizes, tf.reduce_sum(sizes), FULL_ROWS * MAX_NODES, "entries")
    places = tf.ragged.range(sizes)
    rows = rows_of_values(places.row_splits)
    at = tf.stack([rows, places.values], axis=1)
    errors = [
        _error_if(is_long, limits.LONG_ROW),
        _error_if(misfit, limits.WRONG_LENGTH),
    ]
    ragged = {}
    for key, column in columns.items():
        spare = tf.zeros([tf.shape(column)[0], 1], column.dtype)  # for rows without entries
        values = tf.gather_nd(tf.concat([column[:, :MAX_NODES], spare], axis=1), at)
        if column.dtype == tf.string:
            distinct, which = tf.unique(values)
            is_invalid = _is_invalid(distinct)
            errors.append(
                _error_if(
                    _any_in_row(tf.gather(is_invalid, which), rows, count), limits.INVALID_TEXT
                )
            )
            values = tf.gather(tf.where(is_invalid, "", distinct), which)
        ragged[key] = places.with_values(values)
    return Rows(ragged, first_error(*errors))


def read_trees(columns: Mapping[str, tf.Tensor], lengths: tf.Tensor) -> Rows:
    """From padded `parents`, `tokens` and maybe `categories` to the input of a model.

    The nodes are renumbered. `positions` says where each stood in its row of the request.
    """
    ragged, errors = read_padded(columns, lengths)
    layout, count = ragged["parents"], tf.size(lengths)
    splits = tf.cast(layout.row_splits, tf.int32)
    rows = rows_of_values(splits)
    firsts, stops = tf.gather(splits, rows), tf.gather(splits, rows + 1)
    nodes, local = tf.range(tf.size(rows)), layout.values
    is_outside, is_root = (local < -1) | (local >= stops - firsts), tf.equal(local, -1)
    parents = tf.where(is_outside | is_root, -1, local + firsts)
    has_word = tf.not_equal(ragged["tokens"].values, "")
    first_word, in_cycle = climb(parents, tf.where(has_word, nodes, tf.int32.max))
    roots = tf.math.unsorted_segment_sum(tf.cast(is_root, tf.int32), rows, count)
    errors = first_error(
        errors,
        _error_if(_any_in_row(is_outside, rows, count), limits.PARENT_OUTSIDE),
        _error_if(_any_in_row(in_cycle, rows, count), limits.CYCLE),
        _error_if(roots > 1, limits.SEVERAL_ROOTS),
    )
    is_bad = tf.gather(tf.not_equal(errors, ""), rows)
    # A bad tree becomes its first node, with all others as children.
    parents = tf.where(is_bad, tf.where(nodes > firsts, firsts, -1), parents)
    order = siblings_by_words(parents, tf.where(has_word, nodes, first_word))
    flat = {key: column.values for key, column in ragged.items()}
    flat |= {"parents": tf.where(parents < 0, -1, parents - firsts), "positions": nodes - firsts}
    return Rows(renumbered({key: layout.with_values(v) for key, v in flat.items()}, order), errors)


def read_tree_request(request: Tensors, prefix: str = "") -> Rows:
    """`read_trees`, on the tensors of a request whose names begin with `prefix`."""
    keys = [key for key in ("parents", "tokens", "categories") if prefix + key in request]
    return read_trees({key: request[prefix + key] for key in keys}, request[f"{prefix}length"])


def parse_texts(text: tf.Tensor, parser: Parser) -> tuple[Trees, Tensors, tf.Tensor]:
    """The input of a model, what a reply says of each node, and the errors."""
    words, errors = read_texts(text, parser.reads_escapes)
    trees = parser.call(words)
    layout = trees["parents"]
    offsets = tf.cast(words["tokens"].row_splits, tf.int32)
    offsets = tf.gather(offsets, rows_of_values(layout.row_splits))
    structure = {"parents": layout, "length": tf.cast(layout.row_lengths(), tf.int32)}
    for key, end in {"starts": "first", "stops": "last"}.items():
        places = tf.gather(words[key].values, trees[end].values + offsets)
        structure[key] = layout.with_values(places)
    return {key: trees[key] for key in ("parents", "tokens", "positions")}, structure, errors
