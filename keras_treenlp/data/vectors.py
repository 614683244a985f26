"""Pretrained word vectors in the text formats of GloVe, word2vec and fastText."""

import gzip
import re
import warnings
from collections.abc import Callable, Collection, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from keras_treenlp.errors import InputError, error_at, shorten
from keras_treenlp.files import PathLike, replacing
from keras_treenlp.io.format_names import extension_of
from keras_treenlp.io.lines import read_lines

_AS_TEXT = (
    "Save the vectors as text in UTF-8. For a binary format, "
    "gensim's `save_word2vec_format(path, binary=False)` does that."
)
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


class WordVectors(NamedTuple):
    """Words, and a matrix with a row for each. `layer` holds them, if one does."""

    words: list[str]
    matrix: np.ndarray
    layer: Any = None


def read_vectors(
    path: PathLike,
    *,
    wanted: Collection[str],
    max_extra: int,
    normalize: Callable[[str], str] | None = None,
) -> WordVectors:
    """Reads the vectors that a model needs, in the order of the file.

    Args:
        path: UTF-8 text, gzipped or not, with a word and its numbers on each line. A first line
            may give the number of words and their width.
        wanted: Words to keep wherever they stand, in normal form.
        max_extra: How many other words to keep, from the top, where the frequent ones are.
        normalize: Brings the file's words to normal form, as `str.lower` does. Where words then
            clash, the one already in that form wins, else the first.
    """
    source, wanted = str(path), set(wanted)
    if extension_of(source) in (".zip", ".tar", ".tgz"):
        raise InputError(f"{source} is an archive. Unpack it, and name one file of vectors.")
    if extension_of(source) == ".bin":
        raise InputError(f"{source} is not text. {_AS_TEXT}")
    lines = (
        (number, text)
        for number, line in read_lines(Path(path), "utf-8", _AS_TEXT, "surrogateescape")
        if (text := line.replace("\t", " ").strip(" "))
    )
    first = next(lines, None)
    if first is None:
        raise InputError(f"{source} holds no vectors.")
    count, width = _read_first_line(source, *first)

    rows: dict[str, np.ndarray] = {}
    stand_ins: set[str] = set()  # Words whose row comes from another spelling.
    broken: list[int] = []  # word2vec cuts a long word at a byte, maybe in mid-character.
    extra = seen = 0
    for number, line in lines if count is not None else chain([first], lines):
        seen += 1
        spelling = line.partition(" ")[0]
        if not line.isascii() and _NOT_UTF8.search(line):
            if _count_numbers(line.split(" ")) < width:
                raise error_at(source, number, f"the text is not in UTF-8. {_AS_TEXT}")
            broken.append(number)
            continue
        if line.count(" ") != width:
            spelling, line = _split_irregular(source, number, line, width)
        word = normalize(spelling) if normalize else spelling
        if word in rows:
            if word != spelling or word not in stand_ins:
                continue
            stand_ins.remove(word)
        elif word in wanted or extra < max_extra:
            extra += word not in wanted
            if word != spelling:
                stand_ins.add(word)
        else:
            continue
        rows[word] = _read_numbers(source, number, line[len(spelling) + 1 :])
    if not seen:
        raise InputError(f"{source} holds no vectors.")
    if broken:
        problem = f"the word is broken: it is not UTF-8. Lines with such a word: {len(broken):,}."
        if len(broken) == seen:
            raise error_at(source, broken[0], f"{problem} {_AS_TEXT}")
        warnings.warn(f"{source}, line {broken[0]}: {problem} They are left out.", stacklevel=2)
    if count is not None and seen < count:  # Not an error: people cut these files with `head`.
        warnings.warn(
            f"{source} has {seen:,} of the {count:,} vectors that its first line announces. "
            "Unless you cut it short yourself, download it again.",
            stacklevel=2,
        )
    return WordVectors(list(rows), np.array(list(rows.values()), np.float32).reshape(-1, width))


def write_vectors(path: PathLike, words: Sequence[str], matrix: np.ndarray) -> None:
    """Writes word2vec's text format, gzipped for `.gz`. It cannot hold a word with a space."""
    kept = [row for row, word in enumerate(words) if not re.search(r"\s", word, re.ASCII)]
    opener: Any = gzip.open if str(path).lower().endswith(".gz") else open
    with replacing(path) as scratch, opener(scratch, "wt", encoding="utf-8", newline="") as file:
        file.write(f"{len(kept)} {matrix.shape[1]}\n")
        for row in kept:
            file.write(f"{words[row]} {' '.join(f'{value:.6g}' for value in matrix[row])}\n")


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _count_numbers(fields: list[str]) -> int:
    """How many of the last fields are numbers. The first field is always a word."""
    # A number with a decimal comma must be refused later, and not pass for a part of the word.
    pointed = (field.replace(",", ".") for field in reversed(fields))
    words = (count for count, field in enumerate(pointed) if not _is_number(field))
    return min(next(words, len(fields)), len(fields) - 1)


def _read_first_line(source: str, number: int, line: str) -> tuple[int | None, int]:
    """The number of vectors, if the line is a header, and their width."""
    fields = [field for field in line.split(" ") if field]
    is_header = len(fields) == 2 and all(field.isdecimal() and len(field) < 10 for field in fields)
    width = int(fields[1]) if is_header else _count_numbers(fields)
    if not width:
        problem = f"expected a word and its numbers, with spaces between. Received: {shorten(line)}"
        raise error_at(source, number, problem)
    return int(fields[0]) if is_header else None, width


def _split_irregular(source: str, number: int, line: str, width: int) -> tuple[str, str]:
    """Copes with runs of spaces, and words that hold spaces. Returns the word and a tidy line."""
    fields = [field for field in line.split(" ") if field]
    if len(fields) <= width or _count_numbers(fields[-width - 2 :]) > width:
        raise error_at(
            source,
            number,
            f"expected a word and {width} numbers, but found {len(fields) - 1} entries after "
            f"{shorten(fields[0])}. All vectors must have the same width.",
        )
    return " ".join(fields[:-width]), " ".join(fields)


def _read_numbers(source: str, number: int, text: str) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):
            row = np.array(text.split(" "), np.float32)
    except ValueError:
        wrong = next(field for field in text.split(" ") if not _is_number(field))
        raise error_at(source, number, f"{shorten(wrong)} is not a number, such as -1.5.") from None
    if not np.isfinite(row).all():
        raise error_at(source, number, "the vector has a NaN or an infinity. Remove the line.")
    return row
