"""Makes whichever classifier a recipe names."""

from collections.abc import Sequence
from typing import Any

from keras_treenlp.models.baseline import BaselineClassifier
from keras_treenlp.models.classifier import TreeClassifier
from keras_treenlp.models.named_layers import BASELINES
from keras_treenlp.models.node_model import NodeModel
from keras_treenlp.models.transfer import Vectors
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.trees import Tree


def make_classifier(
    trees: Sequence[Tree], recipe: Recipe, vectors: Vectors = None, **options: Any
) -> NodeModel:
    """`options` go to `from_trees`."""
    source, name = options.get("init"), recipe.model
    if isinstance(source, NodeModel) and "model" not in recipe.given():
        name = source.recipe.model
    if name in BASELINES:
        return BaselineClassifier.from_trees(trees, recipe=recipe, vectors=vectors, **options)
    return TreeClassifier.from_trees(trees, recipe=recipe, vectors=vectors, **options)
