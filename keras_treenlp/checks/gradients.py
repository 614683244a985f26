"""The gradient check."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.cells import Cell
from keras_treenlp.checks.copies import (
    clone,
    clone_loss,
    in_float64,
    layers_of,
    mirror_weights,
    seeded,
)
from keras_treenlp.checks.differences import Objective, jitter, layer_objective, named_weights
from keras_treenlp.checks.engines import compare_engines
from keras_treenlp.checks.result import CheckResult, Finding, describe_error
from keras_treenlp.checks.samples import encoder_inputs, sample_examples, varied_trees
from keras_treenlp.checks.trial_encoder import trial_encoder, word_width
from keras_treenlp.data.dataset import as_batch
from keras_treenlp.engine_names import NATIVE
from keras_treenlp.errors import InputError
from keras_treenlp.layers import TreeEmbedding, TreeEncoder
from keras_treenlp.models.base import TaskModel
from keras_treenlp.tasks import task_of
from keras_treenlp.trees import Tree

_EXAMPLES = 4
FLOAT64_ADVICE = (
    "Checks run in float64, on a copy made from `get_config`. Give each new tensor the type of "
    "the inputs, as in `tf.zeros(shape, inputs.dtype)`. TensorFlow 2.22 cannot differentiate a "
    "float64 `tf.tanh` inside a branch of `tf.cond`, so keep it outside."
)


def check_gradients(subject: keras.Layer, data: Any = None, *, seed: int = 0) -> CheckResult:
    """Compares the gradients that training uses with central differences, weight by weight.

    It works on a float64 copy whose weights are moved a little at random, with dropout on.
    That runs on TensorFlow. For a model that trains in native code, the finding "native code" then
    holds its cell to TensorFlow's outputs and gradients in float32.

    Args:
        subject: One of our models, a cell, or any Keras layer or model.
        data: Examples or trees, of which a few are used; for a layer, also a batch of its input.
            Without any, trees are made up.
        seed: Chooses the examples, the entries to try and the dropout.

    Returns:
        A finding per weight, whose `value` is the relative error. Up to 1e-5 passes.
    """
    if not isinstance(subject, keras.Layer):
        raise InputError(f"Pass a model, a layer or a cell. Received: {subject!r}")
    make = _task_objective if isinstance(subject, TaskModel) else _layer_objective
    with seeded(seed) as generator, in_float64():
        try:
            findings = make(subject, data, generator).compare(generator)
        except InputError:
            raise
        except Exception as error:  # The user's code may raise anything.
            findings = [Finding("loss", False, describe_error(error), advice=FLOAT64_ADVICE)]
    if isinstance(subject, TaskModel) and subject.encoder and subject.engine == NATIVE:
        with seeded(seed) as generator:
            findings.append(compare_engines(subject.encoder, generator))
    return CheckResult("Gradients", findings)


def _task_objective(model: TaskModel, data: Any, generator: np.random.Generator) -> Objective:
    if not isinstance(data, tf.data.Dataset):
        if data is None:
            data = task_of(model).made_up_examples(model, partial(_trees_for, model))
        data = sample_examples(model, data, _EXAMPLES, int(generator.integers(2**31)))
    copy = clone(model)
    mirror_weights(model, copy)
    jitter(copy, generator)
    copy.compile(loss=clone_loss(model))
    class_weight = None if model.recipe.class_weight == "none" else model.recipe.class_weight
    batch = next(iter(copy.labelled_batches(data, class_weight=class_weight)))
    variables = {name: weight.value for name, weight in named_weights(copy).items()}
    return Objective(lambda: copy.batch_loss(batch, training=True)[0], copy, variables)


def _layer_objective(layer: keras.Layer, data: Any, generator: np.random.Generator) -> Objective:
    copy = runner = clone(layer)
    cell = layer.cell if isinstance(layer, TreeEncoder) else layer
    width = 0
    if isinstance(cell, Cell):
        config = cell.get_build_config()
        width = config["input_shape"][-1] if config else word_width(cell)
    if isinstance(layer, Cell) and layer.built:
        runner = TreeEncoder(copy, layer.num_categories)
    elif isinstance(layer, Cell):
        runner, width = trial_encoder(layer, width)
    inputs = _inputs_for(runner, data, width, generator)
    runner(inputs)  # builds it
    if layer.built:
        mirror_weights(layer, copy)
    jitter(runner, generator)
    return layer_objective(runner, inputs, True, generator)


def _trees_for(layer: keras.Layer, labels: Sequence[str]) -> list[Tree]:
    embeddings = [part for part in layers_of(layer) if isinstance(part, TreeEmbedding)]
    words = [word for embedding in embeddings for word in embedding.vocabulary[:8]]
    categories = [name for embedding in embeddings for name in embedding.categories[:4]]
    return varied_trees([*words, "<unknown>"], labels, categories, binary=False)


def _inputs_for(layer: keras.Layer, data: Any, width: int, generator: np.random.Generator) -> Any:
    if isinstance(data, tf.data.Dataset):
        data = keras.utils.unpack_x_y_sample_weight(next(iter(data)))[0]
    elif data is None or (isinstance(data, list) and data and isinstance(data[0], Tree)):
        trees = _trees_for(layer, []) if data is None else data[:_EXAMPLES]
        if isinstance(layer, TreeEncoder):
            return encoder_inputs(trees, width, layer.num_categories, generator)
        if not any(isinstance(part, TreeEmbedding) for part in layers_of(layer)):
            raise InputError(f"Pass a batch of input for this {type(layer).__name__} as `data`.")
        data = as_batch(trees)
    if isinstance(layer, keras.Function) and isinstance(layer.input, Mapping):
        data = {key: data[key] for key in layer.input}

    def widened(value: Any) -> Any:
        value = value if isinstance(value, tf.RaggedTensor) else tf.convert_to_tensor(value)
        return tf.cast(value, tf.float64) if value.dtype.is_floating else value

    return tf.nest.map_structure(widened, data)
