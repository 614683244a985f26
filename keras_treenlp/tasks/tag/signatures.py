"""What an exported tagger answers."""

import tensorflow as tf

from keras_treenlp.models.tagger import Tagger
from keras_treenlp.serving.replies import best_names, reply
from keras_treenlp.serving.rows import read_padded
from keras_treenlp.serving.samples import Samples, padded_request
from keras_treenlp.serving.signatures import DEFAULT, Signature, Tensors


def signatures(model: Tagger) -> dict[str, Signature]:
    def tag(tokens: tf.Tensor, length: tf.Tensor) -> Tensors:
        columns, errors = read_padded({"tokens": tokens}, length)
        scores = model(columns["tokens"], training=False)
        tags = scores.with_values(best_names(scores.values, model.classes))
        return reply(errors, {"tags": tags, "probabilities": scores, "length": length})

    sentences = [tree.tokens() for tree in Samples(model.embedding).trees]
    request, expected = padded_request({"tokens": sentences}), model.predict(sentences, verbose=0)
    return {DEFAULT: Signature(tag, request, "probabilities", expected)}
