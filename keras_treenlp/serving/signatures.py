"""The signatures of each kind of model. All tensors are dense and batch-first."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from keras_treenlp.engine.forest import indices_of, rows_of_values
from keras_treenlp.layers.baseline_readers import PhraseReader
from keras_treenlp.models.phrase_vectors import NodeVectors
from keras_treenlp.serving.ordering import Trees, as_requested, preorder, renumbered
from keras_treenlp.serving.rows import Rows, first_error, read_padded, read_texts, read_trees
from keras_treenlp.text.parser import Parser

DEFAULT = "serving_default"
SIDES = ("first_", "second_")
Tensors = dict[str, tf.Tensor]
Signatures = dict[str, Callable[..., Tensors]]


def signatures_of(model: Any, parser: Parser | None) -> Signatures:
    """Functions from the named tensors of a request to those of its reply."""
    if model.recipe.task == "classify":
        return _classifier(model, parser)
    return {"pair": _pair_model, "parse": _parser, "tag": _tagger}[model.recipe.task](model)


def _classifier(model: Any, parser: Parser | None) -> Signatures:
    probabilities = _traced_once(lambda trees: model(trees, training=False).values)
    features = _traced_once(NodeVectors(model))
    parse = _traced_once(lambda text: _parsed(text, parser))

    def read(request: Tensors) -> Rows:
        trees, errors = _read_trees(request)
        if isinstance(getattr(model, "baseline", None), PhraseReader):
            trees = renumbered(trees, preorder(trees))
        return Rows(trees, errors)

    def of_roots(trees: Trees, nodes: tf.Tensor) -> Tensors:
        roots = _roots(trees, nodes)
        return {
            "label": _best(roots, model.classes),
            "name": _best(roots, model.class_names),
            "probabilities": roots,
        }

    def label_trees(**request: tf.Tensor) -> Tensors:
        trees, errors = read(request)
        nodes = probabilities(trees)
        phrases = _phrases(as_requested(trees, nodes), model.classes)
        return _reply(errors, of_roots(trees, nodes) | phrases)

    def tree_vectors(**request: tf.Tensor) -> Tensors:
        trees, errors = read(request)
        return _reply(errors, {"vector": _roots(trees, features(trees))})

    def label_texts(text: tf.Tensor) -> Tensors:
        trees, _, errors = parse(text)
        return _reply(errors, of_roots(trees, probabilities(trees)))

    def label_phrases(text: tf.Tensor) -> Tensors:
        trees, structure, errors = parse(text)
        nodes = probabilities(trees)
        phrases = _phrases(trees["parents"].with_values(nodes), model.classes)
        return _reply(errors, of_roots(trees, nodes) | phrases | structure)

    def text_vectors(text: tf.Tensor) -> Tensors:
        trees, _, errors = parse(text)
        return _reply(errors, {"vector": _roots(trees, features(trees))})

    on_trees: Signatures = {
        DEFAULT: label_trees,
        "trees": label_trees,
        "tree_vectors": tree_vectors,
    }
    if parser is None:
        return on_trees
    return on_trees | {DEFAULT: label_texts, "phrases": label_phrases, "vectors": text_vectors}


def _parser(model: Any) -> Signatures:
    def parse(text: tf.Tensor) -> Tensors:
        trees, structure, errors = _parsed(text, model.parser)
        outputs = {**structure, "tokens": trees["tokens"]}
        if model.labels:
            # The label head wants a word on every leaf, and an empty text has none.
            sizes = tf.gather(structure["length"], rows_of_values(trees["tokens"].row_splits))
            tokens = trees["tokens"].values
            tokens = tf.where(tf.equal(sizes, 1) & tf.equal(tokens, ""), " ", tokens)
            labelled = model({**trees, "tokens": trees["tokens"].with_values(tokens)})
            outputs |= _phrases(labelled["probabilities"], model.labels.classes)
        return _reply(errors, outputs)

    return {DEFAULT: parse}


def _tagger(model: Any) -> Signatures:
    def tag(tokens: tf.Tensor, length: tf.Tensor) -> Tensors:
        columns, errors = read_padded({"tokens": tokens}, length)
        scores = model(columns["tokens"], training=False)
        tags = scores.with_values(_best(scores.values, model.classes))
        return _reply(errors, {"tags": tags, "probabilities": scores, "length": length})

    return {DEFAULT: tag}


def _pair_model(model: Any) -> Signatures:
    def compare(**request: tf.Tensor) -> Tensors:
        first, second = (_read_trees(request, side) for side in SIDES)
        count = tf.size(first.errors)
        in_turn = tf.reshape(tf.transpose(tf.reshape(tf.range(2 * count), [2, count])), [-1])
        trees = {
            key: tf.gather(tf.concat([column, second.columns[key]], axis=0), in_turn)
            for key, column in first.columns.items()
        }
        found = model.predict_step((trees,))
        errors = first_error(_about("First", first.errors), _about("Second", second.errors))
        if not hasattr(model, "classes"):
            return _reply(errors, {"score": found})
        return _reply(errors, {"label": _best(found, model.classes), "probabilities": found})

    def tree_vectors(**request: tf.Tensor) -> Tensors:
        trees, errors = _read_trees(request)
        return _reply(errors, {"vector": _roots(trees, NodeVectors(model)(trees))})

    return {DEFAULT: compare, "tree_vectors": tree_vectors}


def _traced_once(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Signatures that call it share one graph."""
    return tf.function(lambda inputs: function(inputs), autograph=False)


def _read_trees(request: Tensors, side: str = "") -> Rows:
    keys = [key for key in ("parents", "tokens", "categories") if side + key in request]
    return read_trees({key: request[side + key] for key in keys}, request[f"{side}length"])


def _parsed(text: tf.Tensor, parser: Any) -> tuple[Trees, Tensors, tf.Tensor]:
    """The input of a model, what a reply says of each node, and the errors."""
    words, errors = read_texts(text)
    trees = parser.call(words)
    layout = trees["parents"]
    offsets = tf.cast(words["tokens"].row_splits, tf.int32)
    offsets = tf.gather(offsets, rows_of_values(layout.row_splits))
    structure = {"parents": layout, "length": tf.cast(layout.row_lengths(), tf.int32)}
    for key, end in {"starts": "first", "stops": "last"}.items():
        places = tf.gather(words[key].values, trees[end].values + offsets)
        structure[key] = layout.with_values(places)
    return {key: trees[key] for key in ("parents", "tokens", "positions")}, structure, errors


def _roots(trees: Trees, nodes: tf.Tensor) -> tf.Tensor:
    return tf.gather(nodes, indices_of(trees["parents"].values < 0))


def _best(probabilities: tf.Tensor, names: Sequence[str]) -> tf.Tensor:
    return tf.gather(tf.constant(list(names)), tf.argmax(probabilities, axis=1))


def _phrases(probabilities: tf.RaggedTensor, classes: Sequence[str]) -> Tensors:
    return {
        "phrase_labels": probabilities.with_values(_best(probabilities.values, classes)),
        "phrase_probabilities": probabilities,
        "length": tf.cast(probabilities.row_lengths(), tf.int32),
    }


def _about(side: str, errors: tf.Tensor) -> tf.Tensor:
    return tf.where(tf.equal(errors, ""), "", f"{side} tree: " + errors)


def _reply(errors: tf.Tensor, outputs: Mapping[str, Any]) -> Tensors:
    """Pads, and blanks the rows that have an error."""
    is_good = tf.equal(errors, "")
    reply = {"error": errors}
    for key, value in outputs.items():
        dense = value.to_tensor() if isinstance(value, tf.RaggedTensor) else value
        dense = tf.cast(dense, tf.float32) if dense.dtype.is_floating else dense
        mask = tf.reshape(is_good, [-1, *[1] * (dense.shape.rank - 1)])
        reply[key] = tf.where(mask, dense, tf.zeros([], dense.dtype))
    return reply
