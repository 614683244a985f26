"""Layers over ragged batches of trees."""

from keras_treenlp.layers.embedding import TreeEmbedding
from keras_treenlp.layers.encoder import TreeEncoder
from keras_treenlp.layers.per_node import PerNode
from keras_treenlp.layers.top_down import TopDown

__all__ = ["PerNode", "TopDown", "TreeEmbedding", "TreeEncoder"]
