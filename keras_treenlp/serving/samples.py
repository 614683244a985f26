"""A request for each signature, with the Keras model's own answer to it.

They give the signatures their types, warm the server up, and check the export.
"""

import warnings
from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_treenlp.models.parser_lookup import parse
from keras_treenlp.serving.signatures import DEFAULT, SIDES, Tensors
from keras_treenlp.text.parser import Parser
from keras_treenlp.trees import Tree

# Binary, of mixed arity, and a lone word; all in pre-order.
_SHAPES = ([-1, 0, 1, 1, 0, 4, 4, 6, 6], [-1, 0, 0, 2, 0, 4, 4], [-1])
_UNKNOWN = "zqxjk"


class Sample(NamedTuple):
    """Row i of the reply's `output` must begin with `expected[i]`, if there is one."""

    request: Tensors
    output: str | None = None
    expected: Sequence[Any] = ()


def tree_request(trees: Sequence[Tree], categories: bool = False, side: str = "") -> Tensors:
    """For trees whose words are in the order of their nodes."""
    columns = {
        "parents": [tree.parents() for tree in trees],
        "tokens": [[node.token or "" for node in tree.nodes()] for tree in trees],
    }
    if categories:
        columns["categories"] = [[node.category or "" for node in tree.nodes()] for tree in trees]
    return _padded(columns, side)


def _padded(columns: dict[str, Any], side: str = "") -> Tensors:
    request = {side + key: tf.ragged.constant(rows).to_tensor() for key, rows in columns.items()}
    return request | {f"{side}length": tf.constant([*map(len, columns["tokens"])])}


def _trees_for(embedding: Any) -> list[Tree]:
    known = [*embedding.vocabulary, *(embedding.fixed.vocabulary.names if embedding.fixed else ())]
    words = cycle([*islice((word for word in known if 0 < len(word) < 30), 8), _UNKNOWN])
    categories = cycle([*embedding.categories[:4], None])
    return [
        Tree.from_parents(
            parents,
            tokens=[None if node in parents else next(words) for node in range(len(parents))],
            categories=[next(categories) for _ in parents],
        )
        for parents in _SHAPES
    ]


def samples_of(model: Any, parser: Parser | None) -> dict[str, Sample]:
    task = model.recipe.task
    embedding = model.parser.embedding if task == "parse" else model.embedding
    trees, has_categories = _trees_for(embedding), bool(embedding.categories)
    sentences = [tree.tokens() for tree in trees]
    texts = [" ".join(words) for words in sentences]
    on_texts, on_trees = {"text": tf.constant(texts)}, tree_request(trees, has_categories)

    def predicted(examples: Any) -> list[np.ndarray]:
        return [np.asarray(row) for row in model.predict(examples, verbose=0)]

    def parsed(by: Parser) -> list[Tree]:
        with warnings.catch_warnings(action="ignore"):  # These are not a user's words.
            return parse(texts, by)

    if task == "parse":
        return {DEFAULT: Sample(on_texts, "parents", [t.parents() for t in parsed(model.parser)])}
    if task == "tag":
        request = _padded({"tokens": sentences})
        return {DEFAULT: Sample(request, "probabilities", predicted(sentences))}
    if task == "pair":
        sides = trees, trees[1:] + trees[:1]
        first, second = map(tree_request, sides, [has_categories] * 2, SIDES)
        output = "probabilities" if hasattr(model, "classes") else "score"
        expected = predicted(list(zip(*sides, strict=True)))
        return {DEFAULT: Sample(first | second, output, expected), "tree_vectors": Sample(on_trees)}
    labelled = Sample(on_trees, "phrase_probabilities", predicted(trees))
    samples = {DEFAULT: labelled, "trees": labelled, "tree_vectors": Sample(on_trees)}
    if parser is None:
        return samples
    nodes = predicted(parsed(parser))
    return samples | {
        DEFAULT: Sample(on_texts, "probabilities", [rows[0] for rows in nodes]),
        "phrases": Sample(on_texts, "phrase_probabilities", nodes),
        "vectors": Sample(on_texts),
    }
