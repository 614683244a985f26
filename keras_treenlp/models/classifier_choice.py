"""Makes whichever classifier a recipe names."""

from collections.abc import Sequence
from typing import Any

from keras_treenlp.models.baseline import BaselineClassifier
from keras_treenlp.models.baseline_names import BASELINES
from keras_treenlp.models.classifier import TreeClassifier
from keras_treenlp.models.node_model import NodeModel
from keras_treenlp.models.transfer import Vectors
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.trees import Tree


def make_classifier(
    trees: Sequence[Tree], recipe: Recipe, vectors: Vectors = None, **options: Any
) -> NodeModel:
    """`options` go to `from_trees`."""
    source = getattr(options.get("init"), "recipe", None)
    follows_source = source and source.task == "classify" and "model" not in recipe.given()
    if (source.model if source and follows_source else recipe.model) in BASELINES:
        return BaselineClassifier.from_trees(trees, recipe=recipe, vectors=vectors, **options)
    return TreeClassifier.from_trees(trees, recipe=recipe, vectors=vectors, **options)
