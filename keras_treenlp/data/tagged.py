"""Sentences with a tag per word: from trees, or from columns as in CoNLL-2000 and CoNLL-2003."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, groupby
from math import inf
from sys import intern
from typing import get_args

from conllu.parser import DEFAULT_FIELDS

from keras_treenlp.data.spans import are_span_tags
from keras_treenlp.errors import InputError, counted, error_at, shorten
from keras_treenlp.files import PathLike
from keras_treenlp.io.detect import detect, is_sentence
from keras_treenlp.io.format_names import JSON_LINES, Format, TreeFormat, extension_of
from keras_treenlp.io.formats.brackets import decode_word
from keras_treenlp.io.formats.conllu import read_conllu_words
from keras_treenlp.io.formats.delimited import separator_called, split_line, unquoted
from keras_treenlp.io.lines import File, Lines, look_ahead, name_of, read_lines
from keras_treenlp.io.options import Columns, ReadingOptions, column_names
from keras_treenlp.io.reading import read_file
from keras_treenlp.io.rows import LINES_TO_HEADER, column_key, lacks_columns
from keras_treenlp.io.splits import find_files
from keras_treenlp.text.flat_tokenizer import split_texts
from keras_treenlp.trees.examples import TaggedSentence
from keras_treenlp.trees.texts import Example, Text

_ROLES = ("word", "tag")
_FORM_AND_UPOS = (2, 4)
_WORD_HEADING = re.compile("(word|token|form|text)s?", re.IGNORECASE)
_TAG_HEADING = re.compile(
    r"([a-z]{2,}[ _-])?(tag|label|[ux]?pos|ner|chunk|entity)s?", re.IGNORECASE
)
_OR_TEXT = "For a sentence on each line, pass --format text."
# A word can be "#" too, so only "# key = value" is a comment, or GermEval's "# source [date]".
_COMMENT = re.compile(r"#\s*\w[\w .-]*=|# \w[\w .-]*\t\w+=|#\s.*\[\d{4}-\d\d-\d\d\]")
_ROWS_TO_JUDGE = 4
_Row = tuple[int, list[str]]


def read_tagged(
    path: PathLike,
    *,
    split: str | None = None,
    format: Format | None = None,
    columns: Columns = None,
    encoding: str = "utf-8",
    no_header: bool = False,
    separator: str | None = None,
) -> list[TaggedSentence]:
    """Reads the sentences of a file, or of one split of a folder or zip.

    Args:
        path: CoNLL-U, whose UPOS is the tag; trees, whose words' labels are; or a column file.
        split: "train" (the default), "dev" or "test".
        format: The format of trees, "table" for columns, or "text" for an untagged sentence on
            each line. By default the extension decides, else the first line.
        columns: Those of the "word" and the "tag", by heading or counted from 1. By default the
            first and the last.
        encoding: The encoding of the text.
        no_header: The first line is a word even if it looks like a header.
        separator: What stands between the columns, if not spaces or tabs.
    """
    options = ReadingOptions(
        format, columns=columns, encoding=encoding, no_header=no_header, separator=separator
    )
    return list(iter_tagged(path, options, split))


def iter_tagged(
    path: PathLike, options: ReadingOptions, split: str | None = None
) -> Iterator[TaggedSentence]:
    """Like `read_tagged`, but holds one sentence in memory at a time."""
    columns = list(column_names(options.columns, _ROLES, needed=2).values())
    if any(re.fullmatch(r"0+|-\d+", name) for name in columns):
        raise InputError(
            "Number the columns of the word and the tag from 1, as in --columns 1,3. "
            f"Received: {','.join(columns)}"
        )
    empty = True
    with find_files(path, split, options) as (whole, found):
        for file in found.files:
            for sentence in _read_file(file, options, columns):
                if sentence.words:
                    empty = False
                    yield sentence
        if empty:
            raise InputError(f"{whole} holds no words.")


def _read_file(file: File, options: ReadingOptions, columns: list[str]) -> Iterator[TaggedSentence]:
    format, lines = detect(file, options, by_word=True)
    source, lines = name_of(file), lines or read_lines(file, options.encoding)
    if format == "conllu":
        names = [name.upper() for name in DEFAULT_FIELDS]
        word, tag = _positions(columns, names, source, 0) or _FORM_AND_UPOS
        if max(word, tag) > len(names):
            raise InputError(f"{source} has {len(names)} columns. Change --columns.")
        sentences = (words for _, words in read_conllu_words(lines, source))
        return (_sentence(rows, word, tag, intern) for rows in sentences)
    if format == "table" and extension_of(file.name) not in JSON_LINES:
        _, first, lines = look_ahead(lines, str.strip)
        if not columns and _has_a_tag_for_each_word(first):
            return _read_whole_sentences(lines, source)
        return _read_columns(lines, source, columns, options)
    if format not in (*get_args(TreeFormat), "unlabelled", "text"):
        raise InputError(
            f"A tagger reads a word on each line, or trees, and {source} is read as {format}."
        )
    if columns:
        held = "sentences" if format == "text" else "trees, whose words have one tag"
        raise InputError(f"{source} holds {held}. Leave out --columns.")
    return map(_as_sentence, read_file(file, lines, format, replace(options, brackets="label")))


def _as_sentence(example: Example) -> TaggedSentence:
    if not isinstance(example, Text):
        return TaggedSentence.from_tree(example.tree)
    words = split_texts([example.text])[0].tokens
    return TaggedSentence(words, [None] * len(words))


def _positions(
    columns: list[str], header: list[str], source: str, line: int
) -> tuple[int, int] | None:
    """Those of the word and the tag, from 1, if the user has named them."""
    keys = list(map(column_key, header))
    if missing := [
        [name] for name in columns if not name.isdecimal() and column_key(name) not in keys
    ]:
        advice = "Give the numbers of the word's and the tag's columns, as in --columns 1,3."
        raise lacks_columns(source, line, header, missing, advice)
    found = [
        int(name) if name.isdecimal() else keys.index(column_key(name)) + 1 for name in columns
    ]
    return (found[0], found[1]) if found else None


def _sentence(rows: list[_Row], word: int, tag: int, spell: Callable[[str], str]) -> TaggedSentence:
    words = [spell(cells[word - 1]) for _, cells in rows]
    tags = [None if cells[tag - 1] in ("", "_") else intern(cells[tag - 1]) for _, cells in rows]
    return TaggedSentence(words, tags)


def _has_a_tag_for_each_word(line: str) -> bool:
    """Two of each would be too few to tell, as in `New York<tab>proper noun`."""
    words, _, tags = line.partition("\t")
    return "\t" not in tags.strip() and len(words.split()) == len(tags.split()) > 2


def _read_whole_sentences(lines: Lines, source: str) -> Iterator[TaggedSentence]:
    """Each line has words, a tab, and their tags, as in ATIS."""
    for number, line in lines:
        words, _, tags = (part.split() for part in line.partition("\t"))
        if len(words) != len(tags):
            found = f"{counted(len(words), 'word')} and {counted(len(tags), 'tag')}"
            problem = f"found {found}. Write the words, a tab, and then a tag for each word."
            raise error_at(source, number, problem)
        rows = [(number, list(cells)) for cells in zip(words, tags, strict=True)]
        yield _sentence(rows, 1, 2, _spelt)


def _spelt(word: str) -> str:
    return intern(decode_word(word))


def _read_columns(
    lines: Lines, source: str, named: list[str], options: ReadingOptions
) -> Iterator[TaggedSentence]:
    # An empty cell may be a gap, or only tabs that align. So each row allows a range of widths.
    width, room = 0, inf
    header, columns, is_first, is_judged = None, None, True, bool(named)
    separator = options.separator and separator_called(options.separator)
    if separator:
        lines = ((number, _with_tabs(line, separator)) for number, line in lines)
    for is_break, group in groupby(lines, key=lambda line: _ends_sentence(line[1])):
        block = [] if is_break else list(dropwhile(lambda line: _COMMENT.match(line[1]), group))
        if block and is_first:
            header, columns = _start(block, source, named, options.no_header)
            is_first = False
        rows = []
        for number, line in block:
            if (cells := _split(line)) == header:  # Files that were joined repeat their header.
                continue
            if number <= LINES_TO_HEADER and not options.no_header and _is_header(cells):
                problem = "a header must be the first line. Remove the title, or pass --no-header."
                raise error_at(source, number, problem)
            filled = _last_filled(cells) if columns else sum(map(bool, cells))
            expected = max(width or filled, *(columns or [0]))
            width, room = max(width, filled), min(room, len(cells))
            if max(width, expected) > room:
                raise error_at(
                    source,
                    number,
                    f"expected {expected} columns, but {shorten(line)} has {len(cells)}. Write a "
                    "word and its tags on each line, and an empty line after each sentence. "
                    + _OR_TEXT,
                )
            if len(cells) == 1 and (match := re.search(r"\w([,;|])[A-Z]", line)):
                advice = f"Pass --separator {match[1]!r} to read it."
                raise error_at(source, number, f"no space or tab parts word and tag. {advice}")
            if columns and not cells[columns[0] - 1]:
                problem = f"column {columns[0]} is empty. Write the word there."
                raise error_at(source, number, problem)
            rows.append((number, cells))
        if not is_judged and len(rows) >= _ROWS_TO_JUDGE:
            is_judged = _check_order(rows, width, source)
        if not columns:
            rows = [(number, _word_and_tag(cells, width)) for number, cells in rows]
        yield _sentence(rows, *(columns or (1, 2)), _spelt)


def _start(
    block: list[tuple[int, str]], source: str, named: list[str], no_header: bool
) -> tuple[list[str] | None, tuple[int, int] | None]:
    """The header, if any, and the `_positions`. Refuses a first sentence that may be prose."""
    number, first = block[0]
    cells = _split(first)
    columns = _positions(named, [] if no_header else cells, source, number)
    if not no_header and (_is_header(cells) or not all(map(str.isdecimal, named))):
        last = cells[_last_filled(cells) - 1]
        if not (columns or (_WORD_HEADING.fullmatch(cells[0]) and _TAG_HEADING.fullmatch(last))):
            word = next(filter(_WORD_HEADING.fullmatch, cells))
            tag = next(filter(_TAG_HEADING.fullmatch, reversed(cells)))
            advice = f"Pass --columns {shlex.quote(f'word={word},tag={tag}')} to read it."
            raise error_at(source, number, f"the word is not first, or the tag not last. {advice}")
        return cells, columns
    is_phrase = len(block) == 1 and "\t" not in first and any(map(str.islower, cells[1:]))
    if not columns and (is_phrase or any(is_sentence(line) for _, line in block)):
        raise error_at(
            source,
            number,
            f"cannot tell whether {shorten(first)} is a sentence, or a word and its tag. "
            f"{_OR_TEXT} For tags, pass --columns 1,{max(len(cells), 2)}.",
        )
    return None, columns


def _check_order(rows: list[_Row], width: int, source: str) -> bool:
    """Refuses a sentence whose words are not first. Says whether it shows that they are."""
    firsts = [cells[0] for _, cells in rows]
    counts = ([str(start + index) for index in range(len(rows))] for start in (0, 1))
    if width > 2 and firsts in counts:
        # Of several columns of entities, the later ones hold only those that are nested.
        spans = (at for at in range(3, width) if _has_span_tags(rows, at))
        advice = f"Pass --columns 2,{next(spans, width)} or the like."
        problem = f"the first column numbers the words. {advice}"
        raise error_at(source, rows[-1][0], problem)
    if width > 1 and are_span_tags(firsts) and any("-" in first for first in firsts):
        problem = f"the first column holds the tags. Pass --columns {width},1 to read it."
        raise error_at(source, rows[0][0], problem)
    return set(firsts) != {"O"}


def _has_span_tags(rows: list[_Row], column: int) -> bool:
    return all(re.fullmatch("O|[BI]-.+", cells[column - 1]) for _, cells in rows)


def _word_and_tag(cells: list[str], width: int) -> list[str]:
    return [cells[0], "" if width == 1 else cells[max(width, _last_filled(cells)) - 1]]


def _is_header(cells: list[str]) -> bool:
    return any(map(_WORD_HEADING.fullmatch, cells)) and any(map(_TAG_HEADING.fullmatch, cells))


def _ends_sentence(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith("-DOCSTART-")


def _with_tabs(line: str, separator: str) -> str:
    """The word may be the separator itself, as in `,,PUNCT`."""
    word = separator if line.startswith(separator * 2) and line.strip(separator) else ""
    return word + "\t".join(split_line(line.removeprefix(word), separator))


def _split(line: str) -> list[str]:
    """Between tabs, a word may hold spaces and a cell may be empty."""
    line = line.lstrip(" \t").rstrip(" ")
    if "\t" not in line.rstrip(" \t"):
        return re.split(" *\t *| +", line)
    return [unquoted(cell) or cell for cell in re.split(" *\t *", line)]  # Spreadsheets quote.


def _last_filled(cells: list[str]) -> int:
    return max(place for place, cell in enumerate(cells, 1) if cell)


def usable_sentences(sentences: Sequence[TaggedSentence], classes: Sequence[str]) -> list[int]:
    """The indices of those with a tag. Refuses tags that are mostly not among `classes`."""
    counts = Counter(tag for sentence in sentences for tag in sentence.tags if tag)
    if not counts:
        raise InputError("None of these words has a tag.")
    unseen = Counter({tag: n for tag, n in counts.items() if tag not in classes})
    if 2 * unseen.total() > counts.total():
        raise InputError(
            f"Most of these tags, such as {shorten(unseen.most_common(1)[0][0])}, did not "
            f"occur in training, which had {shorten(', '.join(classes))}. "
            "Is it the same column?"
        )
    return [index for index, sentence in enumerate(sentences) if any(sentence.tags)]
