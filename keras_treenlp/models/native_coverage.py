"""Whether native code can take a model's step. Each check raises `Unsupported` if not."""

import keras

from keras_treenlp.compat.keras_internals import compile_arguments, layers_of
from keras_treenlp.models.base import TaskModel
from keras_treenlp.models.label_set_head import LabelSetHead
from keras_treenlp.models.native_classifier import (
    NativeClassifier,
    NativeLabelSteps,
    program_weights,
)
from keras_treenlp.models.native_rows import NativeLabelSets, NativeRows
from keras_treenlp.models.node_head import NodeHead
from keras_treenlp.models.node_model import NodeModel
from keras_treenlp.models.score_head import NodeScoreHead
from keras_treenlp.native.building import Unsupported
from keras_treenlp.training.native_logs import check_metrics
from keras_treenlp.training.native_update import check_optimizer, penalties

_STEPS: dict[type, type[NativeLabelSteps]] = {
    NodeHead: NativeClassifier,
    NodeScoreHead: NativeRows,
    LabelSetHead: NativeLabelSets,
}


def steps_for(model: NodeModel) -> type[NativeLabelSteps]:
    return _STEPS[type(model.head)]


def check_layers(model: NodeModel) -> None:
    output = model.output_layer
    is_plain = type(output) is keras.layers.Dense and output.activation is keras.activations.linear
    is_plain &= len(output.weights) == 2 and type(model.output_dropout) is keras.layers.Dropout
    if type(model.head) not in _STEPS or not is_plain:
        raise Unsupported("the model has a head of its own")
    if any(layer.activity_regularizer for layer in layers_of(model)):
        raise Unsupported("a layer has an activity regularizer")


def check_weights(model: TaskModel) -> None:
    known = [id(weight) for weight in (*program_weights(model).values(), model.embedding.words)]
    if len(set(known)) < len(known):
        raise Unsupported("the cell shares a weight with the embedding or the output layer")
    for weight in model.trainable_weights:
        penalties(weight.regularizer)
        if id(weight) not in known or weight.constraint:
            raise Unsupported(f"the weight `{weight.name}` is a further one, or has a constraint")
    penalties(model.embedding.regularizer)
    if model.embedding.words.regularizer:
        raise Unsupported("the whole table of word vectors has a regularizer")


def check_training(model: NodeModel) -> None:
    check_weights(model)
    if not model.compiled:
        return
    check_optimizer(model.optimizer)
    given = compile_arguments(model)
    if given["weighted_metrics"] or given["loss_weights"] is not None:
        raise Unsupported("`weighted_metrics` or `loss_weights` are given")
    check_metrics(given["metrics"])
    steps_for(model).check_loss(model.loss, model.head)
