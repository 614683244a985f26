"""Finds the files of train, dev and test in a folder or zip."""

import os
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.io.format_names import BINARY_TABLES, Format, extension_of, format_named_by
from keras_treenlp.io.frames import DataFrame, is_frame
from keras_treenlp.io.limits import check_archive
from keras_treenlp.io.lines import STANDARD_INPUT, File, name_of

SPLITS = ("train", "dev", "test")
_SPLIT_BY_WORD = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "development", "val", "valid", "validation"], "dev"),
    **dict.fromkeys(["test", "testing"], "test"),
}
# Excel keeps a ~$ file beside an open workbook.
_NOT_DATA = (".", "~$", "__macosx", "readme", "license", "licence")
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
def files_or_frame(
    data: PathLike | DataFrame, split: str | None, format: Format | None
) -> Iterator[tuple[str, list[File | DataFrame]]]:
    """Yields a name for messages and the `files_of_split`. A DataFrame is its own only file."""
    if is_frame(data):
        if split:
            raise InputError("A DataFrame has no splits. Pass the rows that you mean.")
        yield name_of(data), [data]
        return
    with opened(data) as root:
        files = files_of_split(root, split, format)
        yield name_of(files[0] if len(files) == 1 else root), list(files)


def available_splits(path: PathLike) -> list[str]:
    """Which of train, dev and test a folder or zip holds. A single file holds none."""
    with opened(path) as root:
        entries = _contents(root) if _is_folder(root) else []
        return _splits_among(entries)


def split_called(name: str | None) -> str:
    """The usual name of a split: "validation" is "dev", and no name is "train"."""
    split = _SPLIT_BY_WORD.get((name or "train").lower())
    if split is None:
        raise InputError(f"Unknown split {name!r}. Choose from {', '.join(SPLITS)}.")
    return split


def files_of_split(root: File, split: str | None, format: Format | None) -> list[File]:
    """The files to read. Without `split`: those of train, or all if there are no splits."""
    wanted = split_called(split)
    entries = _contents(root) if _is_folder(root) else []
    splits = _splits_among(entries)
    if not splits:
        if split and _split_named_by(root) != wanted:
            raise InputError(
                f"{name_of(root)} is not divided into train, dev and test. Leave out --split."
            )
        return _whole_folder(root, format) if _is_folder(root) else [root]
    if wanted not in splits:
        raise InputError(
            f"{root} has no {wanted} split, only {' and '.join(splits)}. "
            "Choose one with --split, or name its file."
        )
    named = [entry for entry in entries if _split_named_by(entry) == wanted]
    # `train` or `train.txt` wins over `train_notes.txt`.
    named = [entry for entry in named if len(_words_of(entry)) == 1] or named
    found = [entry for entry in named if entry.is_dir()] or _tree_files(root, named, format)
    if len(found) > 1:
        raise InputError(
            f"{root} has several candidates for {wanted}: "
            f"{', '.join(entry.name for entry in found)}. Name the one to read."
        )
    (chosen,) = found
    unclaimed = (entry for entry in entries if _split_named_by(entry) in (wanted, None))
    alike = [each for each in unclaimed if each is not chosen and _kind(each) == _kind(chosen)]
    _warn_of_unread(root, f"only {chosen.name} is read as {wanted}", alike)
    return _whole_folder(chosen, format) if chosen.is_dir() else found


def _whole_folder(folder: File, format: Format | None) -> list[File]:
    entries = _contents(folder)
    files = _tree_files(folder, entries, format)
    _warn_of_unread(folder, "only files are read", [entry for entry in entries if entry.is_dir()])
    return files


def _kind(entry: File) -> str:
    return "/" if entry.is_dir() else extension_of(entry.name)


def _warn_of_unread(folder: File, rule: str, entries: list[File]) -> None:
    if names := [entry.name + "/" * entry.is_dir() for entry in entries]:
        more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
        warnings.warn(
            f"In {folder}, {rule}, and not {', '.join(names[:5])}{more}. To read several files "
            "together, put them side by side in a folder called train, dev or test.",
            stacklevel=2,
        )


def _is_folder(file: File) -> bool:
    return file is not STANDARD_INPUT and file.is_dir()


def _contents(folder: File) -> list[File]:
    """What a folder holds, or the one folder inside it: zips tend to wrap their files."""
    for _ in range(_MAX_WRAPPING_FOLDERS):
        entries: list[File] = [
            entry for entry in folder.iterdir() if not entry.name.lower().startswith(_NOT_DATA)
        ]
        if len(entries) != 1 or not entries[0].is_dir() or entries[0].name.lower() in SPLITS:
            break
        folder = entries[0]
    return sorted(entries, key=lambda entry: entry.name)


def _words_of(entry: File) -> list[str]:
    name = entry.name.lower().removesuffix(".gz")
    if format_named_by(name):
        name = name.removesuffix(extension_of(name))
    return re.findall(r"[^\W_]+", name)


def _split_named_by(entry: File) -> str | None:
    splits = {_SPLIT_BY_WORD[word] for word in _words_of(entry) if word in _SPLIT_BY_WORD}
    return splits.pop() if len(splits) == 1 else None


def _splits_among(entries: list[File]) -> list[str]:
    named = {_split_named_by(entry) for entry in entries}
    return [split for split in SPLITS if split in named]


def _tree_files(folder: File, entries: list[File], format: Format | None) -> list[File]:
    """The entries that hold trees, all in one format."""
    files = [entry for entry in entries if entry.is_file() and extension_of(entry.name) != ".zip"]
    known = [file for file in files if format_named_by(file.name)]
    if format:
        known = [file for file in known if format_named_by(file.name) == format] or files
    # Beside treebank files, a table holds their sources or counts, and a .txt file notes or text.
    specific = [file for file in known if extension_of(file.name) != ".txt"]
    if not format:
        specific = [file for file in specific if format_named_by(file.name) != "table"]
    chosen = specific or known
    # A workbook beside other data is mostly where that came from, or the results.
    if plain := [file for file in chosen if extension_of(file.name) not in BINARY_TABLES]:
        if others := [file.name for file in chosen if file not in plain]:
            warnings.warn(
                f"In {folder}, {plain[0].name} is read, and not {', '.join(others[:5])}. "
                "To read a workbook or a Parquet file, name it.",
                stacklevel=2,
            )
        chosen = plain
    if not chosen and len(files) == 1:
        chosen = files
    if not chosen:
        raise InputError(f"{folder} holds no tree files. Name the file or zip to read.")
    by_format = {str(format_named_by(file.name)): file.name for file in reversed(chosen)}
    if len(by_format) > 1 and not format:
        raise InputError(
            f"{folder} mixes kinds of file, such as {' and '.join(sorted(by_format.values()))}. "
            f"Name the one to read, or pass --format {' or '.join(sorted(by_format))}."
        )
    return chosen
