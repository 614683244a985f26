"""Sets a bare cell up as a model would, to try it on made-up trees."""

import tensorflow as tf

from keras_treenlp.cells import Cell
from keras_treenlp.checks.copies import clone
from keras_treenlp.checks.samples import varied_trees
from keras_treenlp.layers import TreeEncoder
from keras_treenlp.trees import Tree

_CATEGORIES = ("X", "Y")
_REPEATS = 100  # so that a cell that counts in `adapt` finds nothing rare


def trial_trees(cell: Cell) -> list[Tree]:
    return varied_trees("abcde", "012", _CATEGORIES, binary=cell.arity == 2)


def trial_encoder(cell: Cell, word_width: int) -> tuple[TreeEncoder, int]:
    """An unbuilt encoder around a new copy of `cell`, and the width of its input."""
    copy = clone(cell, built=False)
    copy.adapt(trial_trees(cell) * _REPEATS, _CATEGORIES)
    copy.num_categories = len(_CATEGORIES) + 1
    return TreeEncoder(copy, copy.num_categories), word_width + copy.reserve_word_columns()


def word_width(cell: Cell) -> int:
    """A width of word vector that the cell takes: unlike `units` if it can be, to show mix-ups."""
    if not cell.units:
        return 5
    encoder, width = trial_encoder(cell, cell.units + 1)
    try:
        encoder.cell.build((None, width))
        output = encoder.cell.leaf(tf.zeros([1, width], encoder.compute_dtype))[0]
    except (ValueError, tf.errors.InvalidArgumentError):
        return cell.units
    return cell.units + 1 if output.shape[-1] == cell.units else cell.units
