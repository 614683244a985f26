"""Tells the format of a file from its first line, where its name and the user do not."""

import re

from keras_treenlp.errors import error_at
from keras_treenlp.io.format_names import Format
from keras_treenlp.io.formats.brackets import COMMENT_MARKS
from keras_treenlp.io.formats.unlabelled import seems_unlabelled
from keras_treenlp.io.lines import Lines, look_ahead
from keras_treenlp.io.rows import LINES_TO_HEADER

_CONLLU_WORD = re.compile(r"\s*1(-\d+)?(\t[^\t]*){9}\s*$")
_JSON_OBJECT = re.compile(r'\s*\{\s*"[^"]*"\s*:')
_TABLE_OR_TEXT = (
    "this looks like a row of a table. Pass --format table, which needs a header, and name its "
    "columns with --columns; or --format text, if each whole line is a text."
)
_HEADING = re.compile(r"text|parse|label|id|sentence|review|tweet|sentiment|class|target")


def first_line(lines: Lines) -> tuple[int, str, Lines]:
    """The first that is neither empty nor a comment, as in `look_ahead`."""
    return look_ahead(lines, _has_content)


def is_conllu(line: str) -> bool:
    return bool(_CONLLU_WORD.match(line))


def sniff(lines: Lines, source: str, may_be_text: bool, has_columns: bool) -> tuple[Format, Lines]:
    """Also gives all the lines back. `has_columns` says that the user named some."""
    number, line, lines = first_line(lines)
    if line.lstrip().startswith("(") or seems_unlabelled(line.strip().rpartition("\t")[2]):
        return "brackets", _unless_unlabelled(lines, source)
    if is_conllu(line):
        return "conllu", lines
    cells = _cells(line)
    if _JSON_OBJECT.match(line) or (
        len(cells) > 1 and (has_columns or {"text", "parse"} & {*cells})
    ):
        return "table", lines
    if not may_be_text:
        return "brackets", _unless_unlabelled(lines, source)
    if (
        "\t" in line.strip()
        or cells == ["text"]
        or (cells[1:] and any(map(_HEADING.fullmatch, cells)))
    ):
        raise error_at(source, number, _TABLE_OR_TEXT)
    return "text", _unless_titled_table(lines, source)


def _has_content(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith(COMMENT_MARKS)


def _cells(line: str) -> list[str]:
    """Those of a header, in lower case. Prose has none: a space follows each of its commas."""
    cells = [cell.strip(' "') for cell in re.split("[\t,;]", line.casefold())]
    is_prose = re.search(r'[,;] |[.!?]"?\s*$', line) and not all(map(_HEADING.fullmatch, cells))
    return [] if is_prose else cells


def _unless_titled_table(lines: Lines, source: str) -> Lines:
    """Text streams line by line, so a header under a title is seen too late to be used."""
    for number, line in lines:
        if number <= LINES_TO_HEADER and len(cells := _cells(line)) > 1 and "text" in cells:
            raise error_at(source, number, _TABLE_OR_TEXT)
        yield number, line


def _unless_unlabelled(lines: Lines, source: str) -> Lines:
    """Until a tag touches its bracket, as in `(NP`, the words might be taken for tags."""
    for number, line in lines:
        cells = line.split("\t") if _has_content(line) else []
        if any(seems_unlabelled(cell.strip()) and cell.count("(") > 1 for cell in cells):
            problem = "the brackets seem to have no tags. Pass --format unlabelled, or brackets."
            raise error_at(source, number, problem)
        yield number, line
        if cells and re.search(r"\([^\s()]", line):
            break
    yield from lines
