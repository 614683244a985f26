"""Layers over ragged batches of trees."""

from keras_treenlp.layers.embedding import TreeEmbedding
from keras_treenlp.layers.encoder import TreeEncoder
from keras_treenlp.layers.per_node import PerNode
from keras_treenlp.layers.tokenizer import Tokenizer

__all__ = ["PerNode", "Tokenizer", "TreeEmbedding", "TreeEncoder"]
