"""How data is to be read, in one record for every task and command."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from keras_treenlp.errors import InputError, shorten
from keras_treenlp.files import PathLike
from keras_treenlp.io.format_names import Format
from keras_treenlp.io.rows import Table
from keras_treenlp.trees.texts import IgnoredLabels, TooLong
from keras_treenlp.trees.tree import Brackets

Target = Literal["score", "class"]
Columns = str | Mapping[str, str | int] | Sequence[str | int] | None


@dataclass(frozen=True)
class ReadingOptions:
    """The options that the commands list under "Reading", and two for code that reads tables.

    Attributes:
        format: As in `tn.read_trees`, and so are `brackets`, `encoding` and `ignore_label`.
        columns: The column that plays each role, as in `column_names`.
        target: Whether a label is a "score" or a "class", as in `tn.read_pairs`.
        parser: What builds the tree of a text: "english", "balanced", or a parser's file.
        too_long: What to do with a text past the limit: "refuse", "skip" or "truncate".
        sheet: The one to read of a workbook. By default the one that has the columns.
        no_header: Whether a table's first row is data. Its columns are then called 1, 2, 3.
        separator: What stands between a table's cells. By default the file shows it.
        keep: Further columns that a table must have. Each example has their cells as `kept`.
        watch: Gets each table as it is opened, and gives the one to read in its place.
    """

    format: Format | None = None
    brackets: Brackets = "label"
    columns: Columns = None
    encoding: str = "utf-8"
    ignore_label: IgnoredLabels = ()
    target: Target | None = None
    parser: PathLike | None = None
    too_long: TooLong = "refuse"
    sheet: str | None = None
    no_header: bool = False
    separator: str | None = None
    keep: Sequence[str] = ()
    watch: Callable[[Table], Table] | None = None


DEFAULTS = ReadingOptions()


def column_names(columns: Columns, roles: Sequence[str], needed: int = 0) -> dict[str, str]:
    """The column of each role that has one, in the order of `roles`.

    Args:
        columns: Such as "text=review,label=stars", or "review,stars" in the order of `roles`; or
            the same as a dict or a list.
        roles: What the columns of a task can hold.
        needed: If any column is named, so many of the first roles must be.
    """
    if columns is None:
        return {}
    if isinstance(columns, Mapping):
        entries = [(role, str(name)) for role, name in columns.items()]
    elif isinstance(columns, str) and "=" in columns:
        # A name may hold a comma.
        parts = re.split(rf",(?=\s*(?:{'|'.join(roles)})\s*=)", columns)
        entries = [(role, name) for role, _, name in (part.partition("=") for part in parts)]
    else:
        in_order = columns.split(",") if isinstance(columns, str) else map(str, columns)
        entries = list(zip([*roles, "one too many"], in_order, strict=False))
    names = {role.strip(): name.strip() for role, name in entries}
    has_right_roles = set(roles[:needed]) <= names.keys() <= set(roles)
    if len(names) < len(entries) or not has_right_roles or not all(names.values()):
        least = f" It needs {' and '.join(roles[:needed])}." if needed else ""
        raise InputError(
            f"--columns names any of {', '.join(roles)}, once each: in that order, or as in "
            f"{roles[0]}=A,{roles[1]}=B.{least} Received: {shorten(str(columns))}"
        )
    return {role: names[role] for role in roles if role in names}


def split_options(options: Mapping[str, Any]) -> tuple[ReadingOptions, dict[str, Any]]:
    """Tells the keywords that say how to read from the rest, which are settings."""
    names = {field.name for field in fields(ReadingOptions)} - {"keep", "watch"}  # Ours alone
    reading = {name: value for name, value in options.items() if name in names}
    settings = {name: value for name, value in options.items() if name not in names}
    return ReadingOptions(**reading), settings


def only_reading(options: Mapping[str, Any], function: str) -> ReadingOptions:
    """For the keywords of a `function` that takes no settings."""
    reading, unknown = split_options(options)
    if unknown:
        raise TypeError(f"{function}() got an unexpected keyword argument {min(unknown)!r}")
    return reading
