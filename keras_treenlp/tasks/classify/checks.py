"""What the checks need to know of a classifier."""

import keras
import tensorflow as tf

from keras_treenlp.models.node_model import NodeModel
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
        ids += [own[id(node)] for node in tree.nodes()]
    return ids


def root_loss(model: NodeModel, trees: list[Tree], roots: tf.Tensor) -> tf.Tensor | None:
    """None if a root has no class."""
    classes = [model.labels.ids.get(tree.label or "", -1) for tree in trees]
    if min(classes) < 0:
        return None
    logits = model.output_layer(roots)
    losses = keras.losses.sparse_categorical_crossentropy(tf.constant(classes), logits, True)
    return tf.reduce_sum(losses)
