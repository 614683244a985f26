"""Numbered lines of text from a file, a member of a zip or standard input."""

import gzip
import io
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any

from keras_treenlp.errors import InputError, error_at
from keras_treenlp.io.format_names import BINARY_TABLES, OTHER_WORKBOOKS, extension_of
from keras_treenlp.io.frames import FRAME_NAME, DataFrame, is_frame
from keras_treenlp.io.limits import (
    MAX_JSON_LINE_LENGTH,
    MAX_LINE_LENGTH,
    check_gzip_start,
    check_unpacked,
    unpacked_limit,
)

try:
    from lzma import LZMAError
except ImportError:  # Python can be built without it.
    LZMAError = OSError  # type: ignore[assignment,misc]

File = Path | zipfile.Path
Lines = Iterator[tuple[int, str]]

STANDARD_INPUT = Path("-")
_SAMPLE_LINES = 100
_NAME_THE_ENCODING = (
    "Name the file's own encoding, as in --encoding cp1252, latin-1, utf-16 or utf-16-le."
)


def name_of(file: File | DataFrame) -> str:
    """What messages call `file`."""
    if is_frame(file):
        return FRAME_NAME
    return "standard input" if file is STANDARD_INPUT else str(file)


def check_encoding(encoding: str) -> None:
    """Raises `InputError` unless Python knows `encoding`."""
    try:
        "a".encode(encoding)
    except LookupError as error:
        raise InputError(
            f"Unknown encoding {encoding!r}. Try utf-8, cp1252, latin-1 or utf-16."
        ) from error


def look_ahead(lines: Lines, is_telling: Callable[[str], object]) -> tuple[int, str, Lines]:
    """The first telling line with its number, or `0, ""`. Also gives all the lines back."""
    seen: list[tuple[int, str]] = []
    for number, line in lines:
        if line.strip() or (seen and seen[-1][1].strip()):  # One empty line stands for a run.
            seen.append((number, line))
        if is_telling(line):
            return number, line, chain(seen, lines)
    return 0, "", iter(seen)


def sample(lines: Lines) -> tuple[list[str], Lines]:
    """Enough of the first lines to tell their layout. Also gives all the lines back."""
    seen = list(islice(lines, _SAMPLE_LINES))
    return [line for _, line in seen], chain(seen, lines)


def _stored_size(file: File) -> int | None:
    """None for a pipe."""
    if isinstance(file, zipfile.Path):
        return file.root.getinfo(file.at).compress_size
    return file.stat().st_size if file.is_file() else None


def seekable(file: File) -> tuple[Path | io.BytesIO, int]:
    """For formats that are read from the end: the file, or its bytes if it is no plain one.

    Also gives the size that it takes where it is stored.
    """
    if isinstance(file, Path) and file.is_file():
        return file, file.stat().st_size
    content = file.read_bytes()
    return io.BytesIO(content), _stored_size(file) or len(content)


def _refuse_binary_file(file: File) -> None:
    if (extension := extension_of(file.name)) in OTHER_WORKBOOKS:
        raise InputError(
            f"{file} is a workbook of a kind that is not read. Open it in a spreadsheet program, "
            "and save it as .xlsx or as CSV."
        )
    if extension == ".keras":
        raise InputError(
            f"{file} is a model, and data is needed here. Check the order of the arguments. "
            "To start from this model or its word vectors, pass it as --init."
        )
    if extension in BINARY_TABLES:
        raise InputError(f"{file} is a table, and has no lines of text. Leave out --format.")


def read_lines(
    file: File, encoding: str, advice: str = _NAME_THE_ENCODING, errors: str = "strict"
) -> Lines:
    """Yields each line with its number, less its line end. A `.gz` file is unpacked.

    `advice` is the remedy for bytes that are not text in `encoding`, and `errors` is as in `open`.
    """
    check_encoding(encoding)
    _refuse_binary_file(file)
    source, number, packed, characters = name_of(file), 0, None, 0
    longest = MAX_JSON_LINE_LENGTH if extension_of(file.name) == ".json" else MAX_LINE_LENGTH
    if file is STANDARD_INPUT and sys.stdin is None:
        raise InputError("Cannot read standard input: it is closed. Name a file.")
    try:
        with ExitStack() as stack:
            raw: Any = (
                sys.stdin.buffer if file is STANDARD_INPUT else stack.enter_context(file.open("rb"))
            )
            if file.name.lower().endswith(".gz"):
                if (packed := _stored_size(file)) is not None:
                    check_gzip_start(source, raw, packed)
                    raw.seek(0)
                raw = stack.enter_context(gzip.open(raw))
            text = io.TextIOWrapper(raw, encoding=encoding, errors=errors)
            stack.callback(text.detach)  # Or it would close standard input.
            limit = unpacked_limit(packed or 0)
            while line := text.readline((longest if packed is None else min(longest, limit)) + 1):
                number += 1
                if packed is not None and (characters := characters + len(line)) > limit:
                    check_unpacked(source, packed, characters)
                if "\0" in line:
                    problem = "the line has a NUL, as archives, binary files and UTF-16 do."
                    raise error_at(source, number, f"{problem} Unpack a .tar.gz. {advice}")
                line = line.removesuffix("\n")
                if len(line) > longest:
                    problem = f"the line is longer than the limit, {longest:,} characters."
                    raise error_at(source, number, problem)
                yield number, line.removeprefix("\ufeff")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):  # Text is decoded a block at a time.
            number += error.object.count(b"\n", 0, error.start)
        problem = f"the text is not in the encoding {encoding}. {advice}"
        raise error_at(source, number + 1, problem) from error
    # RuntimeError is how zipfile reports a password or an unknown compression.
    except (OSError, EOFError, RuntimeError, zlib.error, LZMAError, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {source}: {reason}.") from error
