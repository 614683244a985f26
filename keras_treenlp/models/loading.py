"""Opens saved models."""

from typing import Any

import keras

# Importing a class registers it with Keras.
import keras_treenlp.models.baseline
import keras_treenlp.models.classifier
import keras_treenlp.models.language_model
import keras_treenlp.models.multilabel
import keras_treenlp.models.multitask
import keras_treenlp.models.pair_classifier
import keras_treenlp.models.pair_scorer
import keras_treenlp.models.scorer
import keras_treenlp.models.tagger
import keras_treenlp.models.tree_parser
import keras_treenlp.models.word_rbms  # noqa: F401
from keras_treenlp.engine.choice import refusal
from keras_treenlp.engine_names import NATIVE, TENSORFLOW
from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.models.base import TaskModel
from keras_treenlp.models.description import describe
from keras_treenlp.native.building import Unsupported
from keras_treenlp.presets import model_file
from keras_treenlp.stored.config import check_whole, read_config, registered_names
from keras_treenlp.stored.record import Description


def load_model(path: PathLike, *, compile: bool = True) -> Any:
    """Opens a `.keras` file or a preset. `compile=False` leaves out the optimizer and metrics."""
    path = model_file(path)
    for name in registered_names(read_config(path)):
        if name.startswith("cells>") and keras.saving.get_registered_object(name) is None:
            raise InputError(
                f"{path} needs the cell class {name.removeprefix('cells>')}. Import the module "
                "that defines it first; on the command line, add --import FILE.py."
            )
    check_whole(path)
    try:
        return keras.saving.load_model(path, compile=compile, safe_mode=True)
    except Exception as error:  # A config that is wrong can fail in any way.
        cause = str(error).rpartition("Exception encountered: ")[2].strip().partition("\n")[0]
        raise InputError(f"Cannot load the model {path}: {cause[:300]}") from error


def open_for_predicting(path: PathLike, engine: str) -> tuple[TaskModel, Description | None]:
    """The model, and its description if native code is to run it."""
    model = load_model(path, compile=False)
    if not isinstance(model, TaskModel):
        raise InputError(f"{path} is a model of your own design. Open it with `tn.load_model`.")
    if engine == TENSORFLOW:
        model.use_engine(TENSORFLOW)
        return model, None
    try:
        return model, describe(model)
    except Unsupported as reason:
        if engine == NATIVE:
            raise refusal(reason) from None
        return model, None
