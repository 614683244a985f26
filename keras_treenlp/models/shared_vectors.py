"""The word vectors that a classifier shares with the parser that it carries."""

from typing import Any

import keras

from keras_treenlp.cells.cell import CELLS
from keras_treenlp.data.vocabulary import vectors_of
from keras_treenlp.layers.embedding import TreeEmbedding
from keras_treenlp.layers.fixed_vectors import FixedVectors
from keras_treenlp.models.named_layers import counts_words
from keras_treenlp.models.parser_lookup import ParserLike
from keras_treenlp.models.transfer import Transfer
from keras_treenlp.text.greedy_parser import GreedyParser
from keras_treenlp.text.parser import Parser
from keras_treenlp.training.recipe import Recipe

_INHERIT_WEIGHT = 2.0
_OF_PARSER = "parser"


def parser_vectors(parser: ParserLike | None) -> FixedVectors | None:
    return parser.embedding.fixed if isinstance(parser, GreedyParser) else None


def share_words(config: dict[str, Any], embedding: TreeEmbedding, parser: Parser | None) -> None:
    """Marks a table that the two share, as Keras loses track of a layer shared this deep."""
    if embedding.fixed is not None and embedding.fixed is parser_vectors(parser):
        config["embedding"]["config"]["fixed"] = _OF_PARSER


def pop_words(config: dict[str, Any], custom_objects: Any) -> dict[str, Any]:
    """Takes the embedding and the parser out of `config`, and makes them. Undoes `share_words`."""
    parser = keras.saving.deserialize_keras_object(config.pop("parser"), custom_objects)
    embedding = config.pop("embedding")
    if embedding["config"]["fixed"] == _OF_PARSER:
        embedding = embedding | {"config": embedding["config"] | {"fixed": parser_vectors(parser)}}
    embedding = keras.saving.deserialize_keras_object(embedding, custom_objects)
    return {"embedding": embedding, "parser": parser}


def defaults_for_text(parser: ParserLike | None, recipe: Recipe, transfer: Transfer) -> Recipe:
    """With a parser, a classifier starts from its vectors, and phrases learn from their text."""
    if parser is None or counts_words(recipe):
        return recipe
    if "inherit_weight" not in (given := recipe.given()):
        recipe = recipe.replace(inherit_weight=_INHERIT_WEIGHT)
    has_no_start = transfer.vectors is None and transfer.source is None
    if has_no_start and isinstance(parser, GreedyParser) and (fixed := parser_vectors(parser)):
        same_width = given.get("embedding_dim") in (None, fixed.embedding_dim)
        if same_width and recipe.lowercase == parser.embedding.lowercase:
            transfer.vectors = vectors_of(fixed)
            must_tune = recipe.model in CELLS and CELLS[recipe.model].widens_words
            if "tune_vectors" not in given and not must_tune:  # A label per text is too little.
                recipe = recipe.replace(tune_vectors=False)
    return recipe
