"""Which option would read a file of plain lines, where trees or labels were expected."""

import re
import shlex
from collections.abc import Sequence

from keras_treenlp.errors import error_at, shorten
from keras_treenlp.io.column_advice import odd_separator
from keras_treenlp.io.detect import has_content, is_sentence
from keras_treenlp.io.formats.delimited import DELIMITERS, find_delimiter
from keras_treenlp.io.lines import Lines, look_ahead, sample

_NESTED_BRACKETS = re.compile(r"\s*\([^()]*\(.*\)\s*$")
_LIKE_A_LABEL = re.compile(r"[-+]?[\d.]+|[A-Z]+:\w+")
_FEW_LABELS = 5
_LABEL_FIRST = "If each line starts with its label, pass --format label-first."


def refuse_plain_lines(lines: Lines, source: str, needs_labels: bool, has_siblings: bool) -> Lines:
    """The lines come back if they are empty or hold trees further down, for that reader to judge.

    Args:
        has_siblings: Whether the file is one of several in a folder.
    """
    number, first, lines = look_ahead(lines, has_content)
    seen, lines = sample(lines)
    if not number or any(map(_NESTED_BRACKETS.match, seen)):
        return lines
    advice = _advice(seen, needs_labels, has_siblings)
    raise error_at(source, number, f"{shorten(first)} is no tree and no header. {advice}")


def _advice(lines: Sequence[str], needs_labels: bool, has_siblings: bool) -> str:
    filled = [line for line in lines if line.strip()]
    widths = {len(line.split()) for line in filled}
    first_words = {line.split()[0] for line in filled}
    if len(widths) == 1 and len(filled) < len(lines) and not any(map(is_sentence, filled)):
        return "For a word and its tag on each line, train with --task tag."
    if all(map(_LIKE_A_LABEL.fullmatch, first_words)) and not _is_table(filled, DELIMITERS[:2]):
        return _LABEL_FIRST
    if _is_table(filled, DELIMITERS):
        return "If it is a table, pass --format table."
    if mark := odd_separator(filled):
        return f"Pass --separator {shlex.quote(mark)} if it is a table."
    as_text = "" if needs_labels else "For a text on each line, pass --format text."
    if has_siblings:
        return f"If each file holds one class, pass --format file-per-class. {as_text}".strip()
    if as_text:
        return as_text
    advice = (
        "If another file or this one's name gives the labels, name the folder. Or else put the "
        "texts in a table with the columns text and label."
    )
    # Labels are few, so first words that mostly differ are those of sentences.
    are_labels = len(first_words) <= max(len(filled) // 3, _FEW_LABELS)
    return f"{_LABEL_FIRST} {advice}" if are_labels else advice


def _is_table(lines: Sequence[str], delimiters: Sequence[str]) -> bool:
    """Prose has a space after each comma."""
    delimiter, width = find_delimiter(lines, delimiters)
    return width > 1 and all(re.search(r"\||[\t,;]\S", line) for line in lines if delimiter in line)
