"""Neural networks over trees of language, for Keras."""

import sys

from keras_treenlp.errors import InputError
from keras_treenlp.io.reading import read_texts, read_trees
from keras_treenlp.io.writing import write_trees
from keras_treenlp.lazy import lazy_getattr
from keras_treenlp.trees import Text, Tree, binarize

__version__ = "0.1.0"

_LAZY = {
    "BaselineClassifier": "models.baseline",
    "MultiTask": "models.multitask",
    "Pair": "trees.examples",
    "PairClassifier": "models.pair_classifier",
    "PairScorer": "models.pair_scorer",
    "RBM": "models.rbm",
    "Recipe": "training.recipe",
    "SstTrees": "data.sst",
    "TaggedSentence": "trees.examples",
    "Tagger": "models.tagger",
    "Task": "tasks",
    "TreeClassifier": "models.classifier",
    "TreeMultiLabeler": "models.multilabel",
    "TreeParser": "models.tree_parser",
    "TreeScorer": "models.scorer",
    "TreeStream": "data.stream",
    "cells": None,
    "check_cell": "checks.contract",
    "check_gradients": "checks.gradients",
    "check_health": "checks.health",
    "check_overfit": "checks.overfit",
    "compare": "experiments.compare",
    "distil": "distillation.distil",
    "drivers": "analysis.drivers",
    "evaluate": "tasks",
    "layers": None,
    "load_model": "models.loading",
    "load_predictor": "runtime.loading",
    "parse": "text.parse_texts",
    "pretrain": "models.pretraining",
    "read_pairs": "data.pairs",
    "read_tagged": "data.tagged",
    "register_task": "tasks",
    "similar": "experiments.similar",
    "sklearn": None,
    "stack_rbms": "models.rbm",
    "suspects": "analysis.suspects",
    "to_dataset": "data.dataset",
    "toy_treebank": "data.synthetic",
    "train": "experiments.train",
    "training": None,
    "tuning": None,
}
__getattr__ = lazy_getattr(__name__, _LAZY)
__all__ = ["InputError", "Text", "Tree", "binarize", "read_texts", "read_trees", "write_trees"]
__all__ += list(_LAZY)


def __dir__() -> list[str]:
    return __all__


if sys.modules.get("keras"):
    # Registers our classes, so that `keras.models.load_model` finds them.
    __getattr__("load_model")
