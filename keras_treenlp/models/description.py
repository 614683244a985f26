"""Describes a model as data, from which `runtime` predicts. All its programs are traced.

A new head needs only its `activate` and `predictions`, which are traced through `apply_head`. A new
kind of `predictor_kind` is an entry here and one in `runtime/loading.py`.
"""

import inspect
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.compat.keras_internals import saved_paths
from keras_treenlp.engine.programs import lower
from keras_treenlp.layers import TreeEmbedding
from keras_treenlp.models.native_backbone import NativeBackbone
from keras_treenlp.native import heads, ports
from keras_treenlp.native.building import Builder, Unsupported, Value
from keras_treenlp.native.checking import check_program, unsupported_past_limits
from keras_treenlp.native.program import Program, Shape
from keras_treenlp.stored.description_file import FILE_NAME, write_description
from keras_treenlp.stored.record import Description, describe_equations

# Programs stand in for these, so a subclass that changes one must name its `predictor_kind` anew.
_STOOD_IN_FOR = ("call", "predict_step", "node_features", "distinct_features", "backbone")


def save_description(model: Any, folder: Path) -> None:
    """Writes what can be described into Keras's folder of assets. No failure stops a save."""
    try:
        description = {"facts": describe_facts(model), "parser": describe_parser(model)}
        with suppress(Unsupported):
            description["network"] = describe_network(model)
        if description["parser"] or "network" in description:
            text = write_description(description, model.get_config(), saved_paths(model))
            (folder / FILE_NAME).write_text(text, encoding="ascii")
    except Unsupported:
        return
    except OSError:
        raise
    except Exception as error:  # Tracing runs the user's code, which can fail in any way.
        warnings.warn(f"The saved model will need TensorFlow to predict: {error!r}", stacklevel=2)


def describe(model: Any) -> Description:
    """Raises `Unsupported` with the reason, if the model cannot be compiled."""
    network = describe_network(model)
    return {"facts": describe_facts(model), "parser": describe_parser(model), "network": network}


def describe_facts(model: Any) -> Description:
    """What a predictor knows of a model, whichever engine runs it."""
    labels = model.labels
    is_unweighted = labels and model.recipe.class_weight == "none"
    return {
        "kind": model.predictor_kind,
        "task": model.recipe.task,
        "classes": list(labels.classes) if labels else [],
        "class_names": list(labels.names) if labels else [],
        "labels": list(labels.ids) if labels else [],
        "columns": list(labels.ids.values()) if labels else [],
        "class_counts": [*map(int, labels.class_counts)] if is_unweighted else None,
        "has_categories": bool(model.backbone.embedding.num_categories),
        "inner_words": bool(getattr(model, "inner_words", False)),
        **model.own_facts(),
    }


def describe_parser(model: Any) -> Description | None:
    parser = getattr(model, "parser", None)
    return None if parser is None else parser.describe()


def describe_network(model: Any) -> Description:
    if model.encoder is None and model.predictor_kind != "words":
        raise Unsupported("the model has no cell")
    declaring = next(each for each in type(model).__mro__ if "predictor_kind" in vars(each))
    stood_in_for = ["backbone"] if model.predictor_kind == "vectors" else _STOOD_IN_FOR
    for name in stood_in_for:
        own, expected = (inspect.getattr_static(each, name, None) for each in (model, declaring))
        if own is not expected:
            raise Unsupported(f"`{name}` is overridden")
    return _DESCRIBERS[model.predictor_kind](model) | {"embedding": model.embedding.describe()}


def _encoder_program(model: Any) -> Program:
    return NativeBackbone(model.backbone).program(training=False)


def _cell(model: Any, encoder: Program) -> Description:
    program = heads.with_vectors(encoder, model.backbone.phrase_width)
    vectors = _equations(program, model.encoder.program_weights())
    return {"is_binary": model.encoder.cell.arity == 2, "vectors": vectors}


def _head(model: Any, port: str, shape: Shape, encoder: Program | None = None) -> Description:
    """The model's own equation from `port` to its predictions, after those of `encoder`."""
    inputs = {port: shape} | ({ports.EVIDENCE: (model.ngrams.classes,)} if model.ngrams else {})

    def head(features: tf.Tensor, evidence: tf.Tensor | None = None) -> tf.Tensor:
        if evidence is not None:
            return model.head.activate(model.logits(features, training=False) + evidence)
        return model.head.predictions(model.apply_head(features, training=False))

    floats = [weight for weight in model.weights if weight.dtype == "float32"]
    weights = {f"model weight {place}": weight for place, weight in enumerate(floats)}
    builder = Builder(encoder.ops if encoder else ())
    outputs = {name: Value(builder, place) for name, place in (encoder.outputs if encoder else ())}
    (outputs[ports.OUTPUT],) = lower(head, inputs, weights, builder)
    of_cell = model.encoder.program_weights() if encoder else {}
    return _equations(builder.program(outputs), weights | of_cell)


def _equations(program: Program, weights: dict[str, keras.Variable]) -> Description:
    with unsupported_past_limits():
        check_program(program)
    return describe_equations(program, weights)


def _on_vectors(model: Any) -> Description:
    return _cell(model, _encoder_program(model))


def _on_trees(model: Any) -> Description:
    encoder = _encoder_program(model)
    walk = _head(model, ports.FEATURES, (model.encoder.units,), encoder)
    return _cell(model, encoder) | {
        "walk": walk,
        "ngrams": model.ngrams and model.ngrams.describe(),
    }


def _on_pairs(model: Any) -> Description:
    return _on_vectors(model) | {"head": _head(model, ports.INPUTS, (2, model.encoder.units))}


def _on_words(model: Any) -> Description:
    tables, recipe = [each for each in (model.embedding, model.spelling) if each], model.recipe
    if any(type(each) is not TreeEmbedding or each.compute_dtype != "float32" for each in tables):
        raise Unsupported("an embedding is of a subclass, or does not compute in float32")
    width = recipe.window * sum(table.embedding_dim for table in tables)
    return {
        "window": recipe.window,
        "suffix_length": recipe.suffix_length,
        "capitals": recipe.capitals,
        "spelling": model.spelling and model.spelling.describe(),
        "head": _head(model, ports.INPUTS, (width,)),
    }


_DESCRIBERS: dict[str, Callable[[Any], Description]] = {
    "vectors": _on_vectors,
    "roots": _on_trees,
    "nodes": _on_trees,
    "scores": _on_trees,
    "label_sets": _on_trees,
    "pairs": _on_pairs,
    "words": _on_words,
}
