"""Sentences with a tag per word: from trees, or from columns as in CoNLL-2000 and CoNLL-2003."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import dropwhile, groupby
from math import inf
from sys import intern

from keras_treenlp.errors import InputError, error_at, shorten
from keras_treenlp.files import PathLike
from keras_treenlp.io.detect import first_line, is_conllu
from keras_treenlp.io.format_names import Format, choose_format, extension_of, format_named_by
from keras_treenlp.io.formats.brackets import decode_word
from keras_treenlp.io.formats.delimited import unquoted
from keras_treenlp.io.lines import File, Lines, name_of, read_lines
from keras_treenlp.io.reading import read_file
from keras_treenlp.io.splits import files_of_split, opened
from keras_treenlp.text.flat_tokenizer import split_texts
from keras_treenlp.trees.examples import TaggedSentence
from keras_treenlp.trees.texts import Example, Text

_EITHER_KIND = (".txt", ".conll", ".tsv", ".csv")
_OPENS_TREE = re.compile(r"[\s(]*\(([^\s()]|\s*$)")
_WORD_HEADING = re.compile("(word|token|form|text)s?", re.IGNORECASE)
_TAG_HEADING = re.compile(r"([a-z]+[ _-])?(tag|label|[ux]?pos|ner|chunk|entity)s?", re.IGNORECASE)
_OR_TEXT = "For a sentence on each line, pass --format text."
# A word can be "#" too, so only "# key = value" is a comment.
_COMMENT = re.compile(r"#\s*\w[\w .-]*=")


def read_tagged(
    path: PathLike,
    *,
    split: str | None = None,
    format: Format | None = None,
    columns: Sequence[int] | None = None,
    encoding: str = "utf-8",
) -> list[TaggedSentence]:
    """Reads the sentences of a file, or of one split of a folder or zip.

    Args:
        path: CoNLL-U, whose UPOS is the tag; trees, whose words' labels are; or a column file.
        split: "train" (the default), "dev" or "test".
        format: The format of trees, or "text" for an untagged sentence on each line. By default
            the extension decides, else the first line.
        columns: In a column file, those of the word and the tag, counted from 1. By default
            the first and the last.
        encoding: The encoding of the text.
    """
    return list(iter_tagged(path, split=split, format=format, columns=columns, encoding=encoding))


def iter_tagged(
    path: PathLike,
    *,
    split: str | None = None,
    format: Format | None = None,
    columns: Sequence[int] | None = None,
    encoding: str = "utf-8",
) -> Iterator[TaggedSentence]:
    """Like `read_tagged`, but holds one sentence in memory at a time."""
    if columns is not None and (len(columns) != 2 or min(columns) < 1):
        raise InputError(
            "Number the columns of the word and the tag from 1, as in --columns 1,3. "
            f"Received: {','.join(map(str, columns))}"
        )
    empty = True
    with opened(path) as root:
        files = files_of_split(root, split, format)
        for file in files:
            for sentence in _read_file(file, format, columns, encoding):
                if sentence.words:
                    empty = False
                    yield sentence
        if empty:
            raise InputError(f"{name_of(files[0] if len(files) == 1 else root)} holds no words.")


def _read_file(
    file: File, format: Format | None, columns: Sequence[int] | None, encoding: str
) -> Iterator[TaggedSentence]:
    source, lines = name_of(file), read_lines(file, encoding)
    if format or (format_named_by(file.name) and extension_of(file.name) not in _EITHER_KIND):
        format = choose_format(file.name, format)
    else:
        _, line, lines = first_line(lines)
        if is_conllu(line):
            format = "conllu"
        elif _OPENS_TREE.match(line):
            format = "brackets"
        elif not columns and len(line.split()) > 2 and _is_sentence(line):
            format = "text"
        else:
            return _read_columns(lines, source, columns)
    if format in ("table", "phrases"):
        raise InputError(
            f"A tagger reads a word on each line, or trees, but not the format {format}."
        )
    if columns is not None:
        held = "sentences" if format == "text" else "trees, whose words have one tag"
        raise InputError(f"{source} holds {held}. Leave out --columns.")
    return map(_as_sentence, read_file(file, lines, format, "label", encoding))


def _as_sentence(example: Example) -> TaggedSentence:
    if not isinstance(example, Text):
        return TaggedSentence.from_tree(example.tree)
    words = split_texts([example.text])[0].tokens
    return TaggedSentence(words, [None] * len(words))


def _is_sentence(line: str) -> bool:
    """A tag is punctuation only if its word is, so `The dog barks .` has no tags."""
    first, _, rest = line.strip().partition(" ")
    ends = rest.rstrip("\"'\u201d)").endswith((".", "!", "?"))
    return ends and "\t" not in line.strip() and any(map(str.isalpha, first))


def _read_columns(
    lines: Lines, source: str, columns: Sequence[int] | None
) -> Iterator[TaggedSentence]:
    # An empty cell may be a gap, or only tabs that align. So each row allows a range of widths.
    width, room = 0, inf
    for is_break, group in groupby(lines, key=lambda line: _ends_sentence(line[1])):
        block = [] if is_break else list(dropwhile(lambda line: _COMMENT.match(line[1]), group))
        if block and not width:
            block = _checked_start(block, source, columns)
        rows = [_split(line) for _, line in block]
        for (number, line), cells in zip(block, rows, strict=True):
            if _is_header(cells):
                problem = "a header must be the first line. Remove any title or repeated header."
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
            if len(cells) == 1 and re.search(r"\w[,;][A-Z]", line):
                raise error_at(source, number, "put a space or a tab between a word and its tag.")
        if not columns and width > 2 and _are_numbered(rows):
            problem = f"the first column numbers the words. Pass --columns 2,{width} or the like."
            raise error_at(source, number, problem)
        words, tags = [], []
        for (number, _), cells in zip(block, rows, strict=True):
            word, tag = columns or (1, max(width, _last_filled(cells)))
            if not cells[word - 1]:
                raise error_at(source, number, f"column {word} is empty. Write the word there.")
            words.append(intern(decode_word(cells[word - 1])))
            tags.append(
                None if width == 1 or cells[tag - 1] in ("", "_") else intern(cells[tag - 1])
            )
        yield TaggedSentence(words, tags)


def _checked_start(
    block: list[tuple[int, str]], source: str, columns: Sequence[int] | None
) -> list[tuple[int, str]]:
    """The lines of the first sentence less any header. Refuses those that may be prose."""
    number, first = block[0]
    cells = _split(first)
    if _is_header(cells):
        last = cells[_last_filled(cells) - 1]
        if not (columns or (_WORD_HEADING.fullmatch(cells[0]) and _TAG_HEADING.fullmatch(last))):
            problem = (
                "the word is not first, or the tag not last. Number them, as in --columns 2,3."
            )
            raise error_at(source, number, problem)
        return block[1:]
    is_phrase = len(block) == 1 and "\t" not in first and any(map(str.islower, cells[1:]))
    if not columns and (is_phrase or any(_is_sentence(line) for _, line in block)):
        raise error_at(
            source,
            number,
            f"cannot tell whether {shorten(first)} is a sentence, or a word and its tag. "
            f"{_OR_TEXT} For tags, pass --columns 1,{max(len(cells), 2)}.",
        )
    return block


def _is_header(cells: list[str]) -> bool:
    return any(map(_WORD_HEADING.fullmatch, cells)) and any(map(_TAG_HEADING.fullmatch, cells))


def _ends_sentence(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith("-DOCSTART-")


def _split(line: str) -> list[str]:
    """Between tabs, a word may hold spaces and a cell may be empty."""
    line = line.lstrip(" \t").rstrip(" ")
    if "\t" not in line.rstrip(" \t"):
        return re.split(" *\t *| +", line)
    return [unquoted(cell) or cell for cell in re.split(" *\t *", line)]  # Spreadsheets quote.


def _last_filled(cells: list[str]) -> int:
    return max(place for place, cell in enumerate(cells, 1) if cell)


def _are_numbered(rows: list[list[str]]) -> bool:
    firsts = [row[0] for row in rows]
    counts = ([str(start + index) for index in range(len(rows))] for start in (0, 1))
    return len(rows) > 3 and firsts in counts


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
