"""Copies trained weights between layers that may differ in their words, categories or classes."""

import warnings
from collections import Counter
from collections.abc import Mapping
from typing import Any, TypeAlias

import keras
import numpy as np

from keras_treenlp.cells import ChildSumLSTMCell
from keras_treenlp.layers import TreeEmbedding
from keras_treenlp.trees.labels import are_numbers
from keras_treenlp.weight_groups import WORDS, group_of

Layers: TypeAlias = keras.Layer | list[keras.Layer]


def copy_words(old: TreeEmbedding, new: TreeEmbedding, width: int) -> None:
    """The first `width` columns of each row by its word, and of the unknown word's."""
    rows = {word: row for row, word in enumerate(old.vocabulary, 1)}
    pairs = [(rows[word], row) for row, word in enumerate(new.vocabulary, 1) if word in rows]
    sources, targets = np.array([(0, 0), *pairs]).T
    table = new.words.numpy()
    table[targets, :width] = old.words.numpy()[sources, :width]
    new.words.assign(table)


def _by_name(layers: Layers) -> Mapping[tuple[str, int], keras.Variable]:
    seen: Counter[str] = Counter()
    named = {}
    for weight in (each for layer in keras.tree.flatten(layers) for each in layer.weights):
        if group_of(weight) != WORDS:
            named[weight.name, seen[weight.name]] = weight
            seen[weight.name] += 1
    return named


def copy_weights(old: Layers | None, new: Layers | None) -> None:
    """A table of categories may have gained rows at its end."""
    if old is None or new is None:
        return
    sources = _by_name(old)
    for key, weight in _by_name(new).items():
        if key in sources:
            values, source = np.array(weight.numpy()), sources[key].numpy()
            values[tuple(map(slice, source.shape))] = source
            weight.assign(values)


def copy_lstm(old: ChildSumLSTMCell, new: keras.layers.LSTM) -> None:
    """On a chain of words they are the same, but for the order of the gates."""
    recurrent = np.hstack([old.kernel.numpy(), old.forget_kernel.numpy()])
    arrays = []
    for array in (old.input_kernel.numpy(), recurrent, old.bias.numpy()):
        o, i, u, f = np.split(array, 4, axis=-1)
        arrays.append(np.concatenate([i, f, u, o], axis=-1))
    new.set_weights(arrays)


def copy_output(old: Any, new: Any) -> None:
    """Only if no class is gone, and a scale is the same: else "1" may mean something else."""
    if not (hasattr(old, "output_layer") and hasattr(new, "output_layer")):
        return
    if old.backbone.phrase_width != new.backbone.phrase_width:  # Only one of them pools.
        if not new.recipe.head_first:
            warnings.warn(
                "The model to start from pools its phrases, and this one does not, so its output "
                "layer is not taken. To keep what it knows, set head_first = true.",
                stacklevel=2,
            )
        return
    if new.labels is None:
        if getattr(old, "score_range", None) == getattr(new, "score_range", None):
            copy_weights(old.output_layer, new.output_layer)
        return
    before, now = set(old.labels.classes), set(new.labels.classes)
    if before == now or (before < now and not are_numbers(before)):
        columns = [new.labels.classes.index(name) for name in old.labels.classes]
        arrays = new.output_layer.get_weights()
        for array, source in zip(arrays, old.output_layer.get_weights(), strict=True):
            array[..., columns] = source
        new.output_layer.set_weights(arrays)
