"""What a model of texts starts from, unless it is told otherwise."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from keras_treenlp.cells import Cell
from keras_treenlp.data.stream import TreeStream
from keras_treenlp.data.vectors import WordVectors
from keras_treenlp.data.vocabulary import all_vectors
from keras_treenlp.errors import InputError
from keras_treenlp.models.named_layers import BASELINES
from keras_treenlp.models.parser_lookup import ParserLike, get_parser, preset
from keras_treenlp.models.shared_vectors import parser_vectors
from keras_treenlp.models.transfer import Transfer, Vectors
from keras_treenlp.models.unsupervised import PhraseEncoder, WordModel
from keras_treenlp.models.word_rbms import WordRBMs
from keras_treenlp.settings import Value
from keras_treenlp.text.parser import Parser
from keras_treenlp.training.recipe import Recipe, RecipeLike
from keras_treenlp.trees import Tree

_WITH_HEAD_FIRST = {"head_first": True, "pooling": True, "ngrams": True, "negations": 300}
GENTLE: dict[str, Value] = {
    "learning_rate": 0.05,
    "initial_accumulator": 0.1,
    "average_steps": 100,
    "root_weight": 4.0,
    "dropout": 0.1,
    "embedding_dropout": 0.3,
    "word_init_scale": 0.0,
}
"""The defaults for tuning a cell that already composes, under a head that already fits."""
_TASKS = ("classify", "score", "multilabel")
_SIZES = ("model", "units", "embedding_dim", "lowercase")


class Start(NamedTuple):
    """Stands for the arguments of `TreeClassifier.from_trees`.

    Attributes:
        pretrained: The words of a pre-trained `init` whose place the preset has taken.
    """

    settings: Mapping[str, Any]
    vectors: Vectors
    init: Any
    parser: ParserLike | None
    pretrained: tuple[WordVectors, ...] = ()


def wants_head_first(recipe: Recipe, trees: Iterable[Tree], parser: ParserLike | None) -> bool:
    """Unless the recipe says, texts get `head_first` if no model is named."""
    if recipe.task not in _TASKS or recipe.model in BASELINES:
        return False
    if "head_first" in (given := recipe.given()):
        return recipe.head_first
    return parser is not None and "model" not in given and _are_texts(trees)


def choose_start(
    trees: Iterable[Tree],
    cell: Cell | str | None,
    recipe: RecipeLike,
    settings: Mapping[str, Any],
    transfer: Transfer,
    parser: ParserLike | None,
) -> Start:
    """With `head_first`, a model that has no start of its own gets the preset's cell if it fits."""
    named = {"model": cell} if isinstance(cell, str) else {}
    wanted = Recipe.resolve(recipe, **{**settings, **named})
    given, source, vectors = wanted.given(), transfer.source, transfer.vectors
    if not wants_head_first(wanted, trees, None if isinstance(cell, Cell) else parser):
        if wanted.ngrams:
            raise InputError("`ngrams` needs head_first = true. Set both to the same value.")
        return Start(settings, vectors, source, parser)
    settings = {**settings, **{k: v for k, v in _WITH_HEAD_FIRST.items() if k not in given}}
    # Pre-trained words can stand beside the preset only as scores of n-grams.
    is_beside = isinstance(source, WordModel) and given.get("ngrams", True)
    is_beside = is_beside and not isinstance(source, PhraseEncoder)  # Its cell composes already.
    has_own_start = isinstance(cell, Cell) or (source is not None and not is_beside)
    if has_own_start or parser is None or not _preset_suits(wanted, vectors, get_parser(parser)):
        return Start(settings, vectors, source, parser)
    if isinstance(source, WordRBMs):
        source.warn_of_words_only()
    pretrained = () if source is None else (words_of(source),)
    return Start(settings, None, preset(), preset().parser, pretrained)


def words_of(model: WordModel) -> WordVectors:
    return all_vectors(model.embedding, model.recipe.embedding_dim)


def _are_texts(trees: Iterable[Tree]) -> bool:
    """A treebank labels most of its phrases, and that is enough to teach a new cell."""
    if isinstance(trees, TreeStream):
        return False
    labels = words = 0
    for tree in trees:
        labels += sum(bool(node.label) for node in tree.nodes())
        words += max(len(tree.tokens()), 1)
    return labels <= words


def _preset_suits(recipe: Recipe, vectors: Vectors, parser: Parser) -> bool:
    """With another parser, a model takes nothing from the preset."""
    if parser_vectors(parser) is None or not _is_copy(parser, preset().parser):
        return False
    if vectors is not None and getattr(vectors, "layer", None) is not parser_vectors(parser):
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
