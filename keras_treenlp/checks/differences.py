"""Compares the gradients of a loss with central differences."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.checks.result import Finding
from keras_treenlp.compat.keras_internals import layers_of, own_trainable_weights
from keras_treenlp.weight_groups import WORDS, group_of

EPSILON = 1e-4
TOLERANCE = 1e-5
NO_EFFECT = "does not move the loss"
_SMALLER_STEPS = (EPSILON / 10, EPSILON / 100, EPSILON / 1000)
_ROUNDING = 20 * np.finfo(np.float64).eps  # of a loss, relative to its size
_LARGEST, _IN_USE, _ANYWHERE = 2, 4, 2  # how many entries of a weight are tried

_WRONG = (
    "The backward pass is not the derivative of the forward pass. Look for a `tf.custom_gradient`, "
    "a `tf.stop_gradient`, or a cast to float32. An error spreads to all weights below it, so "
    "start at the failed weight that is nearest the output."
)
_RANDOM = (
    "Draw random numbers with `keras.random` and a `keras.random.SeedGenerator` that the layer "
    "holds, or use `keras.layers.Dropout`."
)

Probe = Callable[[float], None]
"""Moves a variable so far from its value, along one direction."""


def named_weights(layer: keras.Layer) -> dict[str, keras.Variable]:
    """The trainable weights as `layer/weight`. A repeated name gets a number."""
    owners = {id(w): part.name for part in layers_of(layer) for w in own_trainable_weights(part)}
    seen: Counter[str] = Counter()
    named = {}
    for weight in layer.trainable_weights:
        if 0 in weight.shape:
            continue
        name = f"{owners[id(weight)]}/{weight.name}"
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name} ({seen[name]})"] = weight
    return named


def jitter(layer: keras.Layer, generator: np.random.Generator) -> None:
    """Moves the weights off their first values, at which most wrong derivatives look right.

    Near zero, tanh is linear, products vanish, and ReLU and L1 have their kink.
    """
    for weight in layer.trainable_weights:
        shape = tuple(weight.shape)
        scale = 0.1 if len(shape) < 2 else 0.3 * math.sqrt(shape[-1] / max(math.prod(shape), 1))
        scale = 0.3 if group_of(weight) == WORDS else scale
        values = weight.numpy() + generator.normal(0, scale, shape)
        weight.assign(np.where(np.abs(values) < 2 * EPSILON, 2 * EPSILON, values))


class Objective:
    """A loss and its gradients, traced as in training, and with the same dropout at every call.

    Args:
        loss: Computes a float64 number.
        layer: Holds the random seeds that `loss` uses.
        variables: What to differentiate by.
    """

    def __init__(
        self,
        loss: Callable[[], tf.Tensor],
        layer: keras.Layer,
        variables: Mapping[str, tf.Variable],
    ) -> None:
        def loss_and_gradients() -> tuple[tf.Tensor, list[Any]]:
            with tf.GradientTape() as tape:
                value = loss()
            return value, tape.gradient(value, list(variables.values()))

        self.variables = variables
        self._function = tf.function(loss_and_gradients, autograph=False).get_concrete_function()
        weights = set(map(id, layer.weights))
        self._seeds = [(seed, seed.numpy()) for seed in layer.variables if id(seed) not in weights]

    @property
    def differentiates_a_loop(self) -> bool:
        """Whether TensorFlow derived the backward pass of a loop, which the fast path avoids."""
        loops = [op for op in self._function.graph.get_operations() if op.type.endswith("While")]
        return any("_grad_" in loop.get_attr("body").name for loop in loops)

    def _evaluate(self) -> tuple[float, list[Any]]:
        for seed, state in self._seeds:
            seed.assign(state)
        value, gradients = self._function()
        return float(value), gradients

    def compare(self, generator: np.random.Generator) -> list[Finding]:
        """One finding per variable, whose value is the relative error."""
        value, gradients = self._evaluate()
        if not math.isfinite(value):
            advice = "Look for a log, root or division in the equation, or weights that diverged."
            return [Finding("loss", False, f"is {value}", value, advice)]
        rounding = _ROUNDING * max(abs(value), 10)
        if abs(self._evaluate()[0] - value) > rounding:
            return [Finding("loss", False, "changes from call to call", advice=_RANDOM)]
        findings = [
            self._compare_one(name, variable, gradient, rounding, generator)
            for (name, variable), gradient in zip(self.variables.items(), gradients, strict=True)
        ]
        if all(finding.passed is None for finding in findings):
            advice = "Nothing could be compared. Check that the output uses trainable weights."
            findings.append(Finding("loss", False, "depends on no weight", advice=advice))
        return findings

    def _compare_one(
        self,
        name: str,
        variable: tf.Variable,
        gradient: Any,
        rounding: float,
        generator: np.random.Generator,
    ) -> Finding:
        dense = np.zeros(variable.shape) if gradient is None else tf.convert_to_tensor(gradient)
        dense = np.asarray(dense)
        if not np.isfinite(dense).all():
            advice = "Look for a root, norm or power of 0, also in a branch that `tf.where` drops."
            return Finding(name, False, "has a gradient that is not finite", math.nan, advice)
        probes = list(_probes(variable, dense, generator))
        slopes = [self._slope(probe, EPSILON) for probe, _ in probes]
        size = float(np.abs([0, *slopes, *(claimed for _, claimed in probes)]).max())
        if size <= 10 * rounding / EPSILON:
            return Finding(name, None, NO_EFFECT)

        def error_of(slope: float, claimed: float, step: float) -> float:
            # A difference within the rounding of the loss is no evidence, however small `size` is.
            return abs(slope - claimed) / max(size, rounding / step / TOLERANCE)

        def settled_error(probe: Probe, claimed: float, slope: float) -> float:
            """A step across a kink or a sharp bend misleads, and then a smaller one disagrees."""
            error = error_of(slope, claimed, EPSILON)
            for step in _SMALLER_STEPS:
                if error <= TOLERANCE or not math.isfinite(error):
                    break
                finer = self._slope(probe, step)
                if abs(finer - slope) > rounding / step:
                    slope, error = finer, error_of(finer, claimed, step)
            return error

        errors = [settled_error(*pair, slope) for pair, slope in zip(probes, slopes, strict=True)]
        error = float(np.max(errors))
        return Finding(name, error <= TOLERANCE, f"relative error {error:.1e}", error, _WRONG)

    def _slope(self, probe: Probe, step: float) -> float:
        probe(step)
        above = self._evaluate()[0]
        probe(-step)
        below = self._evaluate()[0]
        probe(0.0)
        return (above - below) / (2 * step)


def _probes(
    variable: tf.Variable, gradient: np.ndarray, generator: np.random.Generator
) -> Iterator[tuple[Probe, float]]:
    """Some single entries and one random direction, each with the slope that `gradient` claims.

    The direction moves every entry, so it finds an error in those that are not tried singly.
    """
    start = variable.numpy()
    direction = generator.choice([-1.0, 1.0], start.shape) / math.sqrt(start.size)
    yield lambda step: variable.assign(start + step * direction), np.sum(gradient * direction)
    if start.size == 1:
        return

    def single(index: tuple[Any, ...]) -> Probe:
        return lambda step: variable.scatter_nd_update([index], [start[index] + step])

    flat = gradient.ravel()
    in_use = np.flatnonzero(flat)
    entries = {
        *in_use[np.argsort(-np.abs(flat[in_use]))[:_LARGEST]],
        *generator.choice(in_use, min(_IN_USE, in_use.size), replace=False),
        *generator.choice(flat.size, _ANYWHERE, replace=False),
    }
    for entry in sorted(entries):
        yield single(np.unravel_index(entry, start.shape)), flat[entry]


def layer_objective(
    layer: keras.Layer, inputs: Any, training: bool, generator: np.random.Generator
) -> Objective:
    """A random weighted sum of a built layer's outputs and penalties, by weights and inputs."""
    variables = {name: weight.value for name, weight in named_weights(layer).items()}
    sources = {}
    for path, tensor in keras.tree.flatten_with_path(inputs):
        if tensor.dtype.is_floating and tf.size(_flat(tensor)):
            name = "/".join(["input", *map(str, path)])
            variables[name] = sources[id(tensor)] = tf.Variable(_flat(tensor))
    seed = int(generator.integers(2**31))

    def read(tensor: Any) -> Any:
        if id(tensor) not in sources:
            return tensor
        values = sources[id(tensor)].read_value()
        return tensor.with_flat_values(values) if isinstance(tensor, tf.RaggedTensor) else values

    def loss() -> tf.Tensor:
        outputs = layer(tf.nest.map_structure(read, inputs), training=training)
        total = tf.zeros([], tf.float64)
        for index, output in enumerate(map(_flat, tf.nest.flatten(outputs))):
            if output.dtype.is_floating:
                mix = tf.random.stateless_normal(tf.shape(output), [seed, index], dtype=tf.float64)
                total += tf.reduce_sum(mix * tf.cast(output, tf.float64))
        return sum(layer.losses, total)

    return Objective(loss, layer, variables)


def _flat(tensor: Any) -> tf.Tensor:
    return tensor.flat_values if isinstance(tensor, tf.RaggedTensor) else tensor
