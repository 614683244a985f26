"""The part of a model that turns words into a vector per node."""

from collections.abc import Mapping
from dataclasses import dataclass

import tensorflow as tf

from keras_treenlp.cells.pooled import PooledCell
from keras_treenlp.engine.forest import read_forest
from keras_treenlp.layers import TopDown, TreeEmbedding, TreeEncoder
from keras_treenlp.layers.baseline import Baseline
from keras_treenlp.layers.baseline_sums import word_means
from keras_treenlp.layers.encoding import encode_nodes
from keras_treenlp.weight_groups import TENSOR, put_in_group


@dataclass(frozen=True)
class Backbone:
    """An embedding with an encoder, a baseline, or neither. `top_down` may follow an encoder.

    It is no layer: a saved file keys weights by attribute path, so the model holds the layers.
    """

    embedding: TreeEmbedding
    encoder: TreeEncoder | None = None
    baseline: Baseline | None = None
    spelling: TreeEmbedding | None = None
    top_down: TopDown | None = None

    def build(self) -> int:
        """Makes the weights that are missing, and gives the width of a node's vector."""
        width = self.embedding.embedding_dim
        if self.encoder is not None:
            if not self.encoder.built:
                self.encoder.build({"vectors": (None, None, width)})
            cell = self.encoder.cell
            put_in_group(TENSOR, *(w for w in cell.weights if w.name in cell.tensor_weights))
            if self.top_down is not None and not self.top_down.built:
                self.top_down.build((None, None, self.phrase_width or self.encoder.units))
            return self.encoder.units
        if self.baseline is not None:
            if not self.baseline.built:
                self.baseline.build((None, width))
            return self.baseline.width
        return width

    @property
    def phrase_width(self) -> int | None:
        """How many of a node's features are its phrase vector, if pooling has added others."""
        if self.encoder is None or not isinstance(self.encoder.cell, PooledCell):
            return None
        return self.encoder.cell.blocks(self.encoder.units)[0].stop

    def node_vectors(self, trees: Mapping[str, tf.RaggedTensor], training: bool) -> tf.Tensor:
        """Gives (nodes, width) for the nodes of a batch laid end to end.

        Without an encoder or a baseline, a node's vector is the mean of its words'.
        """
        if self.encoder is not None:
            nodes = encode_nodes(self.embedding, self.encoder, trees, training)
            if self.top_down is None:
                return nodes
            own = self.phrase_width or self.encoder.units  # Pooled sums stay as they are.
            spread = self.top_down.spread(read_forest(trees, "tokens"), nodes[:, :own], training)
            return tf.concat([spread, nodes[:, own:]], axis=1)
        forest = read_forest(trees, "tokens")
        words, rows = self.embedding.distinct_words(trees["tokens"].flat_values, training)
        encode = word_means if self.baseline is None else self.baseline.encode
        return encode(forest, words, rows)
