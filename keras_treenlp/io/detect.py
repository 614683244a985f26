"""Names the format of a file from its name and its first line, or says what is ambiguous."""

import re

from keras_treenlp.errors import error_at
from keras_treenlp.io.format_names import Format, choose_format, extension_of
from keras_treenlp.io.formats.brackets import COMMENT
from keras_treenlp.io.formats.parent_arrays import tree_lstm_companions
from keras_treenlp.io.formats.unlabelled import seems_unlabelled
from keras_treenlp.io.frames import DataFrame, is_frame
from keras_treenlp.io.lines import File, Lines, look_ahead, name_of, read_lines
from keras_treenlp.io.options import ReadingOptions
from keras_treenlp.io.rows import LINES_TO_HEADER

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__([^\s,]+)(?:\s*,)?\s*")
_CONLLU_WORD = re.compile(r"\s*1(-\d+)?(\t[^\t]*){9}\s*$")
_JSON = re.compile(r'\s*(\[\s*)?(\{\s*("([^"\\]|\\.)*"\s*:|$)|(?<=\[)\s*$)')
_OPENS_TREE = re.compile(r"[\s(]*\(([^\s()]|\s*$)")
_OPENS_WITH_ASIDE = re.compile(r"\s*\([^()]*\)\s*[^\s()]")
_HEADING = re.compile(r"text|parse|label|id|sentence|review|tweet|sentiment|class|target")
_OF_SEVERAL_FORMATS = (".conll", ".csv", ".tsv")
_TABLE_OR_TEXT = (
    "this may be the header of a table. Pass --format table; or --format text, if each whole line "
    "is a text."
)


def detect(
    file: File | DataFrame, options: ReadingOptions, by_word: bool = False
) -> tuple[Format, Lines | None]:
    """Also gives the lines of the file, if it had to open it.

    It reads no further than the first line with content, so that a pipe is answered at once.

    Args:
        by_word: Whether a tagger asks. Its "table" has a word in each row.
    """
    if is_frame(file):
        return "table", None
    if options.format is None and tree_lstm_companions(file):
        return "parents", None
    named = choose_format(file.name, options.format)
    is_open = named == "brackets" or extension_of(file.name) in _OF_SEVERAL_FORMATS
    if options.format or not is_open:
        return named, None
    source = name_of(file)
    is_telling = str.strip if named == "table" and not by_word else has_content
    number, line, lines = look_ahead(read_lines(file, options.encoding), is_telling)
    if by_word:
        return _of_words(line, options), lines
    if options.no_header or options.separator:
        return "table", lines
    shown = format_shown_by(line)
    if named != "brackets":
        return shown if shown == "label-first" and not options.columns else named, lines
    if shown == "brackets":
        return shown, _unless_unlabelled(lines, source)
    if shown:
        return shown, lines
    cells = _headings(line)
    if "\t" in line.strip() or (
        cells[1:] and (options.columns or any(map(_HEADING.fullmatch, cells)))
    ):
        return "table", lines
    if cells == ["text"]:
        raise error_at(source, number, _TABLE_OR_TEXT)
    return "text", _unless_titled_table(lines, source)


def holds_prose(file: File, encoding: str) -> bool:
    """Whether neither its name nor its first line shows another format."""
    if choose_format(file.name, None) != "brackets":
        return False
    return not format_shown_by(look_ahead(read_lines(file, encoding), has_content)[1])


def format_shown_by(line: str) -> Format | None:
    """That of a file which starts with this line, if the line leaves no doubt."""
    if _CONLLU_WORD.match(line):
        return "conllu"
    if is_json(line):
        return "table"
    if FASTTEXT_LABEL.search(line):
        return "label-first"
    opens = line.lstrip().startswith("(") and not _OPENS_WITH_ASIDE.match(line)
    return "brackets" if opens or seems_unlabelled(line.strip().rpartition("\t")[2]) else None


def is_json(line: str) -> bool:
    return bool(_JSON.match(line))


def is_sentence(line: str) -> bool:
    """A tag is punctuation only if its word is, so `The dog barks .` has no tags."""
    first, _, rest = line.strip().partition(" ")
    ends = rest.rstrip("\"'\u201d)").endswith((".", "!", "?"))
    return ends and "\t" not in line.strip() and any(map(str.isalpha, first))


def _of_words(line: str, options: ReadingOptions) -> Format:
    if _CONLLU_WORD.match(line):
        return "conllu"
    is_prose = not options.columns and len(line.split()) > 2 and is_sentence(line)
    if _OPENS_TREE.match(line) and not (is_prose and _OPENS_WITH_ASIDE.match(line)):
        return "brackets"
    return "text" if is_prose else "table"


def has_content(line: str) -> bool:
    return bool(line.strip()) and not COMMENT.match(line.lstrip())


def _headings(line: str) -> list[str]:
    """The cells of a header, in lower case. Prose has none: a space follows each of its commas."""
    cells = [cell.strip(' "') for cell in re.split("[\t,;|]", line.casefold())]
    is_prose = re.search(r'[,;|] |[.!?]"?\s*$', line) and not all(map(_HEADING.fullmatch, cells))
    return [] if is_prose else cells


def _unless_titled_table(lines: Lines, source: str) -> Lines:
    """Text streams line by line, so a header under a title is seen too late to be used."""
    for number, line in lines:
        if number <= LINES_TO_HEADER and len(cells := _headings(line)) > 1 and "text" in cells:
            raise error_at(source, number, _TABLE_OR_TEXT)
        yield number, line


def _unless_unlabelled(lines: Lines, source: str) -> Lines:
    """Until a tag touches its bracket, as in `(NP`, the words might be taken for tags."""
    for number, line in lines:
        cells = line.split("\t") if has_content(line) else []
        if any(seems_unlabelled(cell.strip()) and cell.count("(") > 1 for cell in cells):
            problem = "the brackets seem to have no tags. Pass --format unlabelled, or brackets."
            raise error_at(source, number, problem)
        yield number, line
        if cells and re.search(r"\([^\s()]", line):
            break
    yield from lines
