"""What a predictor answers under one signature of an export."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from keras_treenlp.errors import InputError, shorten
from keras_treenlp.runtime.server import protocol
from keras_treenlp.runtime.server.rows import Reader

MAX_REPLY_VALUES = 10_000_000
Outputs = dict[str, np.ndarray | list[np.ndarray]]
"""By name, an array with a row per example, or else an array per example, which gets padded."""


class Endpoint(NamedTuple):
    """Reads the rows of a request, and answers their examples."""

    reader: Reader
    answer: Callable[[list[Any]], Outputs]


def predict(endpoints: Mapping[str, Endpoint], request: Mapping[str, Any]) -> dict[str, Any]:
    """From the JSON of a request to that of its reply.

    Raises:
        InputError: If the request is wrong as a whole. A bad row has its cause in the reply.
    """
    if (name := protocol.signature_name(request)) not in endpoints:
        raise InputError(
            f"The signature {shorten(name)} is not found. This model has {', '.join(endpoints)}."
        )
    reader, answer = endpoints[name]
    examples, errors = reader.read(protocol.read_columns(request, reader.inputs))
    outputs = answer(examples)
    if sum(max(map(np.size, rows)) * len(rows) for rows in outputs.values()) > MAX_REPLY_VALUES:
        raise InputError(
            f"With its padding, the reply would have over {MAX_REPLY_VALUES:,} values. "
            "Send smaller batches, or rows of more equal sizes."
        )
    columns = {key: _dense(rows, errors).tolist() for key, rows in outputs.items()}
    return protocol.write_columns(request, columns | {"error": errors})


def best_names(probabilities: np.ndarray, names: Sequence[str]) -> np.ndarray:
    return np.array(names)[probabilities.argmax(axis=1)]


def lengths_of(rows: Sequence[np.ndarray]) -> np.ndarray:
    return np.array([len(row) for row in rows])


def _dense(rows: np.ndarray | list[np.ndarray], errors: Sequence[str]) -> np.ndarray:
    """Padding, and the rows that have an error, are zeros or empty strings."""
    good = [at for at, error in enumerate(errors) if not error]
    if isinstance(rows, np.ndarray):
        dense = np.zeros_like(rows)
        dense[good] = rows[good]
        return dense
    dense = np.zeros((len(rows), *max(rows, key=len).shape), rows[0].dtype)
    for at in good:
        dense[at, : len(rows[at])] = rows[at]
    return dense
