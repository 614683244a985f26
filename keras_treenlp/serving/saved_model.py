"""Writes a SavedModel, and checks it against the Keras model."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from keras_treenlp.compat.keras_internals import layers_of
from keras_treenlp.errors import InputError
from keras_treenlp.serving.signatures import Signature

_PYTHON_OPS = {"PyFunc", "PyFuncStateless", "EagerPyFunc"}


def write_saved_model(
    model: keras.Model,
    signatures: Mapping[str, Signature],
    folder: Path,
    parser: keras.Layer | None = None,
) -> None:
    """The signatures may read the weights and tables of `model` and of `parser`."""
    traced: dict[Any, Any] = {}
    for function, request, *_ in signatures.values():
        if function not in traced:
            specs = {
                key: tf.TensorSpec([None] * value.shape.rank, value.dtype, key)
                for key, value in request.items()
            }
            with _without_cudnn(model):
                graph = tf.function(function, autograph=False)
                traced[function] = graph.get_concrete_function(**specs)
            _refuse_python_ops(traced[function])
    graphs = {name: traced[signature.function] for name, signature in signatures.items()}

    # TF Serving's loader fails on a Keras model, so a bare module holds what the graphs read.
    module = tf.Module()
    module.weights = list({v.ref(): v for f in traced.values() for v in f.variables}.values())
    module.tables = list(
        dict.fromkeys(t for each in (model, parser) if each for t in _tables(each))
    )
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    try:
        tf.saved_model.save(module, str(folder), graphs, options)
    except (tf.errors.OpError, FileNotFoundError) as error:  # TensorFlow's words for a full disk
        raise InputError(f"Cannot write the export: {str(error).splitlines()[0]}") from error

    (extra := folder / "assets.extra").mkdir()
    _write_warm_up(signatures, extra / "tf_serving_warmup_requests")
    if labels := getattr(model, "labels", None):
        classes = {"classes": list(labels.classes), "names": list(labels.names)}
        (extra / "classes.json").write_text(json.dumps(classes), encoding="utf-8")
    _compare(folder, signatures, 1e-4 if model.compute_dtype in ("float32", "float64") else 2e-2)


@contextmanager
def _without_cudnn(model: keras.Model) -> Iterator[None]:
    """Beside a GPU, Keras's LSTM and GRU would trace an op that no CPU can run."""
    layers = [layer for layer in layers_of(model) if hasattr(layer, "use_cudnn")]
    before = [layer.use_cudnn for layer in layers]
    try:
        for layer in layers:
            layer.use_cudnn = False
        yield
    finally:
        for layer, value in zip(layers, before, strict=True):
            layer.use_cudnn = value


def _refuse_python_ops(function: Any) -> None:
    graph = function.graph.as_graph_def()
    nodes = [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]
    if any(node.op in _PYTHON_OPS for node in nodes):
        raise InputError(
            "The model calls tf.py_function or tf.numpy_function, which TF Serving cannot run. "
            "Write that part of the cell with TensorFlow ops."
        )


def _tables(model: keras.Layer) -> Iterator[Any]:
    for layer in layers_of(model):
        for value in vars(layer).values():
            if isinstance(value, tf.saved_model.experimental.TrackableResource):
                yield value


def _write_warm_up(signatures: Mapping[str, Signature], path: Path) -> None:
    with tf.io.TFRecordWriter(str(path)) as writer:
        for name, signature in signatures.items():
            log = prediction_log_pb2.PredictionLog()
            log.predict_log.request.model_spec.signature_name = name
            for key, value in signature.request.items():
                log.predict_log.request.inputs[key].CopyFrom(tf.make_tensor_proto(value.numpy()))
            writer.write(log.SerializeToString())


def _compare(folder: Path, signatures: Mapping[str, Signature], tolerance: float) -> None:
    loaded = tf.saved_model.load(str(folder))
    for name, (_, request, output, expected) in signatures.items():
        reply = {key: value.numpy() for key, value in loaded.signatures[name](**request).items()}
        if not all(np.isfinite(each).all() for each in reply.values() if each.dtype.kind == "f"):
            raise InputError(
                "The model predicts NaN, as after training that diverged, so nothing was "
                "exported. Train it again with a lower learning rate."
            )
        rows = zip(reply[output] if output else (), map(np.asarray, expected), strict=True)
        if any(reply["error"]) or not all(
            np.allclose(row[: len(wanted)] if row.ndim else row, wanted, tolerance, tolerance)
            for row, wanted in rows
        ):
            raise InputError(
                f"The signature {name} does not answer as the Keras model does, so nothing was "
                "exported. Does a cell of your own draw random numbers outside of training?"
            )
