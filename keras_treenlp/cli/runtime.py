"""Sets up TensorFlow as suits trees, for the commands. The library itself changes no setting."""

import ctypes
import gc
import importlib
import os
import platform
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's names for them


def prepare_tensorflow() -> None:
    """Applies whenever TensorFlow comes to be imported. Variables in the environment win."""
    if "tensorflow" in sys.modules:
        return
    settings = {
        "TF_CPP_MIN_LOG_LEVEL": "3",
        # oneDNN compiles a kernel for each new shape, and every level of every batch has its own.
        "TF_ENABLE_ONEDNN_OPTS": "0",
    }
    for name, value in settings.items():
        os.environ.setdefault(name, value)
    gc.set_threshold(50_000)  # Each full pass would visit all of TensorFlow and all the trees.
    if platform.libc_ver()[0] == "glibc":
        # By default a step's large tensors go back to the system, and fault in again in the next.
        allocator = ctypes.CDLL(None)
        allocator.mallopt(_MMAP_THRESHOLD, 32 << 20)
        allocator.mallopt(_TRIM_THRESHOLD, 128 << 20)
    sys.meta_path.insert(0, _QuietImport)


def start_tensorflow() -> None:
    """Imports it now, for a script that wants to run as the commands do."""
    prepare_tensorflow()
    importlib.import_module("tensorflow")


class _QuietImport(SourceFileLoader):
    """Finds and loads TensorFlow with standard error closed: no setting stops its notices."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "tensorflow" else None
        if spec and spec.origin:
            spec.loader = cls(name, spec.origin)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        terminal = os.dup(2)
        try:
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), 2)
                super().exec_module(module)
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)
        module.get_logger().setLevel("ERROR")
