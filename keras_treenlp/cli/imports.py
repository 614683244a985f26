"""`--import`: runs a user's files, so that their cells and tasks register themselves by name."""

import importlib.util
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path

from keras_treenlp.errors import InputError


def import_files(files: Iterable[str] | None) -> None:
    """A command calls this first, since a file may declare the task and settings that it names."""
    paths = [Path(file) for file in files or ()]
    for path in paths:
        if path.suffix != ".py" or not path.is_file():
            problem = "is not a .py file" if path.exists() else "does not exist"
            raise InputError(f"{path} {problem}. Give --import a Python file that defines a cell.")
    for path in paths:
        _import_file(path)


def _import_file(path: Path) -> None:
    file = path.resolve()
    # The prefix keeps a file such as tree.py from taking the place of an installed module.
    name = f"treenlp_import_{file.stem}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))  # It may import its neighbours.
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(file)]
        reason = str(error).strip().partition("\n")[0]
        if isinstance(error, SyntaxError) and not lines:
            lines, reason = [error.lineno], error.msg
        place = f"{path}, line {lines[-1]}" if lines and lines[-1] else path
        raise InputError(f"Cannot import {place}: {type(error).__name__}: {reason}") from error
