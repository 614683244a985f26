"""Trees, their file formats and their transforms. Nothing here imports TensorFlow."""

from keras_treenlp.trees.reading import iter_trees, read_texts, read_trees
from keras_treenlp.trees.splits import available_splits
from keras_treenlp.trees.texts import Text
from keras_treenlp.trees.transforms import binarize
from keras_treenlp.trees.tree import Tree
from keras_treenlp.trees.writing import write_trees

__all__ = [
    "Text",
    "Tree",
    "available_splits",
    "binarize",
    "iter_trees",
    "read_texts",
    "read_trees",
    "write_trees",
]
