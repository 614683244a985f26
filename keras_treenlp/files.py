"""Output files that appear whole or not at all and have one writer, and files of settings."""

import csv
import errno
import os
import re
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

from keras_treenlp.errors import InputError

PathLike = str | os.PathLike[str]
_Made = TypeVar("_Made")
_SCRATCH, _LOCK = ".writing-", ".writer.lock"


def _behind_links(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `Path.resolve` raises on a loop of links.


@contextmanager
def scratch_folder(parent: Path, target: PathLike) -> Iterator[Path]:
    """A hidden folder in which to prepare `target`, which messages name in its place.

    It is locked while in use, so the next writer can remove one that a kill has left behind.
    """
    with ExitStack() as stack, told_if_full(target):
        try:
            _remove_abandoned(parent)
            while not (folder := _locked_folder(parent, stack)):
                pass  # Another writer took it for abandoned before it was locked.
        except OSError as error:
            raise InputError(
                f"Cannot write {target}: {error.strerror}. "
                "Choose a folder that exists and that you may write to."
            ) from error
        try:
            yield folder
        except InputError as error:
            inside = re.escape(folder.name) + r"[^\s;:'\"]*"
            if not (match := re.search(rf"[^\s'\"]*{inside}", str(error))):
                raise
            raise InputError(str(error).replace(match[0], str(target))) from error.__cause__


def _locked_folder(parent: Path, stack: ExitStack) -> Path | None:
    made = tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=parent)
    folder = Path(stack.enter_context(made))
    try:
        lock = stack.enter_context((folder / _LOCK).open("a"))
    except FileNotFoundError:
        return None
    with suppress(OSError):  # Where there are no locks, nothing is taken for abandoned either.
        if not try_lock(lock):
            return None
    return folder


def _remove_abandoned(parent: Path) -> None:
    if sys.platform == "win32":  # There, `try_lock` cannot tell.
        return
    for file in list(parent.glob(f"{_SCRATCH}*/{_LOCK}")):
        with suppress(OSError), file.open("r+") as lock:
            if try_lock(lock):
                shutil.rmtree(file.parent)


def _scratch_beside(path: Path) -> AbstractContextManager[Path]:
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Name a file.")
    if path == Path("-") or (path.exists() and not path.is_file()):
        raise InputError(f"Cannot write {path}: it is a stream or a device. Name a file.")
    return scratch_folder(_behind_links(path).parent, path)


def check_writable(path: PathLike) -> None:
    """Raises `InputError` now if writing `path` would fail later."""
    with _scratch_beside(Path(path)):
        pass


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a scratch path with the same name, which replaces `path` if the block succeeds."""
    target = Path(path)
    with _scratch_beside(target) as folder:
        yield folder / target.name
        _swap(folder / target.name, _behind_links(target))


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_csv(path: PathLike, rows: Sequence[Mapping[str, Any]]) -> None:
    """The keys of the first row are the header."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def read_toml(
    path: PathLike, make: Callable[[dict[str, Any]], _Made], noun: str, good_lines: str
) -> _Made:
    """Gives `make(entries)`. Every error names the file, also those that `make` raises."""
    try:
        return make(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"Cannot read the {noun} {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}. Write lines such as {good_lines}.") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


@contextmanager
def told_if_full(path: PathLike) -> Iterator[None]:
    """Names `path`, and not a scratch file, if there is no room to write."""
    try:
        yield
    except (OSError, InputError) as error:
        code = getattr(error.__cause__ if isinstance(error, InputError) else error, "errno", 0)
        if code not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(
            f"Cannot write {path}: {os.strerror(code)}. Make room, and try again."
        ) from OSError(code, os.strerror(code))


def put_in_place(scratch: Path, target: Path) -> None:
    if target.is_symlink():  # It may lead to another disk, where a rename cannot go.
        with replacing(target) as beside:
            shutil.move(scratch, beside)
    else:
        _swap(scratch, target)


def _swap(scratch: Path, target: Path) -> None:
    with scratch.open("r+b") as written:
        os.fsync(written.fileno())  # Some file systems report a full disk only now.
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


def try_lock(stream: IO[str]) -> bool:
    """The system frees the lock when the file is closed, however its holder ends."""
    if sys.platform == "win32":
        return True
    import fcntl

    try:
        fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The last holder may have removed the file since we opened it.
        return os.path.samestat(os.fstat(stream.fileno()), Path(stream.name).stat())
    except (BlockingIOError, FileNotFoundError):
        return False
