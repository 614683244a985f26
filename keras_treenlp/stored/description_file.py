"""A model's description in its `.keras` file: one member of JSON, beside those that Keras writes.

A weight appears there as its path in the file of weights, and a vocabulary as its path in the
config, so that neither is stored twice. No machine code is stored.
"""

import functools
import io
import json
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.native.building import Unsupported
from keras_treenlp.native.checking import BadProgram
from keras_treenlp.native.program import Program
from keras_treenlp.presets import SENTIMENT, model_file
from keras_treenlp.stored.config import FORMAT_VERSION, config_in, opened
from keras_treenlp.stored.record import BadRecord, Description, Record

FILE_NAME = "predictor.json"
MEMBER = f"assets/{FILE_NAME}"
_VERSION = 1
_WEIGHT, _IN_CONFIG = "@weight", "@config"
_ConfigPath = tuple[str, ...]


def write_description(
    description: Description, config: Mapping[str, Any], weight_paths: Mapping[int, str]
) -> str:
    """Gives the text of `MEMBER`. `weight_paths` says where Keras saves each weight, by its id."""
    vocabularies = dict(_vocabularies(config, ()))

    def stored(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: stored(each) for key, each in value.items()}
        if isinstance(value, list):
            return [stored(each) for each in value]
        if isinstance(value, tuple) and not isinstance(value, Program) and value in vocabularies:
            return {_IN_CONFIG: vocabularies[value]}
        if not hasattr(value, "numpy"):
            return value
        if id(value) not in weight_paths:
            raise Unsupported("a layer saves its weights in a way of its own")
        return {_WEIGHT: weight_paths[id(value)]}

    return json.dumps({"version": _VERSION, **stored(description)}, separators=(",", ":"))


def _vocabularies(
    config: Mapping[str, Any], path: _ConfigPath
) -> Iterator[tuple[tuple[str, ...], _ConfigPath]]:
    for key, value in config.items():
        if key == "vocabulary" and isinstance(value, list) and set(map(type, value)) == {str}:
            yield tuple(value), (*path, key)
        elif isinstance(value, Mapping):
            yield from _vocabularies(value, (*path, key))


def read_description(name: PathLike) -> Record | None:
    """Of a file or a preset. None if it holds none that this release can read."""
    return _of_preset() if isinstance(name, str) and name == SENTIMENT else _read(model_file(name))


@functools.cache
def _of_preset() -> Record | None:
    return _read(model_file(SENTIMENT))


@contextmanager
def reporting_damage(name: PathLike) -> Iterator[None]:
    """Names the file and the remedy, if what is read of its description proves wrong."""
    try:
        yield
    except (BadRecord, BadProgram) as error:
        raise InputError(
            f"The model {name} is damaged: {error}. Copy it again, or open it with "
            "`tn.load_model` and save it anew."
        ) from None


def _read(path: Path) -> Record | None:
    with opened(path) as archive:
        config = config_in(archive, path)["config"]
        if MEMBER not in archive.namelist() or config.get("format_version") != FORMAT_VERSION:
            return None
        text, weights = archive.read(MEMBER), _unpacked(archive, "model.weights.h5")
    with reporting_damage(path):
        try:
            if Record(json.loads(text)).integer("version", 1, 2**31) > _VERSION:
                return None
            return Record(json.loads(text, object_hook=_References(config, weights).follow))
        except InputError:
            raise
        except (ValueError, RecursionError):
            raise BadRecord(f"{MEMBER} is not JSON") from None


def _unpacked(archive: zipfile.ZipFile, member: str) -> io.BytesIO:
    """Bit by bit, since `read` would hold it twice."""
    with archive.open(member) as packed:
        shutil.copyfileobj(packed, unpacked := io.BytesIO(), 1 << 20)
    return unpacked


class _References:
    """What is named twice comes back as one object."""

    def __init__(self, config: Mapping[str, Any], weights: io.BytesIO) -> None:
        self._config, self._weights, self._places = config, weights, _places_of_arrays(weights)
        self._found: dict[str, Any] = {}

    def follow(self, value: dict[str, Any]) -> Any:
        if list(value) not in ([_WEIGHT], [_IN_CONFIG]):
            return value
        if (key := str(value)) not in self._found:
            try:
                find = self._array if _WEIGHT in value else self._vocabulary
                self._found[key] = find(*value.values())
            except (LookupError, TypeError, ValueError):
                raise BadRecord("it names a weight or a vocabulary that it lacks") from None
        return self._found[key]

    def _array(self, path: str) -> np.ndarray:
        shape, dtype, offset = self._places[path]
        # A copy, so that the optimizer's state, which lies in the same bytes, is not kept.
        return np.ndarray(shape, dtype, self._weights.getbuffer(), offset).copy()

    def _vocabulary(self, path: _ConfigPath) -> tuple[str, ...]:
        return tuple(functools.reduce(lambda part, key: part[key], path, self._config))


def _places_of_arrays(weights: io.BytesIO) -> dict[str, tuple[tuple[int, ...], np.dtype, int]]:
    """Lists the floats that lie plainly in the file. HDF5 could also name other files."""
    places = {}

    def note(path: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.dtype in (np.float32, np.float16):
            offset = item.id.get_offset() if item.size else 0
            if offset is not None:
                places[path] = item.shape, item.dtype, offset

    try:
        with h5py.File(weights) as file:
            file.visititems(note)
    except (OSError, RuntimeError, LookupError, TypeError, ValueError, OverflowError):
        raise BadRecord("its weights cannot be read") from None
    return places
