"""Small requests in a model's own words, for its signatures."""

import warnings
from collections.abc import Mapping, Sequence
from itertools import cycle, islice

import tensorflow as tf

from keras_treenlp.layers import TreeEmbedding
from keras_treenlp.serving.signatures import Tensors
from keras_treenlp.text.parse_texts import parse
from keras_treenlp.text.parser import Parser
from keras_treenlp.trees import Tree

# Binary, of mixed arity, and a lone word; all in pre-order.
_SHAPES = ([-1, 0, 1, 1, 0, 4, 4, 6, 6], [-1, 0, 0, 2, 0, 4, 4], [-1])
_UNKNOWN = "zqxjk"


class Samples:
    """A few `trees` and their `texts`, in words of the embedding and one that it lacks."""

    def __init__(self, embedding: TreeEmbedding) -> None:
        fixed = embedding.fixed.vocabulary.names if embedding.fixed else ()
        known = [*embedding.vocabulary, *fixed]
        words = cycle([*islice((word for word in known if 0 < len(word) < 30), 8), _UNKNOWN])
        categories = cycle([*embedding.categories[:4], None])
        self._has_categories = bool(embedding.categories)
        self.trees = [
            Tree.from_parents(
                parents,
                tokens=[None if node in parents else next(words) for node in range(len(parents))],
                categories=[next(categories) for _ in parents],
            )
            for parents in _SHAPES
        ]
        self.texts = [" ".join(tree.tokens()) for tree in self.trees]

    def text_request(self) -> Tensors:
        return {"text": tf.constant(self.texts)}

    def tree_request(self, prefix: str = "", trees: Sequence[Tree] = ()) -> Tensors:
        """For `trees` if given, and else its own. `prefix` comes before each tensor's name."""
        trees = trees or self.trees
        columns: dict[str, Sequence[Sequence[int | str]]] = {
            "parents": [tree.parents() for tree in trees],
            "tokens": [[node.token or "" for node in tree.nodes()] for tree in trees],
        }
        if self._has_categories:
            columns["categories"] = [[n.category or "" for n in tree.nodes()] for tree in trees]
        return {prefix + key: tensor for key, tensor in padded_request(columns).items()}

    def parsed(self, parser: Parser) -> list[Tree]:
        with warnings.catch_warnings(action="ignore"):  # These are not a user's words.
            return parse(self.texts, parser)


def padded_request(columns: Mapping[str, Sequence[Sequence[int | str]]]) -> Tensors:
    """Pads the rows of each column, and adds the `length` of each row of "tokens"."""
    request = {key: tf.ragged.constant(rows).to_tensor() for key, rows in columns.items()}
    return request | {"length": tf.constant([len(row) for row in columns["tokens"]])}
