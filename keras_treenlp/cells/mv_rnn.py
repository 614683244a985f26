"""The Matrix-Vector RNN of Socher et al. (2012)."""

from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.cells.cell import Categories, Shape, State
from keras_treenlp.cells.parts import affine, with_category_bias
from keras_treenlp.cells.plain import PlainCell


def row_products(vectors: tf.Tensor, matrices: tf.Tensor) -> tf.Tensor:
    """`vectors[n] @ matrices[n]` for every node `n`."""
    _, height, width = matrices.shape
    # With its gradient, this is faster than a broadcast product and a sum.
    return tf.reshape(tf.matmul(tf.reshape(vectors, (-1, 1, height)), matrices), (-1, width))


class MVRNNCell(PlainCell, name="mv_rnn"):
    """Each word and phrase is a vector, and a matrix that acts on its sibling's vector.

    ```text
    p = f([a @ B, b @ A] @ kernel + bias)       (the children are (a, A) and (b, B))
    P = [A, B] @ tensor
    ```

    Vectors are rows here, so the matrices are the transposes of the paper's. The paper's `W_M`
    is `tensor`, and a recipe's `tensor_rate_scale` and `tensor_l2` apply to it.

    A word's matrix is `I + D`, or with a rank `I + diag(d) + (shared_factor + U).T @ V`. The
    word supplies `D`, or `d`, `U` and `V`. Zeros give the identity, and `shared_factor` starts
    at random so that the factors get a gradient there.

    Args:
        units: Width of a phrase vector.
        rank: Rows of `U` and of `V`. 0 gives each word a full matrix.
        matrix_scale: Multiplies what the word supplies. Below 1, matrices learn more slowly
            than vectors.
        matrix_in_input: Whether the last `matrix_width` columns of a leaf's input are the
            word's part of its matrix. Otherwise that is a learnt projection of the word's vector.
            A model sets this, and widens its embedding.
        **kwargs: See `PlainCell`.
    """

    widens_words = True

    def __init__(
        self,
        units: int,
        rank: int = 0,
        matrix_scale: float = 1.0,
        matrix_in_input: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, **kwargs)
        if not 0 <= rank <= units:
            raise ValueError(f"`rank` must be from 0 to units={units}. Received: rank={rank}")
        self.rank = rank
        self.matrix_scale = matrix_scale
        self.matrix_in_input = matrix_in_input

    @property
    def matrix_width(self) -> int:
        """How many numbers a word has for its matrix."""
        return self.units * (1 + 2 * self.rank if self.rank else self.units)

    def reserve_word_columns(self) -> int:
        if not self.built:
            self.matrix_in_input = True
        return self.matrix_width if self.matrix_in_input else 0

    def build(self, input_shape: Shape) -> None:
        width = input_shape[-1] or 0
        self.vector_width = width - self.matrix_width if self.matrix_in_input else width
        if self.vector_width < 1:
            raise ValueError(
                f"With `matrix_in_input`, a leaf needs a vector and then {self.matrix_width} "
                f"columns for its matrix. Received: {width} columns in all"
            )
        super().build((None, self.vector_width))
        self.tensor = self.add_weight(
            name="tensor", shape=(2 * self.units, self.units), initializer=self._near_mean
        )
        if not self.matrix_in_input:
            self.matrix_projection = self.add_weight(
                name="matrix_projection",
                shape=(width, self.matrix_width),
                initializer=keras.initializers.RandomNormal(
                    stddev=0.1 / (width * self.units) ** 0.5
                ),
            )
        if self.rank:
            self.shared_factor = self.add_weight(
                name="shared_factor",
                shape=(self.rank, self.units),
                initializer=keras.initializers.RandomNormal(stddev=self.units**-0.5),
            )

    def _near_mean(self, shape: Shape, dtype: Any = None) -> tf.Tensor:
        # Whatever `initializer` is: nothing squashes a matrix, so it must start near the identity.
        noise = self.init_scale * keras.initializers.GlorotUniform()(shape, dtype)
        return tf.tile(tf.eye(self.units, dtype=dtype), [2, 1]) / 2 + noise / 10

    def leaf(self, inputs: tf.Tensor) -> State:
        if self.matrix_in_input:
            vectors, own = tf.split(inputs, [self.vector_width, self.matrix_width], axis=1)
        else:
            vectors, own = inputs, tf.matmul(inputs, self.matrix_projection)
        return (*super().leaf(vectors), self._word_matrices(self.matrix_scale * own))

    def _word_matrices(self, own: tf.Tensor) -> tf.Tensor:
        identity = tf.eye(self.units, dtype=own.dtype)
        rows = tf.reshape(own, (-1, self.matrix_width // self.units, self.units))
        if not self.rank:
            return identity + rows
        diagonal, first, second = tf.split(rows, [1, self.rank, self.rank], axis=1)
        product = tf.matmul(first + self.shared_factor, second, transpose_a=True)
        return identity * (1 + diagonal) + product

    def compose(
        self,
        children: tuple[State, State],
        inputs: tf.Tensor | None = None,
        categories: Categories | None = None,
        training: bool = False,
    ) -> State:
        (left, left_matrix), (right, right_matrix) = children
        both = tf.concat([row_products(left, right_matrix), row_products(right, left_matrix)], 1)
        total = affine(both, self.kernel, self.bias)
        vector = self.activation(with_category_bias(total, self.category_bias, categories))
        # The rows of all nodes' matrices take one plain product.
        rows = tf.reshape(tf.concat([left_matrix, right_matrix], axis=2), (-1, 2 * self.units))
        return vector, tf.reshape(tf.matmul(rows, self.tensor), (-1, self.units, self.units))

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "rank": self.rank,
            "matrix_scale": self.matrix_scale,
            "matrix_in_input": self.matrix_in_input,
        }
