"""A saved model that is opened only when it is needed."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.models.saved_config import read_config
from keras_treenlp.tasks.registry import task_of_model_called

if TYPE_CHECKING:
    from keras_treenlp.tasks.task import Task


class ModelFile:
    """Tells a model's task and labels without the wait for TensorFlow.

    Args:
        path: A `.keras` file or a preset.
        before_loading: Called before the model is opened, as to import the user's cells.
    """

    def __init__(self, path: PathLike, before_loading: Callable[[], None] = lambda: None) -> None:
        config = read_config(path)
        if "format_version" not in config["config"]:
            raise InputError(f"{path} is a model of your own design. Open it in Python.")
        self.path = path
        self._settings = config["config"]
        self._before_loading = before_loading

    @property
    def task(self) -> Task[Any]:
        name = self._settings.get("recipe", {}).get("task", "classify")
        return task_of_model_called(str(self.path), str(name))

    @property
    def labels(self) -> list[str]:
        """The labels that it saw in training, if it counted any."""
        return [label for label, _ in self._settings.get("label_counts", [])]

    @functools.cached_property
    def model(self) -> Any:
        """The model, ready to predict."""
        self._before_loading()
        from keras_treenlp.models.loading import load_model

        return load_model(self.path, compile=False)
