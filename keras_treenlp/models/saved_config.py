"""Reads what a `.keras` file says of itself, without TensorFlow."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.io.limits import check_archive
from keras_treenlp.presets import model_file

_REMEDY = "Name a file that `treenlp train` or `model.save` wrote."


def read_config(name: PathLike) -> dict[str, Any]:
    """Refuses a file that is damaged, or that holds nothing of this package."""
    path = model_file(name)
    try:
        with zipfile.ZipFile(path) as archive:
            check_archive(path, archive)
            config = json.loads(archive.read("config.json"))
            if archive.testzip() or not isinstance(config["config"], dict):
                raise zipfile.BadZipFile
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror or error}.") from error
    # RuntimeError is a password, an unknown compression, or JSON nested without end.
    except (
        zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, TypeError, ValueError,
    ) as error:  # fmt: skip
        raise InputError(f"{path} is not a whole .keras file. {_REMEDY}") from error
    if not any(name.startswith("keras_treenlp>") for name in registered_names(config)):
        raise InputError(f"{path} is a Keras model with no part of keras-treenlp. {_REMEDY}")
    return config


def registered_names(config: Any) -> Iterator[str]:
    waiting = [config]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict):
            yield str(item.get("registered_name"))
            waiting += item.values()
        elif isinstance(item, list):
            waiting += item
