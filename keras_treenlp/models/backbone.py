"""Makes a model's embedding and encoder from its recipe and training data."""

import difflib
import inspect
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import keras
import numpy as np

from keras_treenlp.cells.cell import CELLS, Cell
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
from keras_treenlp.models.baseline_names import BASELINES
from keras_treenlp.models.transfer import Transfer
from keras_treenlp.training.recipe import Recipe, RecipeLike

_Layer = TypeVar("_Layer", bound=keras.layers.Layer)


def start_recipe(
    cell: Cell | str | None,
    recipe: RecipeLike,
    settings: Mapping[str, Any],
    start: Transfer | None = None,
) -> Recipe:
    """Resolves the settings, and seeds Keras if they hold a seed."""
    settings = dict(settings)
    if isinstance(cell, Cell):
        if cell.units and settings.get("units") not in (None, cell.units):
            raise InputError(f"The cell has {cell.units} units already, so leave `units` out.")
        names = [name for name, kind in CELLS.items() if kind is type(cell)]
        settings |= {"model": names[0] if names else type(cell).__name__, "units": cell.units}
    elif cell is not None:
        settings["model"] = cell
    resolved = Recipe.resolve(recipe, **settings)
    if isinstance(cell, Cell):
        for name in resolved.cell_options().keys() & settings.keys():
            if settings[name] is not None:
                raise InputError(f"The cell is made already, so pass `{name}` to its constructor.")
    if start is not None:
        resolved = start.inherit(resolved)
    if resolved.seed is not None:
        keras.utils.set_random_seed(resolved.seed)
    return resolved


def embedding_for(
    tokens: Iterable[str],
    recipe: Recipe,
    start: Transfer,
    categories: Sequence[str] = (),
    cell_columns: int = 0,
) -> tuple[TreeEmbedding, Recipe]:
    """Also gives the recipe back, since pretrained vectors settle `embedding_dim`.

    A word's row is its vector, then `cell_columns` numbers for the cell.
    """
    counts, vectors = count_words(tokens, recipe.lowercase), start.vectors
    counts = Counter({word: n for word, n in counts.items() if n >= recipe.min_word_count})
    if not counts and recipe.min_word_count > 1:
        raise InputError(
            f"No word occurs {recipe.min_word_count} times. Add text, or set min_word_count = 1."
        )
    if start.source is not None:
        counts, vectors = start.known_words(counts)
    if vectors is not None:
        if not isinstance(vectors, WordVectors):
            vectors = load_vectors(vectors, counts, recipe.lowercase, recipe.max_extra_words)
        if "embedding_dim" not in recipe.given():
            recipe = recipe.replace(embedding_dim=vectors.matrix.shape[1])
        if cell_columns:
            vectors = _widened(vectors, recipe, cell_columns)
    embedding = make_embedding(
        counts,
        recipe.embedding_dim + cell_columns,
        vectors,
        recipe.tune_vectors,
        categories=categories,
        lowercase=recipe.lowercase,
        init_scale=recipe.word_init_scale,
        dropout=recipe.embedding_dropout,
        word_dropout=recipe.word_dropout,
        regularizer=keras.regularizers.L2(recipe.word_l2) if recipe.word_l2 else None,
        name="embedding",
    )
    return embedding, recipe


def spelling_for(words: Sequence[str], recipe: Recipe, width: int) -> TreeEmbedding | None:
    return make_spelling(
        words,
        recipe.suffix_length,
        recipe.capitals,
        width,
        init_scale=recipe.word_init_scale,
        dropout=recipe.embedding_dropout,
        word_dropout=recipe.word_dropout,
    )


def _widened(vectors: WordVectors, recipe: Recipe, columns: int) -> WordVectors:
    if not recipe.tune_vectors:
        raise InputError(
            f"{recipe.model} trains weights that lie in one row with a word's vector, so it "
            "cannot keep pretrained vectors fixed. Set tune_vectors = true."
        )
    check_width(vectors, recipe.embedding_dim)
    return WordVectors(vectors.words, np.pad(vectors.matrix, [(0, 0), (0, columns)]))


def make_cell(recipe: Recipe) -> Cell:
    if recipe.model in CELLS:
        return make_layer(CELLS[recipe.model], "cell", recipe, units=recipe.units)
    if recipe.model in BASELINES:
        raise InputError(
            f"{recipe.model} is a baseline, not a cell. It only classifies nodes: "
            f'use --task classify, or `tn.BaselineClassifier.from_trees(trees, "{recipe.model}")`.'
        )
    (nearest,) = difflib.get_close_matches(recipe.model, [*CELLS, *BASELINES], n=1, cutoff=0)
    raise InputError(
        f"Unknown model {recipe.model!r}. Did you mean {nearest!r}? "
        f"The cells are {', '.join(sorted(CELLS))}. The baselines are {', '.join(BASELINES)}."
    )


def make_layer(kind: type[_Layer], noun: str, recipe: Recipe, **arguments: Any) -> _Layer:
    """Makes a cell or a baseline with the recipe's options, and refuses those that it lacks."""
    options = recipe.cell_options()
    layers = kind.__mro__[: kind.__mro__.index(keras.layers.Layer)]
    constructors = [inspect.getattr_static(parent, "__init__") for parent in layers]
    accepted = {name for init in constructors for name in inspect.signature(init).parameters}
    if refused := sorted(options.keys() - accepted):
        raise InputError(f"The {noun} {recipe.model} has no setting `{refused[0]}`. Leave it out.")
    try:
        return kind(**arguments, **options)
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot make the {noun} {recipe.model}: {error}") from error


def make_backbone(
    census: Census, cell: Cell | str | None, recipe: Recipe, start: Transfer
) -> tuple[TreeEmbedding, TreeEncoder, Recipe]:
    """A `cell` object is used as it is; otherwise the recipe names one."""
    cell = cell if isinstance(cell, Cell) else start.cell() or make_cell(recipe)
    found = census.categories
    categories = start.categories(found if recipe.use_categories else [])
    if cell.needs_categories and not categories:
        remedy = (
            "these trees have none. Read a parser's brackets with --brackets category "
            '(in Python, brackets="category"), or use CoNLL-U, whose relations are categories.'
        )
        remedy = "use_categories is false. Set it to true." if found else remedy
        raise InputError(f"{recipe.model} needs categories such as NP or nsubj, but {remedy}")
    if not cell.built:
        cell.adapt(census.trees, categories)
    embedding, recipe = embedding_for(
        census.tokens, recipe, start, categories, cell.reserve_word_columns()
    )
    encoder = TreeEncoder(
        cell, embedding.num_categories, recipe.composition_dropout, name="encoder"
    )
    return embedding, encoder, recipe


def build_backbone(embedding: TreeEmbedding, encoder: TreeEncoder) -> int:
    """Makes the encoder's weights, and gives the width of its output."""
    if not encoder.built:
        encoder.build({"vectors": (None, None, embedding.embedding_dim)})
    return encoder.units
