"""Completes an encoder's program with what happens to each node's vector."""

from collections.abc import Callable

import numpy as np

from keras_treenlp.native import functions, ports
from keras_treenlp.native.building import Builder, Value
from keras_treenlp.native.program import HEAD, LEAF, Program

KERNEL, BIAS, LOSS_SCALE = "output kernel", "output bias", "loss scale"
"""Weights of the softmax. The last is one number that multiplies the loss."""
ACTIVATION_COSTS = "activation costs"
TARGETS, WEIGHTS, GRADIENTS = "head/targets", "head/weights", "head/gradients"
"""Columns of the forest."""
_DROPOUT_STREAM = -5


def _open(encoder: Program) -> tuple[Builder, dict[str, Value], Value]:
    builder = Builder(encoder.ops)
    outputs = {name: Value(builder, place) for name, place in encoder.outputs}
    return (
        builder,
        outputs,
        builder.input(ports.FEATURES, HEAD, outputs[ports.state(LEAF, 0)].shape),
    )


def _logits(features: Value, classes: int, has_evidence: bool = False) -> Value:
    builder = features.builder
    kernel = builder.weight(KERNEL, (features.shape[1], classes))
    logits = features.matmul(kernel) + builder.weight(BIAS, (classes,))
    return logits + builder.input(ports.EVIDENCE, HEAD, (1, classes)) if has_evidence else logits


def with_vectors(encoder: Program, width: int | None = None) -> Program:
    """Gives each node's features, or the first `width` of them."""
    builder, outputs, features = _open(encoder)
    features = features if width is None else features.slice(1, 0, width)
    return builder.program(outputs | {ports.OUTPUT: features})


def with_given_gradients(encoder: Program) -> Program:
    """A loss whose gradient by each node's vector is the column `GRADIENTS`."""
    builder, outputs, features = _open(encoder)
    loss = (features * builder.input(GRADIENTS, HEAD, features.shape)).reduce("sum", [-1])
    return builder.program(outputs | {ports.LOSS: loss})


def with_predictions(
    encoder: Program, width: int, activate: Callable[[Value], Value], has_evidence: bool = False
) -> Program:
    builder, outputs, features = _open(encoder)
    logits = _logits(features, width, has_evidence)
    return builder.program(outputs | {ports.OUTPUT: activate(logits)})


def with_cross_entropy(
    encoder: Program, classes: int, dropout: float = 0.0, has_evidence: bool = False
) -> Program:
    """The loss of the class in `TARGETS`, times `WEIGHTS` and `LOSS_SCALE`."""
    builder, outputs, features = _open(encoder)
    key = builder.input("head/key", HEAD, (1,))
    logits = _logits(
        functions.dropout(features, dropout, key, _DROPOUT_STREAM), classes, has_evidence
    )
    is_target = builder.input(TARGETS, HEAD, (1,)).apply(
        "equal", builder.constant(np.arange(classes))
    )
    surprise = -is_target.select(functions.log_softmax(logits), 0.0).reduce("sum", [-1])
    weight = builder.input(WEIGHTS, HEAD, (1,)) * builder.weight(LOSS_SCALE, ())
    return builder.program(outputs | {ports.LOSS: surprise * weight, ports.SCORES: logits})


def with_target_rows(
    encoder: Program,
    width: int,
    dropout: float,
    losses: Callable[[Value, Value], Value],
    has_evidence: bool = False,
    activate: Callable[[Value], Value] | None = None,
) -> Program:
    """As `with_cross_entropy`, but `losses` compares the logits with a whole row of `TARGETS`.

    With `activate`, it also gives the predictions.
    """
    builder, outputs, features = _open(encoder)
    key = builder.input("head/key", HEAD, (1,))
    features = functions.dropout(features, dropout, key, _DROPOUT_STREAM)
    logits = _logits(features, width, has_evidence)
    outputs |= {ports.OUTPUT: activate(logits)} if activate else {}
    weight = builder.input(WEIGHTS, HEAD, (1,)) * builder.weight(LOSS_SCALE, ())
    loss = losses(logits, builder.input(TARGETS, HEAD, (width,))) * weight
    return builder.program(outputs | {ports.LOSS: loss})


def _activation_cost(features: Value) -> Value:
    costs = features.builder.weight(ACTIVATION_COSTS, features.shape[1:])
    return (functions.absolute(features) * costs).reduce("sum", [-1])


def with_activation_cost(program: Program) -> Program:
    """Adds the size of each activation to the loss, times its unit's `ACTIVATION_COSTS`."""
    builder, outputs, features = _open(program)
    return builder.program(outputs | {ports.LOSS: outputs[ports.LOSS] + _activation_cost(features)})


def with_activation_sums(encoder: Program) -> Program:
    """Gives each unit's summed sizes, as the gradient of `ACTIVATION_COSTS`."""
    builder, outputs, features = _open(encoder)
    sums = builder.add("total", [functions.absolute(features)], None, features.shape)
    return builder.program(
        outputs | {ports.gradient(ACTIVATION_COSTS): sums.reshape(features.shape[1:])}
    )
