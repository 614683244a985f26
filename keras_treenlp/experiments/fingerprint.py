"""What a run was started with, so that a later one can tell whether it is the same."""

import hashlib
import json
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.trees.tree import Tree, to_rows

Identity = Mapping[str, Any]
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


def digest_inputs(vectors: PathLike | None, imports: Iterable[PathLike] | None) -> Identity:
    """The part of an identity that comes from files other than the data."""
    return {
        "vectors": None if vectors is None else digest_file(vectors),
        "imported code": [digest_file(file) for file in imports or ()],
    }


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


def changes(before: Identity, now: Identity) -> str:
    """Names what differs, as in "data and recipe (units)". Empty if nothing does."""
    names = []
    for name in _differing(before, now):
        old, new = before.get(name), now.get(name)
        has_keys = isinstance(old, Mapping) and isinstance(new, Mapping)
        names.append(
            f"{name} ({', '.join(_differing(before[name], now[name]))})" if has_keys else name
        )
    return " and ".join(names)


def _differing(before: Identity, now: Identity) -> list[str]:
    return [key for key in {**now, **before} if before.get(key) != now.get(key)]
