"""Optimizers whose cost follows the rows in a batch, not the size of the vocabulary.

Keras's own square each occurrence of a repeated word apart, which is wrong, and rewrite the whole
table at every step. These add up the occurrences first and touch only those rows.
"""

import abc
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import keras
import tensorflow as tf

from keras_treenlp.compat.keras_internals import ExtensibleOptimizer
from keras_treenlp.weight_groups import group_of

Gradient: TypeAlias = tf.Tensor | tf.IndexedSlices


def unwrapped(optimizer: keras.Optimizer) -> keras.Optimizer:
    """The optimizer that was compiled with. Under `mixed_float16`, Keras puts another around it."""
    return getattr(optimizer, "inner_optimizer", optimizer)


def merge_repeated_rows(gradient: Gradient) -> Gradient:
    if not isinstance(gradient, tf.IndexedSlices) or _come_from_unique(gradient.indices):
        return gradient
    rows, places = tf.unique(gradient.indices)
    values = tf.math.unsorted_segment_sum(gradient.values, places, tf.size(rows))
    return tf.IndexedSlices(values, rows, gradient.dense_shape)


def _come_from_unique(indices: tf.Tensor) -> bool:
    if not tf.is_symbolic_tensor(indices):
        return False
    while indices.op.type in ("Reshape", "Identity"):
        indices = indices.op.inputs[0]
    return indices.op.type == "Unique" and indices.value_index == 0


def _values(gradient: Gradient) -> tf.Tensor:
    return gradient.values if isinstance(gradient, tf.IndexedSlices) else gradient


def _with_values(gradient: Gradient, values: tf.Tensor) -> Gradient:
    if isinstance(gradient, tf.IndexedSlices):
        return tf.IndexedSlices(values, gradient.indices, gradient.dense_shape)
    return values


def read_rows(variable: tf.Variable, gradient: Gradient) -> tf.Tensor:
    """The rows of `variable` that `gradient` covers."""
    if isinstance(gradient, tf.IndexedSlices):
        return tf.gather(variable, gradient.indices)
    return variable.read_value()


def write_rows(variable: tf.Variable, gradient: Gradient, values: tf.Tensor) -> None:
    if isinstance(gradient, tf.IndexedSlices):
        variable.scatter_update(tf.IndexedSlices(values, gradient.indices))
    else:
        variable.assign(values)


class RowOptimizer(ExtensibleOptimizer, abc.ABC):
    """Base of the optimizers here.

    Args:
        learning_rate: A number or a schedule.
        rate_scales: Multiplies the rate for groups of weights, as in `{"words": 0.1}`. A key is
            the name of a weight, of its group, or of a layer that holds it.
        **kwargs: As for any Keras optimizer. `clipvalue`, `clipnorm` and `global_clipnorm` stay
            sparse; `weight_decay` and `use_ema` touch every row.
    """

    def __init__(
        self, learning_rate: Any, rate_scales: Mapping[str, float] | None = None, **kwargs: Any
    ) -> None:
        if isinstance(learning_rate, int):
            learning_rate = float(learning_rate)
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.rate_scales = dict(rate_scales or {})

    def build(self, variables: Sequence[keras.Variable]) -> None:
        if self.built:
            return
        paths = [getattr(v, "path", v.name).partition(":")[0].split("/") for v in variables]
        for path, variable in zip(paths, variables, strict=True):
            if group := group_of(variable):
                path.append(group)
        names = {name for path in paths for name in path}
        if unknown := self.rate_scales.keys() - names:
            raise ValueError(
                f"`rate_scales` has {sorted(unknown)}, but the trainable weights and their layers "
                f"are named {sorted(names)}."
            )
        super().build(variables)
        # The innermost name wins.
        self._scales = [
            next((self.rate_scales[name] for name in path[::-1] if name in self.rate_scales), 1.0)
            for path in paths
        ]
        self._build_state(variables)

    def _build_state(self, variables: Sequence[keras.Variable]) -> None:
        """Makes the optimizer's own variables."""

    def rate_scale(self, variable: keras.Variable) -> float:
        return self._scales[self.index_of(variable)]

    def state_of(self, variable: keras.Variable) -> dict[str, keras.Variable]:
        """What it keeps for a weight. This and the next two tell `native.updates` its rule."""
        return {}

    def rule_settings(self) -> dict[str, float]:
        return {}

    def correction(self, step: int) -> float:
        """Multiplies the rate in a step, counted from 1."""
        return 1.0

    def update_step(self, gradient: Gradient, variable: tf.Variable, learning_rate: Any) -> None:
        index = self.index_of(variable)
        rate = tf.cast(learning_rate, variable.dtype) * self._scales[index]
        self._update(merge_repeated_rows(gradient), variable, index, rate)

    @abc.abstractmethod
    def _update(self, gradient: Gradient, variable: tf.Variable, index: int, rate: Any) -> None:
        """Takes one step, with a gradient that has no row twice."""

    def clip(self, gradients: Sequence[Gradient]) -> Sequence[Gradient]:
        if not (self.clipvalue or self.clipnorm or self.global_clipnorm):
            return gradients
        merged = [merge_repeated_rows(gradient) for gradient in gradients]
        clipped = super().clip([_values(gradient) for gradient in merged])
        return list(map(_with_values, merged, clipped))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "rate_scales": dict(self.rate_scales)}


@keras.saving.register_keras_serializable("keras_treenlp")
class SGD(RowOptimizer):
    """`w -= rate * g`. See `RowOptimizer` for the arguments."""

    def __init__(self, learning_rate: Any = 0.01, **kwargs: Any) -> None:
        super().__init__(learning_rate, **kwargs)

    def _update(self, gradient: Gradient, variable: tf.Variable, index: int, rate: Any) -> None:
        self.assign_sub(variable, _with_values(gradient, rate * _values(gradient)))


@keras.saving.register_keras_serializable("keras_treenlp")
class Adagrad(RowOptimizer):
    """`s += g²; w -= rate * g / sqrt(s)`, with `s` starting at `initial_accumulator_value`.

    See `RowOptimizer` for the other arguments.
    """

    def __init__(
        self, learning_rate: Any = 0.05, initial_accumulator_value: float = 0.1, **kwargs: Any
    ) -> None:
        if initial_accumulator_value <= 0:
            raise ValueError(
                "`initial_accumulator_value` must be above 0. "
                f"Received: initial_accumulator_value={initial_accumulator_value}"
            )
        super().__init__(learning_rate, **kwargs)
        self.initial_accumulator_value = initial_accumulator_value

    def _build_state(self, variables: Sequence[keras.Variable]) -> None:
        start = keras.initializers.Constant(self.initial_accumulator_value)
        self._sums = self.add_optimizer_variables(variables, "accumulator", start)

    def _update(self, gradient: Gradient, variable: tf.Variable, index: int, rate: Any) -> None:
        state = {"var": variable.handle, "accum": self._sums[index].handle, "lr": rate}
        if isinstance(gradient, tf.IndexedSlices):
            tf.raw_ops.ResourceSparseApplyAdagrad(
                **state, grad=gradient.values, indices=gradient.indices
            )
        else:
            tf.raw_ops.ResourceApplyAdagrad(**state, grad=gradient)

    def state_of(self, variable: keras.Variable) -> dict[str, keras.Variable]:
        return {"sums": self._sums[self.index_of(variable)]}

    def reset_accumulators(self) -> None:
        """Forgets the sums, so that steps are as large as at the start."""
        for sums in self._sums if self.built else ():
            sums.assign(keras.ops.full(sums.shape, self.initial_accumulator_value, sums.dtype))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "initial_accumulator_value": self.initial_accumulator_value}


class _DecayingOptimizer(RowOptimizer):
    """Keeps running means. A row's means make up for the steps it missed when it is next used."""

    def _build_state(self, variables: Sequence[keras.Variable]) -> None:
        self._squares = self.add_optimizer_variables(variables, "square")
        self._row_steps = [
            self.add_variable(tuple(variable.shape[:1]), dtype="int64", name=f"row_steps_{index}")
            for index, variable in enumerate(variables)
        ]

    def state_of(self, variable: keras.Variable) -> dict[str, keras.Variable]:
        index = self.index_of(variable)
        return {"squares": self._squares[index], "row_steps": self._row_steps[index]}

    def _steps_since_use(self, gradient: Gradient, index: int) -> tf.Tensor:
        """Marks the rows as used now. The result broadcasts against the gradient's values."""
        values, row_steps = _values(gradient), self._row_steps[index].value
        last = read_rows(row_steps, gradient)
        steps = tf.cast(self.iterations, tf.int64) + 1 - last
        write_rows(row_steps, gradient, last + steps)
        shape = [-1, *[1] * (values.shape.rank - 1)] if values.shape.rank else []
        return tf.reshape(tf.cast(steps, values.dtype), shape)

    @staticmethod
    def _blend(
        mean: keras.Variable, gradient: Gradient, new: tf.Tensor, decay: float, steps: tf.Tensor
    ) -> tf.Tensor:
        blended = decay**steps * read_rows(mean.value, gradient) + (1 - decay) * new
        write_rows(mean.value, gradient, blended)
        return blended


@keras.saving.register_keras_serializable("keras_treenlp")
class RMSprop(_DecayingOptimizer):
    """`s = rho * s + (1 - rho) * g²; w -= rate * g / sqrt(s + epsilon)`.

    The result is that of the dense rule. See `RowOptimizer` for the other arguments.
    """

    def __init__(
        self, learning_rate: Any = 0.001, rho: float = 0.9, epsilon: float = 1e-7, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate, **kwargs)
        self.rho = rho
        self.epsilon = epsilon

    def _update(self, gradient: Gradient, variable: tf.Variable, index: int, rate: Any) -> None:
        values, steps = _values(gradient), self._steps_since_use(gradient, index)
        square = self._blend(self._squares[index], gradient, tf.square(values), self.rho, steps)
        change = rate * values * tf.math.rsqrt(square + self.epsilon)
        self.assign_sub(variable, _with_values(gradient, change))

    def rule_settings(self) -> dict[str, float]:
        return {"rho": self.rho, "epsilon": self.epsilon}

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self.rule_settings()


@keras.saving.register_keras_serializable("keras_treenlp")
class Adam(_DecayingOptimizer):
    """Adam, with the running means of the dense rule. A row moves only in steps that use it.

    See `RowOptimizer` for the other arguments.
    """

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, **kwargs)
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon

    def _build_state(self, variables: Sequence[keras.Variable]) -> None:
        super()._build_state(variables)
        self._means = self.add_optimizer_variables(variables, "mean")

    def _update(self, gradient: Gradient, variable: tf.Variable, index: int, rate: Any) -> None:
        values, steps = _values(gradient), self._steps_since_use(gradient, index)
        mean = self._blend(self._means[index], gradient, values, self.beta_1, steps)
        square = self._blend(self._squares[index], gradient, tf.square(values), self.beta_2, steps)
        rate *= self.correction(tf.cast(self.iterations, values.dtype) + 1)
        change = rate * mean / (tf.sqrt(square) + self.epsilon)
        self.assign_sub(variable, _with_values(gradient, change))

    def state_of(self, variable: keras.Variable) -> dict[str, keras.Variable]:
        return super().state_of(variable) | {"means": self._means[self.index_of(variable)]}

    def rule_settings(self) -> dict[str, float]:
        return {"beta_1": self.beta_1, "beta_2": self.beta_2, "epsilon": self.epsilon}

    def correction(self, step: Any) -> Any:
        return (1 - self.beta_2**step) ** 0.5 / (1 - self.beta_1**step)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self.rule_settings()
