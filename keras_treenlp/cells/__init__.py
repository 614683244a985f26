"""Cells: each is the equation of one node."""

from keras_treenlp.cells.cell import Categories, Cell, Children
from keras_treenlp.cells.child_sum_lstm import ChildSumLSTMCell
from keras_treenlp.cells.mv_rnn import MVRNNCell
from keras_treenlp.cells.rnn import TreeRNNCell
from keras_treenlp.cells.rntn import RNTNCell
from keras_treenlp.cells.su_rnn import SURNNCell
from keras_treenlp.cells.tree_lstm import TreeLSTMCell

__all__ = [
    "Categories",
    "Cell",
    "ChildSumLSTMCell",
    "Children",
    "MVRNNCell",
    "RNTNCell",
    "SURNNCell",
    "TreeLSTMCell",
    "TreeRNNCell",
]
