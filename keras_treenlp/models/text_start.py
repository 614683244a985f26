"""What a classifier of texts starts from, unless it is told otherwise."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from keras_treenlp.cells import Cell
from keras_treenlp.data.census import Census
from keras_treenlp.data.stream import TreeStream
from keras_treenlp.data.vectors import WordVectors
from keras_treenlp.data.vocabulary import all_vectors
from keras_treenlp.errors import InputError
from keras_treenlp.models.parser_lookup import ParserLike, get_parser, preset
from keras_treenlp.models.shared_vectors import parser_vectors
from keras_treenlp.models.transfer import Transfer
from keras_treenlp.models.unsupervised import WordModel
from keras_treenlp.settings import Value
from keras_treenlp.text.parser import Parser
from keras_treenlp.training.recipe import Recipe, RecipeLike

_WITH_HEAD_FIRST = {"head_first": True, "pooling": True, "ngrams": True, "negations": 300}
GENTLE: dict[str, Value] = {
    "learning_rate": 0.1,
    "initial_accumulator": 0.1,
    "dropout": 0.3,
    "embedding_dropout": 0.3,
    "word_init_scale": 0.0,
}
"""The defaults for tuning a cell that already composes, under a head that already fits."""
_SIZES = ("model", "units", "embedding_dim", "lowercase")


class Start(NamedTuple):
    """Stands for the arguments of `TreeClassifier.from_trees`.

    Attributes:
        model: The `init` of the backbone.
        pretrained: The words of a pre-trained `init` whose place the preset has taken.
    """

    settings: Mapping[str, Any]
    model: Any
    parser: ParserLike | None
    pretrained: WordVectors | None = None


def choose_start(
    census: Census,
    cell: Cell | str | None,
    recipe: RecipeLike,
    settings: Mapping[str, Any],
    transfer: Transfer,
    parser: ParserLike | None,
) -> Start:
    """Texts get `head_first` unless a cell is named, and then the preset's cell if it fits."""
    named = {"model": cell} if isinstance(cell, str) else {}
    wanted = Recipe.resolve(recipe, **{**settings, **named})
    given, source = wanted.given(), transfer.source
    names_cell = cell is not None or "model" in given
    if not given.get("head_first", parser is not None and not names_cell and _are_texts(census)):
        if wanted.ngrams or wanted.negations:
            raise InputError("`ngrams` and `negations` need head_first = true. Set that too.")
        return Start(settings, source, parser)
    settings = {**settings, **{k: v for k, v in _WITH_HEAD_FIRST.items() if k not in given}}
    has_own_start = transfer.vectors is not None or isinstance(cell, Cell)
    has_own_start |= source is not None and not isinstance(source, WordModel)
    if has_own_start or parser is None or not _preset_suits(wanted, get_parser(parser)):
        return Start(settings, source, parser)
    words = source and all_vectors(source.embedding, source.recipe.embedding_dim)
    return Start(settings, preset(), preset().parser, words)


def _are_texts(census: Census) -> bool:
    """A treebank labels most of its phrases, and that is enough to teach a new cell."""
    return not isinstance(census.trees, TreeStream) and (
        census.labels.total() <= max(census.tokens.total(), len(census.trees))
    )


def _preset_suits(recipe: Recipe, parser: Parser) -> bool:
    """With another parser, a model takes nothing from the preset."""
    if parser_vectors(parser) is None or not _is_copy(parser, preset().parser):
        return False
    own, given = preset().recipe.to_dict(), recipe.given()
    names = [*_SIZES, *recipe.cell_options()]
    return all(given[name] == own.get(name) for name in names if name in given)


def _is_copy(parser: Parser, original: Parser) -> bool:
    """A pre-trained model's file may carry one."""
    if parser is original:
        return True
    weights, others = parser.get_weights(), original.get_weights()
    return len(weights) == len(others) and all(map(np.array_equal, weights, others))
