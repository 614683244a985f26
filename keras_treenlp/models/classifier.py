"""A tree network with a class on every node."""

import keras

from keras_treenlp.models.tree_model import TreeModel


@keras.saving.register_keras_serializable("keras_treenlp")
class TreeClassifier(TreeModel):
    """Embeds words, composes them along the tree, and classifies every node.

    Make one with `from_trees` or `from_texts`. The vocabulary, the classes and the recipe are
    saved with it.
    """

    predictor_kind = "nodes"
