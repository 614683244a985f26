"""Small data to check on."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import tensorflow as tf

from keras_treenlp.errors import InputError
from keras_treenlp.models.base import TaskModel
from keras_treenlp.trees import Tree

# Parents in pre-order: a lone word, and trees that lean left, lean right and are balanced.
_BINARY = ([-1, 0, 1, 2, 2, 1, 0], [-1], [-1, 0, 0, 2, 2, 4, 4, 6, 6], [-1, 0, 1, 1, 0, 4, 4])
_OTHERS = ([-1, 0, 1, 2], [-1, 0, 0, 2, 2, 2, 0, 0])


def sample_examples(model: TaskModel, data: Iterable[Any], count: int, seed: int) -> list[Any]:
    """Draws examples that the model can learn from, taking the labels in turn."""
    if not isinstance(model, TaskModel):
        raise InputError(
            "This check takes one of our models, such as a `tn.TreeClassifier`. "
            f"Received: {type(model).__name__}"
        )
    if model.learns_trees:
        raise InputError(
            "The checks need trees that stay as they are, and this model learns its own. "
            'Check the same model with parser="balanced".'
        )
    if isinstance(data, str | tf.data.Dataset) or not isinstance(data, Iterable):
        raise InputError(f"Pass a list of labelled examples. Received: {type(data).__name__}")
    examples = list(data)
    if not examples or count < 1:
        raise InputError("There are no examples to check on.")
    usable = model.usable_examples(examples)
    random.Random(seed).shuffle(usable)
    by_label = defaultdict(list)
    for index in usable:
        by_label[getattr(examples[index], "label", None)].append(index)
    in_turn = (i for i in chain(*zip_longest(*by_label.values())) if i is not None)
    return [examples[index] for index, _ in zip(in_turn, range(count), strict=False)]


def varied_trees(
    words: Sequence[str], labels: Sequence[str], categories: Sequence[str], binary: bool
) -> list[Tree]:
    """A few trees of unlike shapes. Unless `binary`, some inner nodes carry a word."""
    generator = random.Random(0)

    def draw(choices: Sequence[str]) -> str | None:
        return generator.choice(choices) if choices else None

    def fill(parents: list[int]) -> Tree:
        nodes = range(len(parents))
        has_word = [node not in parents or (not binary and node % 2 == 0) for node in nodes]
        return Tree.from_parents(
            parents,
            tokens=[draw(words) if has_word[node] else None for node in nodes],
            labels=[draw(labels) for _ in nodes],
            categories=[draw(categories) for _ in nodes],
        )

    return [fill(parents) for parents in (_BINARY if binary else _BINARY + _OTHERS)]


def encoder_inputs(
    trees: Sequence[Tree], width: int, num_categories: int, generator: np.random.Generator
) -> dict[str, tf.RaggedTensor]:
    """The input of a `TreeEncoder` for these shapes, with random float64 vectors and categories."""
    nodes = [node for tree in trees for node in tree.nodes()]
    columns = {
        "parents": np.concatenate([tree.parents() for tree in trees]).astype(np.int32),
        "vectors": generator.normal(0, 0.5, (len(nodes), width)),
        "has_token": np.array([node.token is not None for node in nodes]),
    }
    if num_categories:
        columns["categories"] = generator.integers(0, num_categories, len(nodes), np.int32)
    sizes = [len(tree.nodes()) for tree in trees]
    return {key: tf.RaggedTensor.from_row_lengths(flat, sizes) for key, flat in columns.items()}
