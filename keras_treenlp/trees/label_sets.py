"""Several labels in the one string that a node or a cell of a table holds."""

import ast
import json
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import compress
from typing import Any

from keras_treenlp.errors import InputError, shorten
from keras_treenlp.trees.texts import Text

_SEPARATOR = re.compile(r"[;|]")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")


def split_labels(cell: str) -> list[str]:
    """The distinct labels of `a;b`, `a|b` or a list in brackets, in their order."""
    cell = cell.strip()
    names = _listed(cell) if is_list(cell) else _SEPARATOR.split(cell)
    return list(dict.fromkeys(filter(None, (name.strip() for name in names))))


def comma_lists(labels: Iterable[str], known: Collection[str] = ()) -> dict[str, list[str]]:
    """The parts of each label such as `joy,love`, if such a part is also a label on its own.

    A comma may as well belong to a name, as in "Paris, France". It does in a `known` one.
    """
    labels = set(labels)
    lists = {
        label: list(filter(None, map(str.strip, label.split(","))))
        for label in labels
        if "," in label and label not in known
    }
    alone = labels.union(known)
    return lists if any(part in alone for parts in lists.values() for part in parts) else {}


def join_labels(names: Iterable[str]) -> str:
    """Undoes `split_labels`. The empty set is "[]", since "" says that nobody has looked."""
    ordered = sorted(set(names))
    joined = ";".join(ordered)
    if ordered and not is_list(joined) and not any(map(_SEPARATOR.search, ordered)):
        return joined
    return json.dumps(ordered, ensure_ascii=False)


def as_cell(labels: Any) -> str | None:
    """From a list of labels, or from one string or number. None and NaN stand for no answer."""
    if labels is None or (isinstance(labels, float) and labels != labels):
        return None
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        return join_labels(split_labels(_name(labels)))
    return join_labels(filter(None, map(_name, labels)))


def with_cell(example: Any) -> Any:
    """A `Text` with its labels `as_cell`. Any other example stays as it is."""
    return replace(example, label=as_cell(example.label)) if isinstance(example, Text) else example


def as_cells(labels: Any) -> list[str | None]:
    """An `as_cell` for each text. An array or a DataFrame may have a column of 0 and 1 each."""
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise InputError(
            f"Pass a list with the labels of each text. Received: {shorten(str(labels))}"
        )
    labels = labels.numpy() if hasattr(labels, "numpy") else labels
    if len(getattr(labels, "shape", ())) != 2:
        return [*map(as_cell, labels)]
    names, rows = (
        getattr(labels, "columns", range(labels.shape[1])),
        getattr(labels, "values", labels),
    )
    if not ((rows == 0) | (rows == 1)).all():
        raise InputError("A table of labels must hold only 0 and 1, with a column for each label.")
    return [as_cell(compress(names, row)) for row in rows]


def _name(label: Any) -> str:
    return (label.decode() if isinstance(label, bytes) else str(label)).strip()


def is_list(cell: str) -> bool:
    return cell.startswith("[") and cell.endswith("]")


def is_joined(cell: str) -> bool:
    """Whether the cell is written as several labels are."""
    return is_list(cell) or bool(_SEPARATOR.search(cell.strip(";| ")))


def _listed(cell: str) -> list[str]:
    """JSON, or what pandas writes for a list or an array: `['a', 'b']`, `['a' 'b']` or `[1 2]`."""
    try:
        items = json.loads(cell, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        items = _printed_items(cell[1:-1])
    if items is None or not all(isinstance(item, str) for item in items):
        raise InputError(
            f'the list of labels {shorten(cell)} cannot be read. Write it as ["a", "b"] or as a;b.'
        )
    return items


def _printed_items(inside: str) -> list[str] | None:
    rest = _QUOTED.sub("", inside)
    if re.search(r"""['"\[\]{}]""", rest):
        return None
    if rest == inside:
        return inside.split() if re.fullmatch(r"[\d\s]*", inside) else re.split("[,;|]", inside)
    try:
        items = [ast.literal_eval(item) for item in _QUOTED.findall(inside)]
    except (SyntaxError, ValueError):
        return None
    return None if rest.replace(",", "").strip() else items
