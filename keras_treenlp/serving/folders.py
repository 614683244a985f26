"""Folders that a server sees whole or not at all."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike, make_folder, scratch_folder

_GRAPH = "saved_model.pb"


@contextmanager
def _scratch_in(parent: Path, target: PathLike) -> Iterator[Path]:
    # TF Serving looks only at names that are numbers.
    with scratch_folder(parent, target) as folder:
        yield folder / "model"


def write_exactly(path: PathLike, write: Callable[[Path], None]) -> None:
    """An earlier SavedModel there is replaced, but nothing else is."""
    target = Path(path).resolve()
    is_free = not target.exists() or (target.is_dir() and not any(target.iterdir()))
    if not (is_free or (target / _GRAPH).is_file()):
        raise InputError(
            f"{path} exists and is no SavedModel. Name a new folder, such as served/1."
        )
    with _scratch_in(make_folder(target.parent), path) as scratch:
        write(scratch)
        if target.exists():
            target.rename(scratch.with_name("earlier"))
        scratch.rename(target)


def base_folder(path: PathLike) -> Path:
    if (Path(path) / _GRAPH).exists():
        raise InputError(f"{path} is one version of a model. Name the folder above it.")
    return make_folder(path)


def write_next_version(base: Path, write: Callable[[Path], None]) -> Path:
    with _scratch_in(base, base) as scratch:
        write(scratch)
        taken = [int(each.name) for each in base.iterdir() if each.name.isdecimal()]
        targets = (base / str(number) for number in count(max(taken, default=0) + 1))
        while True:
            try:
                # This fails on a folder that has files, so of two writers only one gets a number.
                return scratch.rename(target := next(targets))
            except OSError:
                if not target.exists():
                    raise
