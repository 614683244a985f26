"""Small cells, most with one planted fault."""

import keras
import numpy as np
import tensorflow as tf

import keras_treenlp as tn


class Sound(tn.cells.Cell, name="checks_sound"):
    def __init_subclass__(cls, **kwargs):
        super().__init_subclass__(name=f"checks_{cls.__name__.lower()}", **kwargs)

    def build(self, input_shape):
        self.leaf_kernel = self.add_weight((input_shape[-1], self.units), name="leaf_kernel")
        self.kernel = self.add_weight((2 * self.units, self.units), name="kernel")

    def leaf(self, inputs):
        return (tf.tanh(inputs @ self.leaf_kernel),)

    def compose(self, children, **_):
        (left,), (right,) = children
        return (self.squash(tf.concat([left, right], axis=1) @ self.kernel),)

    def squash(self, total):
        return tf.tanh(total)


class WrongSlope(Sound):
    """Right near zero, where a new model's units are."""

    def squash(self, total):
        @tf.custom_gradient
        def tanh(x):
            y = tf.tanh(x)
            return y, lambda upstream: upstream * (1 - y**4)

        return tanh(total)


class CutOffWords(Sound):
    def leaf(self, inputs):
        return super().leaf(tf.stop_gradient(inputs))


class UnseededNoise(Sound):
    def squash(self, total):
        return tf.nn.dropout(tf.tanh(total), 0.5)


class IgnoresRight(Sound):
    def compose(self, children, **_):
        return super().compose((children[0], children[0]))


class CountsRows(Sound):
    def squash(self, total):
        return tf.tanh(total + tf.ones([total.shape[0], self.units], total.dtype))


class BareTensor(Sound):
    def compose(self, children, **_):
        return super().compose(children)[0]


class ForgetsSetting(Sound):
    def __init__(self, units, gain=1.0, **kwargs):
        super().__init__(units, **kwargs)
        self.gain = gain

    def get_config(self):
        return super().get_config()


class ManyFaults(WrongSlope):
    """Also mixes rows, has a spare weight, and holds a random constant."""

    def build(self, input_shape):
        super().build(input_shape)
        self.spare = self.add_weight((2,), name="spare")
        self.offset = np.random.default_rng().normal(size=self.units)

    def squash(self, total):
        return super().squash(total + self.offset - tf.reduce_sum(total, axis=0) / 10)


class Elaborate(tn.cells.Cell, name="checks_elaborate"):
    """Sound: any arity, a matrix state, categories, inner layers, dropout and control flow."""

    arity = None
    needs_categories = True

    def __init__(self, units, **kwargs):
        super().__init__(units, **kwargs)
        self.words = keras.layers.Dense(units, "relu")
        self.dropout = keras.layers.Dropout(0.3)

    def build(self, input_shape):
        self.words.build(input_shape)
        self.roles = self.add_weight((self.num_categories, self.units), name="roles")

    def leaf(self, inputs):
        vector = self.words(inputs)
        return vector, vector[:, :, None] * vector[:, None, :]

    def compose(self, children, inputs=None, categories=None, training=False):
        vectors, matrices = children.states
        roles = tf.gather(tf.convert_to_tensor(self.roles), categories.children)
        total = children.sum(tf.linalg.matvec(matrices, vectors + roles)) + self.words(inputs)
        vector = tf.tanh(tf.cond(tf.size(total) > 0, lambda: total / 2, lambda: total))
        return self.dropout(vector, training=training), children.sum(matrices) / 2
