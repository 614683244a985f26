"""What a run was started with, so that a later one can tell whether it is the same."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_treenlp.data.hub_model import HubModel, names_hub_model
from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.presets import model_file
from keras_treenlp.trees.tree import Tree, to_rows

if TYPE_CHECKING:
    import keras

Fingerprint = Mapping[str, Any]
"""JSON values under names that a message can show, such as "data" and "recipe"."""


def digest_examples(*parts: Iterable[Any]) -> str:
    """A digest of lists of trees, or of tuples or dataclasses that hold trees and plain values."""
    digest = hashlib.sha256()
    for examples in parts:
        for example in examples:
            digest.update(json.dumps(example, default=_contents).encode())
        digest.update(b"\n")
    return digest.hexdigest()


def _contents(value: Any) -> Any:
    return to_rows(value) if isinstance(value, Tree) else vars(value)


def digest_inputs(
    vectors: PathLike | None, code_files: Iterable[PathLike], init: "PathLike | keras.Model | None"
) -> dict[str, Any]:
    """The part of a fingerprint that comes from files other than the data."""
    return {
        "vectors": None if vectors is None else _digest_vectors(vectors),
        "imported code": [digest_file(file) for file in code_files],
        "model to start from": None if init is None else _digest_model(init),
    }


def _digest_vectors(vectors: PathLike) -> str:
    if names_hub_model(vectors):
        return HubModel(vectors, as_encoder=True).digest()
    return digest_file(vectors)


def _digest_model(model: "PathLike | keras.Model") -> str:
    """Of a file, a preset, or the weights of a model in memory."""
    if isinstance(model, str | os.PathLike):
        return digest_file(model_file(model))
    digest = hashlib.sha256()
    for weight in model.weights:
        digest.update(weight.numpy().tobytes())
    return digest.hexdigest()


def digest_file(path: PathLike) -> str:
    """A pipe can be read only once, so it counts as new each time."""
    file = Path(path)
    if file.is_fifo():
        return uuid.uuid4().hex
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def differences(before: Fingerprint, now: Fingerprint) -> dict[str, list[str]]:
    """The parts that differ, each with the keys that do if it has any. Empty for the same run."""
    found = {}
    for part in {**now, **before}:
        old, new = before.get(part), now.get(part)
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            if keys := list(differences(old, new)):
                found[part] = keys
        elif old != new:
            found[part] = []
    return found


def changes(before: Fingerprint, now: Fingerprint) -> str:
    """The `differences` in words, as in "data and recipe (units)"."""
    parts = differences(before, now).items()
    return " and ".join(f"{part} ({', '.join(keys)})" if keys else part for part, keys in parts)
