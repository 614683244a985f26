"""What a new model starts from: nothing, pretrained word vectors, or another model."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

import keras

from keras_treenlp.cells.cell import Cell
from keras_treenlp.cells.pooled import unpooled
from keras_treenlp.data.vectors import WordVectors
from keras_treenlp.data.vocabulary import all_vectors
from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.layers import TreeEmbedding
from keras_treenlp.layers.baseline_readers import Recurrent
from keras_treenlp.models.copying import copy_lstm, copy_output, copy_weights, copy_words
from keras_treenlp.settings import CELL_SETTINGS
from keras_treenlp.text.parser import Parser
from keras_treenlp.training.recipe import Recipe

Vectors = PathLike | WordVectors | None
Init: TypeAlias = PathLike | keras.Model | None
Body = Literal["cell", "any", "own"]
"""What lies on a new model's words: a cell, whatever its recipe names, or a network of its own.

The first two take a cell from a model of any task. The last two take more from one of their task.
"""

_OF_WORDS = ("embedding_dim", "lowercase")
_OF_BODY = ("model", "units")
_OF_HEAD = (
    *("hidden_units", "hidden_activation", "score_bins", "window", "suffix_length", "capitals"),
    *("context_layers", "context_units"),
)


class Transfer:
    """Hands a new model the words, the sizes and the weights of what it starts from.

    Attributes:
        vectors: Pretrained vectors, if no model is given.
        source: The model, if one is.
    """

    def __init__(self, vectors: Vectors = None, init: Init = None) -> None:
        if vectors is not None and init is not None:
            raise InputError("The model to start from has word vectors, so leave `vectors` out.")
        self.vectors = vectors
        self.source: Any = init
        if isinstance(init, str | os.PathLike):
            from keras_treenlp.models.loading import load_model  # It imports every model.

            self.source = load_model(init, compile=False)
        if self.source is not None and not hasattr(self.source, "backbone"):
            raise InputError("`init` must be a model that keras-treenlp made, or its file.")
        self._takes_body = self._takes_rbms = False

    @property
    def parser(self) -> Parser | None:
        """The parser that the source carries or is, if any."""
        return getattr(self.source, "parser", None)

    @property
    def _embedding(self) -> TreeEmbedding:
        return self.source.backbone.embedding

    def inherit(self, recipe: Recipe, body: Body) -> Recipe:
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
        # A language model predicts with its word vectors, so it cannot keep them fixed.
        if self._embedding.fixed is not None and recipe.objective != "language_model":
            inherited["tune_vectors"] = old.tune_vectors
        if old.objective == "rbm" and recipe.objective != "rbm":
            sizes = self.source.settings_for(recipe)
            self._takes_rbms = bool(sizes)
            return Recipe(**(inherited | sizes | given))
        has_cell = self.source.encoder is not None
        is_same_task = (old.task, old.objective) == (recipe.task, recipe.objective)
        is_same_task &= has_cell or body != "cell"
        shares_lstm = hasattr(self.source, "lstm") and (body, recipe.model) == ("any", old.model)
        if is_same_task or shares_lstm or (has_cell and body != "own"):
            sizes = {name: getattr(old, name) for name in _OF_BODY} | old.cell_options()
            sizes |= {name: getattr(old, name) for name in _OF_HEAD if is_same_task}
            if has_cell:  # The copy of the cell would not get new values of its own settings.
                config = unpooled(self.source.encoder.cell).get_config()
                own = recipe.cell_options().keys() & CELL_SETTINGS.get(old.model, {}).keys()
                sizes |= {name: config.get(name) for name in own}
            if changed := [name for name in sizes if given.get(name, sizes[name]) != sizes[name]]:
                warnings.warn(
                    f"The model to start from has {changed[0]} = {sizes[changed[0]]}, so only its "
                    "word vectors are taken.",
                    stacklevel=2,
                )
            else:
                inherited, self._takes_body = inherited | sizes, True
                inherited["top_down"] = is_same_task and old.top_down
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
        if not self.has_cell:
            return None
        cell = unpooled(self.source.encoder.cell)
        return type(cell).from_config(cell.get_config())

    @property
    def has_cell(self) -> bool:
        """Whether the new model gets the source's cell."""
        return self._takes_body and self.source.encoder is not None

    @property
    def classifier(self) -> Any:
        """The source, if the new model gets its cell and it gives each node a class."""
        return (
            self.source
            if self.has_cell and self.source.predictor_kind == "nodes" and self.source.labels
            else None
        )

    def has_decoder(self, head: str | None = None) -> bool:
        """Whether `fill` gives an autoencoder its output layer."""
        return self._takes_body and hasattr(self._model_of(head), "decoder")

    def _model_of(self, head: str | None) -> Any:
        return getattr(self.source, "heads", {}).get(head, self.source)

    def fill(self, model: Any, head: str | None = None) -> None:
        """Copies the weights that the source has too. Of several heads, the one named serves."""
        if self.source is None:
            return
        old, new = self.source.backbone, model.backbone
        # A row may also hold weights of the cell, or a language model's bias.
        width = model.recipe.embedding_dim
        if self._takes_body:
            width = min(old.embedding.embedding_dim, new.embedding.embedding_dim)
        copy_words(old.embedding, new.embedding, width)
        if self._takes_rbms:
            self.source.hand_over(model)
        if not self._takes_body:
            return
        copy_weights(old.encoder, new.encoder)
        copy_weights(old.baseline, new.baseline)
        if self.source.learns_trees and model.learns_trees:
            model.parser.query.assign(self.source.parser.query)
        if hasattr(self.source, "lstm") and isinstance(new.baseline, Recurrent):
            copy_lstm(self.source.lstm.cell, new.baseline.lstms.forward_layer)
        if old.spelling and new.spelling:
            copy_words(old.spelling, new.spelling, old.spelling.embedding_dim)
        source = self._model_of(head)
        copy_weights(source.top_down, new.top_down)
        if isinstance(model, type(source)) or isinstance(source, type(model)):
            copy_output(source, model)
            for name in model.own_layers:
                copy_weights(getattr(source, name, None), getattr(model, name))
