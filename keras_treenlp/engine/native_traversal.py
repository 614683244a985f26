"""The native traversal as one op of a TensorFlow graph.

The gradient walks the trees forward again. That costs a third more, but keeps nothing between
the two calls, so the graph may be run, repeated or dropped in any way.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import tensorflow as tf

from keras_treenlp.engine import forest as graph
from keras_treenlp.engine.step import owned_by_graph
from keras_treenlp.errors import InputError
from keras_treenlp.native import heads, ports
from keras_treenlp.native.forest import Forest
from keras_treenlp.native.gradients import with_gradients
from keras_treenlp.native.program import LEAF, Program
from keras_treenlp.native.walker import Walkers, Words


def walk_natively(
    program: Program,
    is_binary: bool,
    weights: Mapping[str, tf.Tensor],
    forest: graph.Forest,
    words: tf.Tensor,
    rows: tf.Tensor,
    categories: tf.Tensor,
    seed: tf.Tensor,
) -> tf.Tensor:
    """Gives (nodes, units). A node with a word has the vector `words[rows[node]]`."""
    calls = _Calls(program, is_binary, list(weights))
    trees = [
        forest.parents,
        tf.where(forest.has_token, rows, -1),
        forest.positions,
        categories,
        seed,
    ]
    units = program.results()[ports.state(LEAF, 0)].size

    @tf.custom_gradient
    def run(*sources: tf.Tensor) -> tuple[tf.Tensor, Callable[..., list[tf.Tensor]]]:
        def backward(gradient: tf.Tensor) -> list[tf.Tensor | None]:
            arguments = [tf.convert_to_tensor(gradient), *trees, *sources]
            found = tf.numpy_function(calls.backward, arguments, [tf.float32] * len(sources), False)
            return list(map(tf.ensure_shape, found, [source.shape for source in sources]))

        outputs = tf.numpy_function(calls.forward, [*trees, *sources], tf.float32, False)
        return tf.ensure_shape(outputs, [None, units]), owned_by_graph(backward)

    return run(words, *weights.values())


class _Calls:
    """Holds no layer, since TensorFlow keeps what a graph calls for as long as it likes."""

    def __init__(self, program: Program, is_binary: bool, names: Sequence[str]) -> None:
        self._is_binary, self._names = is_binary, names
        self._forward = Walkers(heads.with_vectors(program), is_binary)
        backward = with_gradients(heads.with_given_gradients(program), names, of_words=True)
        self._backward = Walkers(backward, is_binary)

    def _forest(
        self, arrays: Sequence[np.ndarray], gradient: np.ndarray | None = None
    ) -> tuple[Forest, np.ndarray]:
        """Also gives the order in which it has the nodes, which is tree by tree."""
        parents, ids, positions, categories = arrays
        roots = _roots(parents)
        order = roots.argsort(kind="stable")
        splits = np.append(np.flatnonzero(np.diff(roots[order], prepend=-1)), len(order))
        within = np.empty_like(order)
        within[order] = np.arange(len(order)) - splits[:-1].repeat(np.diff(splits))
        forest = Forest(
            splits,
            np.where(parents < 0, -1, within[parents])[order],
            ids[order],
            self._is_binary,
            positions=positions[order],
            categories=categories[order],
            columns=None if gradient is None else {heads.GRADIENTS: gradient[order]},
        )
        return forest, order

    def forward(self, *arrays: np.ndarray) -> np.ndarray:
        forest, order = self._forest(arrays[:4])
        seed, words, *weights = arrays[4:]
        with self._forward.lend() as walker:
            walker.use_weights(dict(zip(self._names, weights, strict=True)), Words(words))
            found = walker.use_forest(forest)
            walker.run(np.arange(len(forest)), int(seed))
        outputs = np.empty_like(found)
        outputs[order] = found
        return outputs

    def backward(self, gradient: np.ndarray, *arrays: np.ndarray) -> list[np.ndarray]:
        forest, _ = self._forest(arrays[:4], gradient)
        seed, words, *weights = arrays[4:]
        named = dict(zip(self._names, weights, strict=True))
        with self._backward.lend() as walker:
            walker.use_weights(named, Words(words))
            walker.use_forest(forest)
            walker.run(np.arange(len(forest)), int(seed))
            ids, by_id = walker.word_gradients()
            found = [np.zeros_like(words)]
            found[0][ids[ids < len(words)]] = by_id[ids < len(words)]
            for name, weight in named.items():
                own = walker.gradient(name)
                found.append(np.zeros_like(weight) if own is None else own.copy())
        return found


def _roots(parents: np.ndarray) -> np.ndarray:
    if (parents >= len(parents)).any():
        raise InputError("A parent is out of range: count within the tree, from 0.")
    reached = np.where(parents < 0, np.arange(len(parents)), parents)
    for _ in range(len(parents).bit_length()):
        reached = reached[reached]
    if (parents[reached] >= 0).any():
        raise InputError("The parents of a tree form a cycle.")
    return reached
