"""What the checks need to know of a model of phrases."""

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.models.node_model import NodeModel
from keras_treenlp.tasks.exam import NEAR, Exam
from keras_treenlp.trees import Tree


def phrase_ids(model: NodeModel, trees: list[Tree]) -> list[int]:
    """A number for each node, the same for those that no weights could tell apart."""
    skips_chains = model.encoder is None or model.encoder.cell.arity is not None
    categories = bool(model.embedding.categories)
    known: dict[object, int] = {}
    ids = []
    for tree in trees:
        own: dict[int, int] = {}
        for node in reversed(tree.nodes()):
            below = tuple(own[id(child)] for child in node.children)
            word = node.token.lower() if node.token and model.recipe.lowercase else node.token
            key = word, node.category if categories else None, below
            takes_childs_state = skips_chains and len(below) == 1 and word is None
            own[id(node)] = below[0] if takes_childs_state else known.setdefault(key, len(known))
        root, *others = (own[id(node)] for node in tree.nodes())
        if model.top_down is not None:  # A phrase's answer then depends on its whole tree.
            others = [known.setdefault((root, at), len(known)) for at in range(len(others))]
        ids += [root, *others]
    return ids


def exam_on_rows(model: NodeModel, trees: list[Tree], are_scores: bool) -> Exam:
    """For a `RowHead`. Each number of each labelled node is a question."""
    inputs, batch_targets, *_ = next(iter(model.labelled_batches(trees, len(trees))))
    rows, ids = batch_targets.values.numpy(), phrase_ids(model, trees)
    nodes, columns = np.nonzero(~np.isnan(rows))

    def ask() -> list[float]:
        answers = model.head.answers(model(inputs)).numpy()
        return answers.reshape(rows.shape)[nodes, columns].tolist()

    questions = [(ids[node], column) for node, column in zip(nodes, columns, strict=True)]
    targets = rows[nodes, columns]
    margin = NEAR * float(np.ptp(targets)) if are_scores else 0.0
    return Exam(questions, targets.tolist(), ask, margin)


def root_loss(model: NodeModel, trees: list[Tree], roots: tf.Tensor) -> tf.Tensor | None:
    """For a classifier. None if a root has no class."""
    classes = [model.labels.ids.get(tree.label or "", -1) for tree in trees]
    if min(classes) < 0:
        return None
    logits = model.output_layer(roots)
    losses = keras.losses.sparse_categorical_crossentropy(tf.constant(classes), logits, True)
    return tf.reduce_sum(losses)
