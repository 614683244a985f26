"""What an exported parser answers."""

import tensorflow as tf

from keras_treenlp.engine.forest import rows_of_values
from keras_treenlp.models.tree_parser import TreeParser
from keras_treenlp.serving.replies import phrase_outputs, reply
from keras_treenlp.serving.rows import parse_texts
from keras_treenlp.serving.samples import Samples
from keras_treenlp.serving.signatures import DEFAULT, Signature, Tensors


def signatures(model: TreeParser) -> dict[str, Signature]:
    def parse(text: tf.Tensor) -> Tensors:
        trees, structure, errors = parse_texts(text, model.parser)
        outputs = {**structure, "tokens": trees["tokens"]}
        if model.labels:
            # The label head wants a word on every leaf, and an empty text has none.
            sizes = tf.gather(structure["length"], rows_of_values(trees["tokens"].row_splits))
            tokens = trees["tokens"].values
            tokens = tf.where(tf.equal(sizes, 1) & tf.equal(tokens, ""), " ", tokens)
            labelled = model({**trees, "tokens": trees["tokens"].with_values(tokens)})
            outputs |= phrase_outputs(labelled["probabilities"], model.labels.classes)
        return reply(errors, outputs)

    samples = Samples(model.parser.embedding)
    expected = [tree.parents() for tree in samples.parsed(model.parser)]
    return {DEFAULT: Signature(parse, samples.text_request(), "parents", expected)}
