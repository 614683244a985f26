"""A saved model that is opened only when it is needed."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_treenlp.engine_names import AUTO, checked_engine
from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.io.options import ReadingOptions
from keras_treenlp.presets import LATENT, SENTIMENT, model_file
from keras_treenlp.stored.config import read_config
from keras_treenlp.tasks.parsing import Parsing
from keras_treenlp.tasks.registry import task_of_model_called
from keras_treenlp.tasks.source import Data, Source

if TYPE_CHECKING:
    from keras_treenlp.tasks.task import Task


class ModelFile:
    """Tells a model's task and labels without the wait for TensorFlow.

    Args:
        path: A `.keras` file or a preset.
        engine: As in `tn.load_predictor`.
    """

    def __init__(self, path: PathLike, engine: str = AUTO) -> None:
        self._engine = checked_engine(engine)
        if not model_file(path).is_file():
            problem = "is not a file" if Path(path).exists() else "does not exist"
            raise InputError(
                f"The model {path} {problem}. Name a file that `treenlp train` wrote, or the "
                f"preset {SENTIMENT}."
            )
        config = read_config(path)
        if "format_version" not in config["config"]:
            raise InputError(f"{path} is a model of your own design. Open it in Python.")
        self.path = path
        self._settings = config["config"]

    @property
    def task(self) -> Task[Any]:
        recipe = self._settings.get("recipe", {})
        name, objective = recipe.get("task", "classify"), recipe.get("objective")
        return task_of_model_called(str(self.path), str(name), str(objective))

    @property
    def labels(self) -> list[str]:
        """The labels that it saw in training, if it counted any."""
        return [label for label, _ in self._settings.get("label_counts", [])]

    def source(self, data: Data, options: ReadingOptions) -> Source:
        """Data to run the model on. By default its own parser gives the texts their trees."""
        self.task.check_reading(options)
        parsing = Parsing(options, default=lambda: self.predictor.text_parser())
        parsing.replaces_trees = options.parser is None and self._settings.get("parser") == LATENT
        return Source(data, options, parsing)

    @property
    def for_task(self) -> Any:
        """What the task's `report` takes."""
        return self.predictor if self.task.uses_predictor else self.model

    @functools.cached_property
    def predictor(self) -> Any:
        """It needs no TensorFlow if the file holds programs."""
        from keras_treenlp.runtime.loading import load_predictor

        return load_predictor(self.path, engine=self._engine)

    @functools.cached_property
    def model(self) -> Any:
        """The Keras model."""
        from keras_treenlp.models.loading import load_model

        model = load_model(self.path, compile=False)
        model.use_engine(self._engine)
        return model
