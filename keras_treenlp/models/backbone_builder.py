"""Makes a new model's backbone from its recipe, its training data and what it starts from."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import keras
import numpy as np

from keras_treenlp.cells.cell import CELLS, Cell
from keras_treenlp.cells.pooled import PooledCell
from keras_treenlp.data.census import Census
from keras_treenlp.data.vectors import WordVectors
from keras_treenlp.data.vocabulary import (
    check_width,
    count_words,
    load_vectors,
    make_embedding,
    make_spelling,
)
from keras_treenlp.errors import InputError
from keras_treenlp.layers import TreeEmbedding, TreeEncoder
from keras_treenlp.layers.baseline import Baseline
from keras_treenlp.models.named_layers import make_baseline, make_cell
from keras_treenlp.models.parser_lookup import ParserLike, frozen_parser
from keras_treenlp.models.shared_vectors import defaults_for_text
from keras_treenlp.models.transfer import Body, Init, Transfer, Vectors
from keras_treenlp.settings import Value
from keras_treenlp.text.parser import Parser
from keras_treenlp.training.recipe import Recipe, RecipeLike

_Model = TypeVar("_Model", bound=keras.Model)


class BackboneBuilder:
    """Settles the recipe, makes the layers, and copies in what the model starts from.

    The recipe's seed is set just before the first layer is made, since loading a model or a
    parser draws random numbers too.

    Args:
        cell: A cell, which is used as it is, or the name of a cell or baseline.
        recipe: As in `TreeClassifier.from_trees`, and so are `settings`, `vectors` and `init`.
        body: What the new model can take over from `init`. See `Body`.

    Attributes:
        recipe: The settings so far. Pretrained vectors settle `embedding_dim`, so read it last.

    Example:
        builder = BackboneBuilder("rnn", None, {"units": 8})
        embedding, encoder = builder.with_cell(Census(trees))
        model = builder.finish(MyModel(embedding, encoder, builder.recipe))
    """

    def __init__(
        self,
        cell: Cell | str | None,
        recipe: RecipeLike,
        settings: Mapping[str, Any],
        *,
        vectors: Vectors = None,
        init: Init = None,
        body: Body = "cell",
    ) -> None:
        self.transfer = Transfer(vectors, init)
        self.recipe = self.transfer.inherit(_resolve(cell, recipe, settings), body)
        self._cell = cell if isinstance(cell, Cell) else None
        self._is_seeded = False

    def set_default(self, name: str, value: Value) -> None:
        """Changes a setting, unless the recipe was given it."""
        if name not in self.recipe.given():
            self.recipe = self.recipe.replace(**{name: value})

    def carry(self, parser: ParserLike | None) -> Parser | None:
        """The parser for the model: `parser`, with the defaults for text, or else `init`'s."""
        carried = frozen_parser(parser or self.transfer.parser)
        if parser:
            self.recipe = defaults_for_text(carried, self.recipe, self.transfer)
        return carried

    def with_cell(self, census: Census, pooling: bool = False) -> tuple[TreeEmbedding, TreeEncoder]:
        self._seed()
        recipe, found = self.recipe, census.categories
        cell = self._cell or self.transfer.cell() or make_cell(recipe)
        categories = self.transfer.categories(found if recipe.use_categories else [])
        if cell.needs_categories and not categories:
            remedy = (
                "these trees have none. Read a parser's brackets with --brackets category "
                '(in Python, brackets="category"), or use CoNLL-U, whose relations are categories.'
            )
            remedy = "use_categories is false. Set it to true." if found else remedy
            raise InputError(f"{recipe.model} needs categories such as NP or nsubj, but {remedy}")
        if not cell.built:
            cell.adapt(census.trees, categories)
        embedding = self.embedding(census.tokens, categories, cell.reserve_word_columns())
        cell = PooledCell(cell) if pooling else cell
        dropout = recipe.composition_dropout
        return embedding, TreeEncoder(cell, embedding.num_categories, dropout, name="encoder")

    def baseline(self) -> Baseline:
        self._seed()
        return make_baseline(self.recipe)

    def embedding(
        self, tokens: Iterable[str], categories: Sequence[str] = (), cell_columns: int = 0
    ) -> TreeEmbedding:
        """A word's row is its vector, then `cell_columns` numbers for the cell."""
        self._seed()
        recipe, vectors = self.recipe, self.transfer.vectors
        counts = count_words(tokens, recipe.lowercase)
        counts = Counter({word: n for word, n in counts.items() if n >= recipe.min_word_count})
        if not counts and recipe.min_word_count > 1:
            raise InputError(
                f"No word occurs {recipe.min_word_count} times. "
                "Add text, or set min_word_count = 1."
            )
        if self.transfer.source is not None:
            counts, vectors = self.transfer.known_words(counts)
        if vectors is not None:
            if not isinstance(vectors, WordVectors):
                vectors = load_vectors(vectors, counts, recipe.lowercase, recipe.max_extra_words)
            self.set_default("embedding_dim", vectors.matrix.shape[1])
            if cell_columns:
                vectors = _widened(vectors, self.recipe, cell_columns)
        return make_embedding(
            counts,
            self.recipe.embedding_dim + cell_columns,
            vectors,
            recipe.tune_vectors,
            categories=categories,
            lowercase=recipe.lowercase,
            shortens_words=True,
            regularizer=keras.regularizers.L2(recipe.word_l2) if recipe.word_l2 else None,
            name="embedding",
            **self._table_options(),
        )

    def spelling(self, words: Sequence[str], width: int) -> TreeEmbedding | None:
        """Vectors for the endings and capitals of words, if the recipe asks for either."""
        self._seed()
        features = self.recipe.suffix_length, self.recipe.capitals
        return make_spelling(words, *features, width, **self._table_options())

    def finish(self, model: _Model, head: str | None = None) -> _Model:
        """Gives `model` the weights of `init`. Of several heads there, the one named serves."""
        self.transfer.fill(model, head)
        return model

    def _seed(self) -> None:
        if self.recipe.seed is not None and not self._is_seeded:
            keras.utils.set_random_seed(self.recipe.seed)
        self._is_seeded = True

    def _table_options(self) -> dict[str, Any]:
        return {
            "init_scale": self.recipe.word_init_scale,
            "dropout": self.recipe.embedding_dropout,
            "word_dropout": self.recipe.word_dropout,
        }


def _resolve(cell: Cell | str | None, recipe: RecipeLike, settings: Mapping[str, Any]) -> Recipe:
    if not isinstance(cell, Cell):
        return Recipe.resolve(recipe, **(settings if cell is None else {**settings, "model": cell}))
    if cell.units and settings.get("units") not in (None, cell.units):
        raise InputError(f"The cell has {cell.units} units already, so leave `units` out.")
    name = next((name for name, kind in CELLS.items() if kind is type(cell)), type(cell).__name__)
    resolved = Recipe.resolve(recipe, **{**settings, "model": name, "units": cell.units})
    for option in resolved.cell_options():
        if settings.get(option) is not None:
            raise InputError(f"The cell is made already, so pass `{option}` to its constructor.")
    return resolved


def _widened(vectors: WordVectors, recipe: Recipe, columns: int) -> WordVectors:
    if not recipe.tune_vectors:
        raise InputError(
            f"{recipe.model} trains weights that lie in one row with a word's vector, so it "
            "cannot keep pretrained vectors fixed. Set tune_vectors = true."
        )
    check_width(vectors, recipe.embedding_dim)
    return WordVectors(vectors.words, np.pad(vectors.matrix, [(0, 0), (0, columns)]))
