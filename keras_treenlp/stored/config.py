"""Reads what a `.keras` file says of itself, without TensorFlow."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.io.limits import check_archive
from keras_treenlp.presets import model_file

FORMAT_VERSION = 1
_REMEDY = "Name a file that `treenlp train` or `model.save` wrote."


def read_config(name: PathLike) -> dict[str, Any]:
    """Refuses a file that holds nothing of this package. The weights are not read."""
    with opened(path := model_file(name)) as archive:
        return config_in(archive, path)


def check_whole(name: PathLike) -> None:
    """Compares each member with its checksum."""
    with opened(model_file(name)) as archive:
        if archive.testzip():
            raise zipfile.BadZipFile


@contextmanager
def opened(path: Path) -> Iterator[zipfile.ZipFile]:
    """Whatever fails while its members are read becomes an `InputError`."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_archive(path, archive)
            yield archive
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror or error}.") from error
    # RuntimeError is a password, an unknown compression, or JSON nested without end.
    except (
        zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, TypeError, ValueError,
    ) as error:  # fmt: skip
        raise InputError(f"{path} is not a whole .keras file. {_REMEDY}") from error


def config_in(archive: zipfile.ZipFile, path: Path) -> dict[str, Any]:
    """For an archive that is `opened`."""
    config = json.loads(archive.read("config.json"))
    if not isinstance(config["config"], dict):
        raise zipfile.BadZipFile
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
