"""Trees and their transforms. Nothing here imports TensorFlow."""

from keras_treenlp.trees.texts import Text
from keras_treenlp.trees.transforms import binarize
from keras_treenlp.trees.tree import Tree

__all__ = ["Text", "Tree", "binarize"]
