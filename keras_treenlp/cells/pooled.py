"""Wraps a cell, so that a node also reports on all the nodes and words beneath it."""

from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.cells.cell import Categories, Cell, Children, Shape, State
from keras_treenlp.ngram_forms import DAMPING

_SUMS = 3  # The last parts of a state: of the cell's outputs, of the word vectors, and of ones.


@keras.saving.register_keras_serializable("keras_treenlp")
class PooledCell(Cell):
    """Carries sums up the tree, so that no sentence of a document is lost on the way to the root.

    ```text
    output = [h; sum of h over the phrase's nodes / 2m; sum of its word vectors / sqrt(m)]
    ```

    Here `h` is the output of `cell`, and `m` is the number of leaves plus `DAMPING`. The sums
    never reach `cell`, which composes as it does alone.
    """

    is_wrapper = True

    def __init__(self, cell: Cell, **kwargs: Any) -> None:
        cell = keras.saving.deserialize_keras_object(cell) if isinstance(cell, dict) else cell
        super().__init__(**{"dtype": cell.dtype_policy, **kwargs})
        self.cell = cell
        self.arity, self.needs_categories = cell.arity, cell.needs_categories
        self.tensor_weights = cell.tensor_weights

    def build(self, input_shape: Shape) -> None:
        if not self.cell.built:
            self.cell.num_categories = self.num_categories
            self.cell.build(input_shape)
        self._word_width = input_shape[-1] or 0

    def blocks(self, width: int) -> tuple[slice, slice, slice]:
        """Where the three parts lie in an output of this width."""
        units = (width - self._word_width) // 2
        return slice(0, units), slice(units, 2 * units), slice(2 * units, width)

    def leaf(self, inputs: tf.Tensor) -> State:
        state = self.cell.leaf(inputs)
        words = tf.cast(inputs, state[0].dtype)
        return _pooled(state, state[0], words, tf.ones_like(words[:, :1]))

    def compose(
        self,
        children: Any,
        inputs: tf.Tensor | None = None,
        categories: Categories | None = None,
        training: bool = False,
    ) -> State:
        if isinstance(children, Children):
            outputs, words, leaves = map(children.sum, children.states[-_SUMS:])
            own: Any = Children(_of_cell(children.states), children.parents)
        else:
            outputs, words, leaves = map(tf.add, *(child[-_SUMS:] for child in children))
            own = tuple(map(_of_cell, children))
        state = self.cell.compose(own, inputs=inputs, categories=categories, training=training)
        return _pooled(state, outputs + state[0], words, leaves)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "cell": keras.saving.serialize_keras_object(self.cell)}


def _pooled(state: State, outputs: tf.Tensor, words: tf.Tensor, leaves: tf.Tensor) -> State:
    size = leaves + DAMPING
    output = tf.concat([state[0], outputs * (0.5 / size), words * tf.math.rsqrt(size)], axis=1)
    return output, *state[1:], outputs, words, leaves


def _of_cell(state: State) -> State:
    return state[0][:, : state[-_SUMS].shape[1]], *state[1:-_SUMS]


def unpooled(cell: Cell) -> Cell:
    return cell.cell if isinstance(cell, PooledCell) else cell
