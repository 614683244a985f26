"""Derives a fast backward pass from the forward equation of one level.

TensorFlow's gradient of a loop adds a whole weight gradient at every level. Here one level and
its gradient are traced once, and the ops of that graph are then copied to where they cost least:

- work on weights alone, such as a reshape, goes before the forward loop;
- the backward loop reads saved values and finds only the gradients of the children, with
  matrices that were transposed before it;
- a weight gradient that sums over rows goes after the loop, as one product over all levels.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.engine.executors import calls_function, without_onednn
from keras_treenlp.engine.stand_ins import StandIns
from keras_treenlp.engine.static_gradients import static_gradients

Values = dict[str, tf.Tensor]
"""The tensors that stand for those of the traced graph, by their names there."""

_SEGMENT_OPS = {
    "SegmentSum": tf.math.unsorted_segment_sum,
    "SegmentMean": tf.math.unsorted_segment_mean,
    "SegmentMax": tf.math.unsorted_segment_max,
    "SegmentMin": tf.math.unsorted_segment_min,
}


class TracedStep:
    """One level's graph, with lists of its tensors by the part they play.

    Args:
        step: Maps a list of tensors to a list of float tensors.
        specs: The specs of the arguments of `step`. Float ones get gradients.
        layer: Owns the variables that `step` uses.

    Attributes:
        is_supported: False if the ops cannot be copied: they hold control flow or complex
            numbers, give results that are not floats, write to weights, or use variables that
            `layer` does not own. The other attributes are then incomplete.
        weights, arguments, results: Placeholders and outputs of the forward pass.
        effects: Ops that each level must run, such as moving a random seed on.
        constants: Tensors that depend on the weights alone.
        saved: Tensors of the forward pass that the backward pass reads.
        result_gradients: Placeholders for the gradients that flow in.
        argument_gradients: One for each float argument.
        entering: The constants that the results depend on.
        level_gradients: One level's share of the gradient of each.
        summed: Parts of those to add up level by level.
        stacked: Tensors to concatenate over all levels, for the other parts.
        weight_gradients: One for each weight, or None; computed from `summed` and `stacked`.
    """

    def __init__(
        self,
        step: Callable[[list[tf.Tensor]], Sequence[tf.Tensor]],
        specs: Sequence[tf.TensorSpec],
        layer: keras.layers.Layer,
    ) -> None:
        def trace(weights: list[tf.Tensor], arguments: list[tf.Tensor]) -> None:
            self.weights, self.arguments = weights, arguments
            self.is_supported = self._trace_forward(step, layer)
            if self.is_supported:
                self._trace_backward()

        weight_specs = [tf.TensorSpec(weight.shape, weight.dtype) for weight in layer.weights]
        function = tf.function(trace, autograph=False)
        graph = function.get_concrete_function(weight_specs, list(specs)).graph
        self._order = {op.name: index for index, op in enumerate(graph.get_operations())}
        self._captures = {inside.name: outside for outside, inside in graph.captures}
        self.is_supported &= not (
            graph.trainable_variables
            or any(map(calls_function, graph.get_operations()))
            or any(
                tf.is_symbolic_tensor(t) and t.dtype.is_floating for t in graph.external_captures
            )
        )

    def _trace_forward(self, step: Callable[..., Any], layer: keras.layers.Layer) -> bool:
        mapping = list(zip(layer.weights, self.weights, strict=True))
        with static_gradients(), StandIns(mapping) as scope:
            self.results = [tf.identity(result) for result in step(self.arguments)]
        if scope.losses:
            raise ValueError(
                f"`{type(layer).__name__}.compose` adds a loss, which cannot leave the loop over "
                "levels. Put a regularizer on a weight, or a penalty on the encoder's output."
            )
        ops = tf.compat.v1.get_default_graph().get_operations()
        if (
            any(scope.get_current_value(weight) is not value for weight, value in mapping)
            or scope.state_mapping.keys() - set(map(id, layer.variables))
            or not all(result.dtype.is_floating for result in self.results)
            or any(tensor.dtype.is_complex for op in ops for tensor in op.outputs)
        ):
            return False
        owned = set(map(id, layer.weights))
        for seed in layer.variables:
            if id(seed) not in owned and (state := scope.get_current_value(seed)) is not None:
                seed.assign(state)
        return True

    def _trace_backward(self) -> None:
        forward = tf.compat.v1.get_default_graph().get_operations()
        self.effects = [op for op in forward if op.op_def.is_stateful]
        varying = _downstream(forward, [tensor.op for tensor in self.arguments] + self.effects)
        fixed = _downstream(forward, [weight.op for weight in self.weights]) - varying
        entering = _unique(
            t for op in forward if op.name in varying for t in op.inputs if t.op.name in fixed
        )

        self.result_gradients = [_placeholder(result) for result in self.results]
        floats = [argument for argument in self.arguments if argument.dtype.is_floating]
        entering = [tensor for tensor in entering if tensor.dtype.is_floating]
        gradients = tf.gradients(
            self.results, floats + entering, self.result_gradients, stop_gradients=entering
        )
        self.argument_gradients = [
            tf.zeros_like(argument) if gradient is None else tf.convert_to_tensor(gradient)
            for argument, gradient in zip(floats, gradients, strict=False)
        ]
        reached = [
            (tensor, tf.convert_to_tensor(gradient))
            for tensor, gradient in zip(entering, gradients[len(floats) :], strict=True)
            if gradient is not None
        ]
        self.entering = [tensor for tensor, _ in reached]
        self.level_gradients = [gradient for _, gradient in reached]
        terms = _unique(term for _, gradient in reached for term in _terms(gradient))
        self.summed = [term for term in terms if not _sums_over_rows(term.op)]
        self.stacked = _unique(t for s in terms if _sums_over_rows(s.op) for t in s.op.inputs)

        in_loop = self.argument_gradients + self.summed + self.stacked
        backward = tf.compat.v1.get_default_graph().get_operations()[len(forward) :]
        read = _unique([*in_loop, *(t for op in backward for t in op.inputs)])
        self.saved = [tensor for tensor in read if tensor.op.name in varying]
        self.constants = [t for op in forward if op.name in fixed for t in op.outputs]
        self._transposed = _unique(
            op.inputs[1]
            for op in backward
            if op.type == "MatMul" and op.get_attr("transpose_b") and op.inputs[1].op.name in fixed
        )
        self.weight_gradients: list[tf.Tensor | None] = [None] * len(self.weights)
        if reached:
            self.weight_gradients = [
                None if gradient is None else tf.convert_to_tensor(gradient)
                for gradient in tf.gradients(self.entering, self.weights, self.level_gradients)
            ]

    def run_transposes(self, constants: Values) -> Values:
        """Values to add to `known`. With few rows, a product takes half the time from these."""
        return {_transpose_of(t): tf.transpose(constants[t.name]) for t in self._transposed}

    def run_weight_gradients(self, known: Values) -> list[tf.Tensor | None]:
        wanted = [gradient for gradient in self.weight_gradients if gradient is not None]
        found = iter(without_onednn(lambda: self.run(wanted, known), wanted))
        return [None if gradient is None else next(found) for gradient in self.weight_gradients]

    def run(
        self,
        wanted: Sequence[tf.Tensor],
        known: Values,
        effects: Sequence[tf.Operation] = (),
        segments: tf.Tensor | None = None,
    ) -> list[tf.Tensor]:
        """Copies the ops that lead from `known` to `wanted` into the current graph.

        `segments` is the number of parents. XLA must be told it, as it cannot count them.
        """
        values = {**self._captures, **known}
        needed: dict[str, tf.Operation] = {}
        waiting = [*effects, *(tensor.op for tensor in wanted if tensor.name not in values)]
        while waiting:
            op = waiting.pop()
            if op.name not in needed:
                needed[op.name] = op
                waiting += [tensor.op for tensor in op.inputs if tensor.name not in values]
        graph = tf.compat.v1.get_default_graph()
        for op in sorted(needed.values(), key=lambda op: self._order[op.name]):
            outputs = inputs = [values[tensor.name] for tensor in op.inputs]
            if segments is not None and op.type in _SEGMENT_OPS:
                outputs = [_SEGMENT_OPS[op.type](*inputs, segments)]
            elif _reads_transpose(op, values):
                flipped = values[_transpose_of(op.inputs[1])]
                outputs = [tf.matmul(inputs[0], flipped, op.get_attr("transpose_a"))]
            elif op.type == "ConcatV2" and (whole := _before_split(op, values)) is not None:
                outputs = [whole]
            elif op.type != "Identity":
                attributes = {k: v for k, v in op.node_def.attr.items() if not k.startswith("_")}
                dtypes = [output.dtype for output in op.outputs]
                inputs = [graph.capture(tensor) for tensor in inputs]
                outputs = graph.create_op(op.type, inputs, dtypes, attrs=attributes).outputs
            for original, copy in zip(op.outputs, outputs, strict=True):
                if op.type == "MatMul":  # keeps it from being fused: see `cells.parts.affine`
                    copy = tf.ensure_shape(copy, original.shape)
                elif tf.is_symbolic_tensor(copy):
                    copy.set_shape(original.shape)
                values[original.name] = copy
        return [values[tensor.name] for tensor in wanted]


def bind(originals: Iterable[tf.Tensor], values: Iterable[tf.Tensor]) -> Values:
    return {original.name: value for original, value in zip(originals, values, strict=True)}


def _transpose_of(tensor: tf.Tensor) -> str:
    return f"{tensor.name} transposed"


def _reads_transpose(op: tf.Operation, values: Values) -> bool:
    is_product = op.type == "MatMul" and op.get_attr("transpose_b")
    return is_product and _transpose_of(op.inputs[1]) in values


def _before_split(concat: tf.Operation, values: Values) -> tf.Tensor | None:
    """If this joins what a split has just parted, the value that the split was given."""
    *parts, axis = concat.inputs
    split = parts[0].op
    if split.type not in ("Split", "SplitV") or [*map(id, split.outputs)] != [*map(id, parts)]:
        return None
    split_axis, whole = split.inputs if split.type == "Split" else split.inputs[::-1][::2]
    axes = [tf.get_static_value(tensor) for tensor in (axis, split_axis)]
    if None in axes or (axes[0] - axes[1]) % whole.shape.rank:
        return None
    return values.get(whole.name)


def _unique(tensors: Iterable[tf.Tensor]) -> list[tf.Tensor]:
    return list({tensor.name: tensor for tensor in tensors}.values())


def _placeholder(like: tf.Tensor) -> tf.Tensor:
    return tf.compat.v1.placeholder(like.dtype, like.shape)


def _downstream(ops: Sequence[tf.Operation], sources: Sequence[tf.Operation]) -> set[str]:
    names = {op.name for op in sources}
    for op in ops:
        if any(tensor.op.name in names for tensor in op.inputs):
            names.add(op.name)
    return names


def _terms(total: tf.Tensor) -> list[tf.Tensor]:
    if total.op.type in ("AddN", "Identity"):
        return [term for part in total.op.inputs for term in _terms(part)]
    return [total]


def _sums_over_rows(op: tf.Operation) -> bool:
    """Whether running `op` on the rows of all levels at once gives its sum over the levels."""
    if op.type == "MatMul":
        contracts_rows = op.get_attr("transpose_a") and not op.get_attr("transpose_b")
    else:
        contracts_rows = op.type == "BiasAddGrad"
    return contracts_rows and all(t.shape.rank == 2 and t.shape[1] is not None for t in op.inputs)
