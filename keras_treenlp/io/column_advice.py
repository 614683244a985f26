"""Which options would read a table that lacks the wanted columns. Its first rows tell."""

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from keras_treenlp.io.formats.delimited import find_delimiter
from keras_treenlp.io.rows import column_key, positions
from keras_treenlp.trees.labels import are_numbers
from keras_treenlp.trees.texts import Labels

_ODD_MARK = re.compile(r"""[^\w\s"'.,!?()/-]+""")
_CLEARLY = 3  # times as much text
_HEADING_WORDS = 3
_MOST_GRADES = 10
_ROWS_TO_REPEAT = 100


class Roles(NamedTuple):
    """What a task looks for in a table.

    Attributes:
        texts: The roles of the columns with a text or a tree, such as "first" and "second".
        label: Whether it needs a "label" too, would take one, or reads none.
        named: The columns that the user has named, by role.
    """

    texts: Sequence[str]
    label: Labels
    named: Mapping[str, str]


def evident_roles(rows: Sequence[Sequence[str]], width: int, roles: Roles) -> list[str] | None:
    """The role of each column, if there are just the texts and maybe a far shorter label."""
    columns = _columns(rows, width)
    chosen = _choose(columns, roles.texts, with_label=True)
    if len(chosen) != sum(map(any, columns)) or len(chosen) < len(roles.texts):
        return None
    least = min(_bulk(columns[at]) for role, at in chosen.items() if role != "label")
    if "label" in chosen and least < _CLEARLY * _bulk(columns[chosen["label"]]):
        return None
    by_index = {at: role for role, at in chosen.items()}
    return [by_index.get(at, name) for at, name in enumerate(positions(len(columns)))]


def advise(
    names: Sequence[str], rows: Sequence[Sequence[str]], roles: Roles, may_lack_header: bool
) -> str | None:
    """Options to type. `names` is the row that was taken for the header, if there is one."""
    options = []
    is_unsplit = may_lack_header and len(names) == 1
    if is_unsplit and (mark := odd_separator([*names, *_columns(rows, 1)[0]])):
        options += ["--separator", mark]
        names, *rows = (row[0].split(mark) for row in [names, *rows])
    columns = _columns(rows, len(names))
    if may_lack_header and _is_data(names, columns):
        options.append("--no-header")
        names, columns = positions(len(names)), _columns([names, *rows], len(names))
    keys = [column_key(name) for name in names]
    given = {role: column_key(roles.named.get(role, role)) for role in (*roles.texts, "label")}
    found = {role: keys.index(key) for role, key in given.items() if key in keys}
    for role, key in given.items():
        if key in positions(len(names)):
            found.setdefault(role, int(key) - 1)
    # Under a header, a task whose labels are optional here finds their columns by itself.
    needs_label = roles.label == "required" or "label" in roles.named
    with_label = needs_label or (roles.label == "optional" and names == positions(len(names)))
    usable = [column if name else [] for name, column in zip(names, columns, strict=True)]
    chosen = _choose(usable, roles.texts, with_label, found)
    if len(chosen.keys() - {"label"}) < len(roles.texts) or (needs_label and "label" not in chosen):
        return None
    entries = [f"{role}={names[at]}" for role, at in chosen.items()]
    return shlex.join([*options, "--columns", ",".join(entries)])


def odd_separator(lines: Sequence[str]) -> str | None:
    """A run of rare signs that each of several lines holds."""
    marks = [set(_ODD_MARK.findall(line)) for line in lines if line.strip()]
    shared = sorted(set.intersection(*marks)) if len(marks) > 1 else []
    mark, width = find_delimiter(lines, shared) if shared else ("", 1)
    return mark if width > 1 else None


def _columns(rows: Sequence[Sequence[str]], width: int) -> list[list[str]]:
    return [[row[at] if at < len(row) else "" for row in rows] for at in range(width)]


def _bulk(column: Sequence[str]) -> int:
    """Labels repeat, and ids have few letters, so the texts have the most."""
    return sum(sum(map(str.isalpha, cell)) for cell in set(column))


def _choose(
    columns: Sequence[Sequence[str]],
    texts: Sequence[str],
    with_label: bool,
    found: Mapping[str, int] | None = None,
) -> dict[str, int]:
    """The index of a column for each role that can get one. Those in `found` keep theirs."""
    found = found or {}
    free = [at for at, column in enumerate(columns) if at not in found.values() and any(column)]
    open_roles = [role for role in texts if role not in found]
    bulkiest = sorted(sorted(free, key=lambda at: -_bulk(columns[at]))[: len(open_roles)])
    taken = {**found, **dict(zip(open_roles, bulkiest, strict=False))}
    chosen = {role: taken[role] for role in texts if role in taken}
    if "text" in chosen and {cell[:1] + cell[-1:] for cell in columns[chosen["text"]]} == {"()"}:
        chosen = {"parse": chosen["text"]}
    rest = [at for at in free if at not in bulkiest and not _are_ids(columns[at])]
    if with_label and ("label" in found or rest):
        best = min(rest, key=lambda at: _unlike_labels(columns[at]), default=0)
        chosen["label"] = found.get("label", best)
    return chosen


def _are_ids(column: Sequence[str]) -> bool:
    """Among so many rows, some class would come twice."""
    return len(set(column)) == len(column) >= _ROWS_TO_REPEAT and all(map(str.isdecimal, column))


def _unlike_labels(column: Sequence[str]) -> tuple[bool | int, ...]:
    """Labels are mostly there, repeat or are scores, are often small numbers, vary, and are few."""
    distinct = set(filter(None, column))
    is_numeric = are_numbers(distinct)
    are_scores = is_numeric and any("." in cell for cell in distinct)
    most = max(len(distinct), _MOST_GRADES)
    are_grades = is_numeric and all(abs(float(cell)) <= most for cell in distinct)
    return (
        2 * column.count("") > len(column),
        2 * len(distinct) > len(column) and not are_scores,
        not (are_scores or are_grades),
        len(distinct) == 1,
        len(distinct),
        sum(map(len, distinct)),
    )


def _is_data(names: Sequence[str], columns: Sequence[Sequence[str]]) -> bool:
    """A heading is no number, and does not come again in its column. Most are brief."""
    named = [(name, column) for name, column in zip(names, columns, strict=True) if name]
    if any(are_numbers([name]) or name in column for name, column in named):
        return True
    if any(any(column) and are_numbers(filter(None, column)) for _, column in named):
        return False
    return any(len(name.split()) > _HEADING_WORDS or name.endswith((".", "!")) for name in names)
