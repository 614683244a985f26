"""Output files that appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keras_treenlp.errors import InputError

PathLike = str | os.PathLike[str]


def _scratch_beside(path: Path) -> tempfile.TemporaryDirectory[str]:
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Name a file.")
    try:
        return tempfile.TemporaryDirectory(prefix=".writing-", dir=path.parent)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. "
            "Choose a folder that exists and that you may write to."
        ) from error


def check_writable(path: PathLike) -> None:
    """Raises `InputError` now if writing `path` would fail later."""
    _scratch_beside(Path(path)).cleanup()


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a scratch path with the same name, which replaces `path` if the block succeeds."""
    target = Path(path)
    with _scratch_beside(target) as folder:
        scratch = Path(folder) / target.name
        yield scratch
        scratch.replace(target)


def make_folder(path: PathLike) -> Path:
    """Makes a folder for output if there is none, and checks that it can be written to."""
    folder = Path(path)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        reason = "it is a file" if folder.is_file() else error.strerror
        raise InputError(f"Cannot write to the folder {path}: {reason}. Choose another.") from error
    return folder
