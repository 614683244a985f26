"""The JSON of TF Serving's predict route, in its row and column formats."""

import base64
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from keras_treenlp.errors import InputError, shorten
from keras_treenlp.runtime.server import limits

Columns = dict[str, list[Any]]
"""By the name of a tensor, its rows."""
_INT32 = range(-(2**31), 2**31)


class Tensor(NamedTuple):
    """The type of an input: `[row]`, or `[row, entry]` if it `is_padded`."""

    dtype: type[str] | type[int]
    is_padded: bool = False


def read_object(body: bytes) -> dict[str, Any]:
    """Bytes that are no UTF-8 become surrogates, so that only their row is refused."""
    try:
        found = json.loads(body.decode(errors="surrogateescape"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"JSON Parse error: {error}") from None
    if not isinstance(found, dict):
        raise InputError('The body must be a JSON object, such as {"instances": ["Not bad."]}.')
    return found


def signature_name(request: Mapping[str, Any]) -> str:
    name = request.get("signature_name", "")
    if not isinstance(name, str):
        raise InputError("'signature_name' must be a string.")
    return name or limits.DEFAULT


def read_columns(request: Mapping[str, Any], inputs: Mapping[str, Tensor]) -> Columns:
    """Refuses what TF Serving could not make tensors of."""
    if "instances" in request and "inputs" in request:
        raise InputError("Send 'instances' or 'inputs', but not both.")
    if "instances" in request:
        instances = _rows("instances", request["instances"])
        named = [_named(each, inputs, f"Instance {at}") for at, each in enumerate(instances)]
        given = {name: [each[name] for each in named] for name in inputs}
    elif "inputs" in request:
        given = _named(request["inputs"], inputs, "'inputs'")
    else:
        raise InputError("Missing 'inputs' or 'instances' key")
    columns = {name: _column(name, given[name], tensor) for name, tensor in inputs.items()}
    if len({len(rows) for rows in columns.values()}) > 1:
        raise InputError(limits.UNEQUAL_ROWS)
    return columns


def write_columns(request: Mapping[str, Any], outputs: Columns) -> dict[str, Any]:
    """The reply, in the format of the request."""
    if "inputs" in request:
        return {"outputs": outputs}
    rows = zip(*outputs.values(), strict=True)
    return {"predictions": [dict(zip(outputs, row, strict=True)) for row in rows]}


def _is_base64(value: object) -> bool:
    return isinstance(value, dict) and value.keys() == {"b64"}


def _named(value: Any, inputs: Mapping[str, Tensor], subject: str) -> dict[str, Any]:
    """A lone input may come without its name."""
    if len(inputs) == 1 and (not isinstance(value, dict) or _is_base64(value)):
        return dict.fromkeys(inputs, value)
    if not isinstance(value, dict) or value.keys() != inputs.keys():
        raise InputError(f"{subject} must be an object with the keys {', '.join(inputs)}.")
    return value


def _rows(name: str, value: object) -> list[Any]:
    if not isinstance(value, list):
        raise InputError(f"'{name}' must be a list, with an item for each row.")
    if not 0 < len(value) <= limits.MAX_ROWS:
        raise InputError(limits.wrong_size(limits.MAX_ROWS, "rows"))
    return value


def _column(name: str, value: object, tensor: Tensor) -> list[Any]:
    rows = _rows(name, value)
    read = _string if tensor.dtype is str else _integer
    if not tensor.is_padded:
        return [read(name, row) for row in rows]
    if not all(isinstance(row, list) and len(row) == len(rows[0]) for row in rows):
        raise InputError(f"The rows of '{name}' must be lists of one size. Pad the shorter ones.")
    return [[read(name, entry) for entry in row] for row in rows]


def _string(name: str, value: Any) -> str:
    if isinstance(value, str):
        return value
    if not _is_base64(value):
        raise InputError(f"'{name}' takes strings. Received: {_shown(value)}")
    try:
        return base64.b64decode(value["b64"], validate=True).decode(errors="surrogateescape")
    except (ValueError, TypeError):
        raise InputError(f"A value of '{name}' is not valid base64.") from None


def _integer(name: str, value: object) -> int:
    if type(value) is not int or value not in _INT32:
        raise InputError(f"'{name}' takes integers of 32 bits. Received: {_shown(value)}")
    return value


def _shown(value: object) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    return shorten(json.dumps(value))
