"""Finds the files of train, dev and test in a folder or zip."""

import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast, get_args

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.io.folders import (
    Found,
    choose_files,
    entries_of,
    may_hold_text,
    shows_format,
    warn_of_unread,
    whole_folder,
)
from keras_treenlp.io.format_names import ClassLayout, Format, extension_of, format_named_by
from keras_treenlp.io.frames import DataFrame, is_frame
from keras_treenlp.io.limits import check_archive
from keras_treenlp.io.lines import STANDARD_INPUT, File, name_of
from keras_treenlp.io.options import ReadingOptions

SPLITS = ("train", "dev", "test")
_SPLIT_BY_WORD = {
    **dict.fromkeys(["train", "training", "trainset"], "train"),
    **dict.fromkeys(["dev", "development", "val", "valid", "validation", "devset", "testa"], "dev"),
    **dict.fromkeys(["test", "testing", "testset", "testb"], "test"),
}
_MAX_WRAPPING_FOLDERS = 8


@contextmanager
def opened(path: PathLike) -> Iterator[File]:
    """Yields `path` as a file or folder. A zip counts as a folder, and "-" is standard input."""
    file = Path(path).expanduser() if os.fspath(path).startswith("~/") else Path(path)
    try:
        if os.fspath(path) == "-":
            yield STANDARD_INPUT
        elif not file.exists():
            raise InputError(f"{file} does not exist. Name a file, a folder or a zip of trees.")
        elif file.suffix.lower() == ".zip" and file.is_file():
            with zipfile.ZipFile(file) as archive:
                check_archive(file, archive)
                yield zipfile.Path(archive)
        else:
            yield file
    # UnicodeDecodeError is how zipfile reports a damaged name.
    except (OSError, NotImplementedError, UnicodeDecodeError, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {file}: {reason}.") from error


@contextmanager
def find_files(
    data: PathLike | DataFrame, split: str | None, options: ReadingOptions, of_texts: bool = False
) -> Iterator[tuple[str, Found]]:
    """Yields a name for messages, and what to read. A DataFrame is its own only file.

    Without `split`, those are the files of train, or all if there are no splits. With `of_texts`,
    the layout of a folder may give labels.
    """
    if is_frame(data):
        if split:
            raise InputError("A DataFrame has no splits. Pass the rows that you mean.")
        yield name_of(data), Found([cast(DataFrame, data)])
        return
    with opened(data) as root:
        if options.format in get_args(ClassLayout) and not _is_folder(root):
            raise InputError(
                f"--format {options.format} needs a folder. Name the one that holds all."
            )
        found = _files_of_split(root, split, options, of_texts)
        yield name_of(found.files[0] if len(found.files) == 1 else root), found


def available_splits(path: PathLike, format: Format | None = None) -> list[str]:
    """Which of train, dev and test a folder or zip holds. A single file holds none."""
    with opened(path) as root:
        entries = _contents(root) if _is_folder(root) else []
        return _splits_among(entries, format)


def split_called(name: str | None) -> str:
    """The usual name of a split: "validation" is "dev", and no name is "train"."""
    split = _SPLIT_BY_WORD.get((name or "train").lower())
    if split is None:
        raise InputError(f"Unknown split {name!r}. Choose from {', '.join(SPLITS)}.")
    return split


def _files_of_split(
    root: File, split: str | None, options: ReadingOptions, of_texts: bool
) -> Found:
    wanted = split_called(split)
    entries = _contents(root) if _is_folder(root) else []
    splits = _splits_among(entries, options.format)
    if not splits:
        if split and _split_named_by(root) != wanted:
            raise InputError(
                f"{name_of(root)} is not divided into train, dev and test. Leave out --split."
            )
        return whole_folder(root, entries, options, of_texts) if _is_folder(root) else Found([root])
    if wanted not in splits:
        raise InputError(
            f"{root} has no {wanted} split, only {' and '.join(splits)}. "
            f"Pass --split {splits[0]}, or name a file."
        )
    named = [entry for entry in entries if _split_named_by(entry) == wanted]
    # `train` or `train.txt` wins over `train_notes.txt`.
    named = [entry for entry in named if len(_words_of(entry)) == 1] or named
    found = Found([entry for entry in named if entry.is_dir()])
    if not found.files and (found := choose_files(root, named, options, of_texts)).layout:
        return found
    if len(found.files) > 1:
        advice = "Name the one to read."
        if of_texts and not any(entry.is_dir() or shows_format(entry) for entry in found.files):
            advice += " If each holds the texts of one class, pass --format file-per-class."
        names = ", ".join(entry.name for entry in found.files)
        raise InputError(f"{root} has several candidates for {wanted}: {names}. {advice}")
    (chosen,) = found.files
    unclaimed = (entry for entry in entries if _split_named_by(entry) in (wanted, None))
    alike = [each for each in unclaimed if each is not chosen and _is_alike(each, chosen)]
    warn_of_unread(root, f"only {chosen.name} is read as {wanted}", alike)
    return whole_folder(chosen, _contents(chosen), options, of_texts) if chosen.is_dir() else found


def _is_alike(entry: File, chosen: File) -> bool:
    """An ending that names no format, as in `eng.extra`, says nothing against it."""
    if entry.is_dir() or chosen.is_dir():
        return entry.is_dir() and chosen.is_dir()
    if extension_of(entry.name) == extension_of(chosen.name):
        return True
    is_related = _split_named_by(entry) or not format_named_by(chosen.name)
    return bool(is_related) and may_hold_text(entry) and not format_named_by(entry.name)


def _is_folder(file: File) -> bool:
    return file is not STANDARD_INPUT and file.is_dir()


def _contents(folder: File) -> list[File]:
    """What a folder holds, or the one folder inside it: zips tend to wrap their files."""
    for _ in range(_MAX_WRAPPING_FOLDERS):
        entries = entries_of(folder)
        if len(entries) != 1 or not entries[0].is_dir() or entries[0].name.lower() in SPLITS:
            break
        folder = entries[0]
    return entries


def _words_of(entry: File) -> list[str]:
    name = entry.name.lower().removesuffix(".gz")
    if format_named_by(name):
        name = name.removesuffix(extension_of(name))
    return re.findall(r"[^\W\d_]+\d*|\d+", name)  # Two in wnut17train, but one in test1.


def _split_named_by(entry: File) -> str | None:
    splits = {_SPLIT_BY_WORD[word] for word in _words_of(entry) if word in _SPLIT_BY_WORD}
    return splits.pop() if len(splits) == 1 else None


def _splits_among(entries: list[File], format: Format | None) -> list[str]:
    if format == "folder-per-class":  # A class may be called "training", but holds no folders.
        folders = filter(_is_folder, entries)
        entries = [each for each in folders if any(map(_is_folder, entries_of(each)))]
    named = {_split_named_by(entry) for entry in entries}
    return [split for split in SPLITS if split in named]
