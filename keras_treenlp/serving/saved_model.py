"""Writes a SavedModel, and checks it against the Keras model."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from keras_treenlp.errors import InputError
from keras_treenlp.layers.lookup import Numbering
from keras_treenlp.models.parser_lookup import ParserLike, get_parser
from keras_treenlp.serving.samples import Sample, samples_of
from keras_treenlp.serving.signatures import signatures_of

_PYTHON_OPS = {"PyFunc", "PyFuncStateless", "EagerPyFunc"}


def write_saved_model(model: Any, folder: Path, parser: ParserLike | None = None) -> None:
    """`parser` replaces the one that a classifier carries."""
    if parser is not None and model.recipe.task != "classify":
        raise InputError(f"A parser is for classifiers, and this is a {model.recipe.task} model.")
    layer = getattr(model, "parser", None) if parser is None else get_parser(parser)
    samples = samples_of(model, layer)
    traced: dict[Any, Any] = {}
    signatures = {}
    for name, function in signatures_of(model, layer).items():
        if function not in traced:
            specs = {
                key: tf.TensorSpec([None] * value.shape.rank, value.dtype, key)
                for key, value in samples[name].request.items()
            }
            traced[function] = tf.function(function, autograph=False).get_concrete_function(**specs)
            _refuse_python_ops(traced[function])
        signatures[name] = traced[function]

    # TF Serving's loader fails on a Keras model, so a bare module holds what the graphs read.
    module = tf.Module()
    module.weights = list({v.ref(): v for f in traced.values() for v in f.variables}.values())
    module.tables = list(dict.fromkeys(t for each in (model, layer) if each for t in _tables(each)))
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    try:
        tf.saved_model.save(module, str(folder), signatures, options)
    except (tf.errors.OpError, FileNotFoundError) as error:  # TensorFlow's words for a full disk
        raise InputError(f"Cannot write the export: {str(error).splitlines()[0]}") from error

    (extra := folder / "assets.extra").mkdir()
    _write_warm_up(samples, extra / "tf_serving_warmup_requests")
    if labels := getattr(model, "labels", None):
        classes = {"classes": list(labels.classes), "names": list(labels.names)}
        (extra / "classes.json").write_text(json.dumps(classes), encoding="utf-8")
    _compare(folder, samples, 1e-4 if model.compute_dtype in ("float32", "float64") else 2e-2)


def _refuse_python_ops(function: Any) -> None:
    graph = function.graph.as_graph_def()
    nodes = [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]
    if any(node.op in _PYTHON_OPS for node in nodes):
        raise InputError(
            "The model calls tf.py_function or tf.numpy_function, which TF Serving cannot run. "
            "Write that part of the cell with TensorFlow ops."
        )


def _tables(model: keras.Layer) -> Iterator[Any]:
    for layer in model._flatten_layers():
        for value in vars(layer).values():
            if isinstance(value, Numbering):
                yield value.table
            elif isinstance(value, tf.saved_model.experimental.TrackableResource):
                yield value


def _write_warm_up(samples: Mapping[str, Sample], path: Path) -> None:
    with tf.io.TFRecordWriter(str(path)) as writer:
        for name, sample in samples.items():
            log = prediction_log_pb2.PredictionLog()
            log.predict_log.request.model_spec.signature_name = name
            for key, value in sample.request.items():
                log.predict_log.request.inputs[key].CopyFrom(tf.make_tensor_proto(value.numpy()))
            writer.write(log.SerializeToString())


def _compare(folder: Path, samples: Mapping[str, Sample], tolerance: float) -> None:
    loaded = tf.saved_model.load(str(folder))
    for name, (request, output, expected) in samples.items():
        reply = {key: value.numpy() for key, value in loaded.signatures[name](**request).items()}
        if not all(np.isfinite(each).all() for each in reply.values() if each.dtype.kind == "f"):
            raise InputError(
                "The model predicts NaN, as after training that diverged, so nothing was "
                "exported. Train it again with a lower learning rate."
            )
        rows = zip(reply[output] if output else (), expected, strict=True)
        if any(reply["error"]) or not all(
            np.allclose(row[: len(wanted)] if row.ndim else row, wanted, tolerance, tolerance)
            for row, wanted in rows
        ):
            raise InputError(
                f"The signature {name} does not answer as the Keras model does, so nothing was "
                "exported. Does a cell of your own draw random numbers outside of training?"
            )
