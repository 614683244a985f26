"""What a new model starts from: nothing, pretrained word vectors, or another model."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeAlias, TypeVar

import keras

from keras_treenlp.cells.cell import Cell
from keras_treenlp.data.vectors import WordVectors
from keras_treenlp.data.vocabulary import all_vectors
from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.layers import TreeEmbedding
from keras_treenlp.models.copying import copy_output, copy_weights, copy_words
from keras_treenlp.training.recipe import Recipe

Vectors = PathLike | WordVectors | None
Init: TypeAlias = PathLike | keras.Model | None
_Model = TypeVar("_Model", bound=keras.Model)

_OF_WORDS = ("embedding_dim", "lowercase")
_OF_BODY = ("model", "units")
_OF_HEAD = (
    *("hidden_units", "hidden_activation", "score_bins", "window", "suffix_length", "capitals"),
    *("context_layers", "context_units"),
)
_WITH_CELLS = ("classify", "pair", "pretrain", "multitask")


class Transfer:
    """Made before the recipe is resolved, as loading a model draws random numbers.

    With `for_cell`, a baseline gives only its words.

    Attributes:
        vectors: Pretrained vectors, if no model is given.
        source: The model, if one is.
    """

    def __init__(self, vectors: Vectors = None, init: Init = None, for_cell: bool = False) -> None:
        if vectors is not None and init is not None:
            raise InputError("The model to start from has word vectors, so leave `vectors` out.")
        self.vectors = vectors
        self.source: Any = init
        if isinstance(init, str | os.PathLike):
            from keras_treenlp.models.loading import load_model  # It imports every model.

            self.source = load_model(init, compile=False)
        if self.source is not None and not hasattr(self.source, "recipe"):
            raise InputError("`init` must be a model that keras-treenlp made, or its file.")
        self._for_cell = for_cell
        self._takes_body = False

    @property
    def parser(self) -> Any:
        """The parser that the source carries or is, if any."""
        return getattr(self.source, "parser", None)

    @property
    def _embedding(self) -> TreeEmbedding:
        return part_with_words(self.source).embedding

    def inherit(self, recipe: Recipe) -> Recipe:
        """Fills in the source's sizes where `recipe` was not given others."""
        if self.source is None:
            return recipe
        old, given = self.source.recipe, recipe.given()
        for name in _OF_WORDS:
            if given.get(name, getattr(old, name)) != getattr(old, name):
                raise InputError(
                    f"The model to start from has {name} = {getattr(old, name)}. Leave it out."
                )
        inherited = {name: getattr(old, name) for name in _OF_WORDS}
        if self._embedding.fixed is not None:
            inherited["tune_vectors"] = old.tune_vectors
        has_cell = self.source.encoder is not None
        is_same_task = (old.task, old.objective) == (recipe.task, recipe.objective)
        is_same_task &= has_cell or not self._for_cell
        if is_same_task or (has_cell and recipe.task in _WITH_CELLS):
            body = {name: getattr(old, name) for name in _OF_BODY} | old.cell_options()
            body |= {name: getattr(old, name) for name in _OF_HEAD if is_same_task}
            if changed := [name for name in body if given.get(name, body[name]) != body[name]]:
                warnings.warn(
                    f"The model to start from has {changed[0]} = {body[changed[0]]}, so only its "
                    "word vectors are taken.",
                    stacklevel=2,
                )
            else:
                inherited, self._takes_body = inherited | body, True
        return Recipe(**(inherited | given))

    def known_words(self, counts: Counter[str]) -> tuple[Counter[str], WordVectors]:
        """Adds the source's trained words to `counts`, and gives all its vectors."""
        old, width = self._embedding, self.source.recipe.embedding_dim
        found = all_vectors(old, width)
        counts = counts.copy()
        counts.update(
            dict(zip(old.vocabulary, old.word_counts.numpy()[1:].astype(int), strict=False))
        )
        # Beside tuned words, the fixed table is not all that a new model could keep fixed.
        is_whole = old.embedding_dim == width and not self.source.recipe.tune_vectors
        return counts, WordVectors(found.words, found.matrix, old.fixed if is_whole else None)

    def categories(self, found: Iterable[str]) -> list[str]:
        """The source's keep their ids."""
        known = self._embedding.categories if self._takes_body else []
        return known + sorted(set(found) - set(known))

    def cell(self) -> Cell | None:
        """A new cell like the source's."""
        if not self._takes_body or self.source.encoder is None:
            return None
        cell = self.source.encoder.cell
        return type(cell).from_config(cell.get_config())

    def has_decoder(self, task: str | None = None) -> bool:
        """Whether `fill` gives an autoencoder its output layer."""
        return self._takes_body and hasattr(self._head(task), "decoder")

    def _head(self, task: str | None) -> Any:
        return getattr(self.source, "heads", {}).get(task, self.source)

    def fill(self, model: _Model, task: str | None = None) -> _Model:
        """Copies the weights that the source has too. Of several heads, that of `task` serves."""
        if self.source is None:
            return model
        old, new = part_with_words(self.source), part_with_words(model)
        # A row may also hold weights of the cell.
        width = old.embedding.embedding_dim if self._takes_body else model.recipe.embedding_dim
        copy_words(old.embedding, new.embedding, width)
        if not self._takes_body:
            return model
        source = self._head(task)
        parts = ["encoder", "baseline"]
        if type(model) is type(source):
            parts += ["hidden_layer", "scorer", "decoder"]
            copy_output(source, model)
        for name in parts:
            copy_weights(getattr(source, name, None), getattr(model, name, None))
        if model.recipe.task == "parse":
            copy_weights(old, new)
        if getattr(old, "spelling", None) and getattr(new, "spelling", None):
            copy_words(old.spelling, new.spelling, old.spelling.embedding_dim)
        return model


def part_with_words(model: Any) -> Any:
    return model.parser if model.recipe.task == "parse" else model
