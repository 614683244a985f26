"""What an exported model of pairs answers."""

import tensorflow as tf

from keras_treenlp.models.pair import PairModel
from keras_treenlp.models.phrase_vectors import NodeVectors
from keras_treenlp.serving.replies import best_names, reply, root_rows
from keras_treenlp.serving.rows import first_error, read_tree_request
from keras_treenlp.serving.samples import Samples
from keras_treenlp.serving.signatures import DEFAULT, Signature, Tensors


def signatures(model: PairModel) -> dict[str, Signature]:
    classes = getattr(model, "classes", None)
    output = "probabilities" if classes else "score"

    def compare(**request: tf.Tensor) -> Tensors:
        first, second = read_tree_request(request, "first_"), read_tree_request(request, "second_")
        count = tf.size(first.errors)
        in_turn = tf.reshape(tf.transpose(tf.reshape(tf.range(2 * count), [2, count])), [-1])
        trees = {
            key: tf.gather(tf.concat([column, second.columns[key]], axis=0), in_turn)
            for key, column in first.columns.items()
        }
        outputs = {output: model.predict_step((trees,))}
        if classes:
            outputs["label"] = best_names(outputs[output], classes)
        errors = first_error(_about("First", first.errors), _about("Second", second.errors))
        return reply(errors, outputs)

    def tree_vectors(**request: tf.Tensor) -> Tensors:
        trees, errors = read_tree_request(request)
        return reply(errors, {"vector": root_rows(trees, NodeVectors(model)(trees))})

    samples = Samples(model.embedding)
    seconds = samples.trees[1:] + samples.trees[:1]
    request = samples.tree_request("first_") | samples.tree_request("second_", seconds)
    expected = model.predict(list(zip(samples.trees, seconds, strict=True)), verbose=0)
    return {
        DEFAULT: Signature(compare, request, output, expected),
        "tree_vectors": Signature(tree_vectors, samples.tree_request()),
    }


def _about(side: str, errors: tf.Tensor) -> tf.Tensor:
    return tf.where(tf.equal(errors, ""), "", f"{side} tree: " + errors)
