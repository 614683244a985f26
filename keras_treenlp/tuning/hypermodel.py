"""The models of any task as a keras-tuner hypermodel."""

import math
from typing import Any

import keras
import keras_tuner

from keras_treenlp.data.vectors import WordVectors
from keras_treenlp.data.vocabulary import count_words, load_vectors
from keras_treenlp.engine_names import AUTO, EngineName, checked_engine
from keras_treenlp.errors import InputError
from keras_treenlp.experiments.arguments import choose_task
from keras_treenlp.experiments.run import compile_model
from keras_treenlp.models.base import TaskModel
from keras_treenlp.models.parser_lookup import ParserLike, frozen_parser
from keras_treenlp.models.shared_vectors import defaults_for_text
from keras_treenlp.models.transfer import Transfer, Vectors
from keras_treenlp.presets import ENGLISH, LATENT
from keras_treenlp.tasks import Parsing, Source
from keras_treenlp.tasks.source import Data
from keras_treenlp.training.from_recipe import monitor_mode
from keras_treenlp.training.recipe import Recipe, RecipeLike
from keras_treenlp.tuning.default_space import make_space
from keras_treenlp.tuning.space import RATE_FACTOR, SpaceLike, read_space
from keras_treenlp.weight_groups import group_of

# Finite, because keras-tuner's Bayesian search reads infinity as 0.
_WORST = {"max": 0.0, "min": 1e30}
_SET_BY_VECTORS = ("embedding_dim", "lowercase", "max_extra_words")


class TreeHyperModel(keras_tuner.HyperModel):
    """Models around a model's default recipe, for any of keras-tuner's tuners.

    Args:
        trees: The training examples of any task, or their file, as in `tn.train`.
        model: The name of a cell or a baseline. The default is the recipe's.
        space: A dict or TOML file that changes what is searched: a value fixes a setting, a list
            gives its choices, and `{"min": ..., "max": ..., "log": ...}` its range. It beats
            `recipe`.
        recipe: Settings to fix.
        vectors: A file of pretrained word vectors. It is read once.
        parser: For the models to carry, as in `from_trees`.
        engine: As in `compile`.
        **settings: More settings to fix, such as `task`. They beat `space`.

    Attributes:
        objective: The recipe's `monitor` on the dev data, to give to the tuner.
        stopping: The task's settings for when a trial stops, which `run_search` adds.

    Example:
        >>> hypermodel = tn.tuning.TreeHyperModel(train, "rntn", space={"units": [10, 20]})
        >>> search = tn.tuning.run_search(hypermodel, dev, "search", trials=5)
    """

    def __init__(
        self,
        trees: Data,
        model: str | None = None,
        *,
        space: SpaceLike = None,
        recipe: RecipeLike = None,
        vectors: Vectors = None,
        parser: ParserLike | None = None,
        engine: EngineName = AUTO,
        **settings: Any,
    ) -> None:
        super().__init__()
        self.engine = checked_engine(engine)
        explicit = {k: v for k, v in (settings | {"model": model}).items() if v is not None}
        self.entries = {k: v for k, v in read_space(space).items() if k not in explicit}
        fixed = {
            name: options[0]
            for name, options in self.entries.items()
            if isinstance(options, list) and len(options) == 1 and name != RATE_FACTOR
        }
        parsing = Parsing(default=lambda: parser or ENGLISH, for_training=True)
        parsing.replaces_trees = parser == LATENT
        self.source = Source(trees, parsing=parsing)
        self.task, resolved = choose_task(self.source, recipe, fixed | explicit)
        self.task.check_options(parser=parser)
        self.trees = self.task.read(self.source)
        self.parser = LATENT if parser == LATENT else frozen_parser(parser or parsing.parser)
        stopping = self.task.stopping(resolved, len(self.trees), are_texts=self.parser is not None)
        self.stopping = {} if "epochs" in self.entries else stopping
        start = Transfer(vectors)
        self.fixed = defaults_for_text(self.parser, resolved, start)
        self.vectors = self._read(start.vectors)

        sample = self.task.build(self.trees, self.fixed, vectors=self.vectors, parser=self.parser)
        sample.use_engine(engine)  # A refusal then comes before any trial.
        if self.vectors is not None or sample.recipe.embedding_dim != self.fixed.embedding_dim:
            self.fixed = self.fixed.replace(embedding_dim=sample.recipe.embedding_dim)
        if sample.recipe.monitor != self.fixed.monitor:  # The labels settle it, as for spans.
            self.fixed = self.fixed.replace(monitor=sample.recipe.monitor)
        groups = {group_of(weight) for weight in sample.trainable_weights}
        started = sample.recipe if sample.recipe.head_first else None
        self.space = make_space(self.fixed, self.entries, groups, started)
        monitor = self.fixed.monitor
        self.objective = keras_tuner.Objective(f"val_{monitor}", monitor_mode(monitor))

    def _read(self, vectors: Vectors) -> WordVectors | None:
        if vectors is None:
            return None
        if varied := [name for name in _SET_BY_VECTORS if len(self.entries.get(name, ())) > 1]:
            raise InputError(f"With pretrained vectors a search cannot vary `{varied[0]}`.")
        if isinstance(vectors, WordVectors):
            return vectors
        tokens = (token for example in self.trees for token in self.task.words(example))
        counts = count_words(tokens, self.fixed.lowercase)
        return load_vectors(vectors, counts, self.fixed.lowercase, self.fixed.max_extra_words)

    def declare_hyperparameters(self, hp: keras_tuner.HyperParameters) -> None:
        self.space.declare(hp)

    def recipe(self, hp: keras_tuner.HyperParameters) -> Recipe:
        """A trial's settings. Any hyperparameter with the name of a setting counts."""
        self.declare_hyperparameters(hp)
        return self.space.recipe(hp.values)

    def build(self, hp: keras_tuner.HyperParameters) -> TaskModel:
        recipe = self.recipe(hp)
        model = self.task.build(self.trees, recipe, vectors=self.vectors, parser=self.parser)
        compile_model(model, self.engine)
        return model

    def fit(
        self, hp: keras_tuner.HyperParameters, model: TaskModel, *args: Any, **kwargs: Any
    ) -> keras.callbacks.History:
        """Trains. A trial that diverges gets the metric `diverged` = 1 and the worst scores.

        As a failure it would end the search after three in a row, hold up Hyperband's rounds,
        and teach a Bayesian search nothing.
        """
        history = model.fit(*args, **kwargs)
        epochs = len(history.epoch)
        # The last step can ruin the weights without a training loss to show it.
        losses = history.history.get("val_loss", [])
        diverged = model.diverged or not all(map(math.isfinite, losses))
        if diverged:
            history.history = {
                name: [_WORST[monitor_mode(name)]] * epochs for name in history.history
            }
        history.history["diverged"] = [float(diverged)] * epochs
        return history
