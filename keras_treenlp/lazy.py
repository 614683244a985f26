"""Exports that are imported at first use, so that reading trees never starts TensorFlow."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any


def lazy_getattr(package: str, modules: Mapping[str, str | None]) -> Callable[[str], Any]:
    """A module's `__getattr__`. `modules` maps a name to its submodule, or None if it is one."""

    def get(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = importlib.import_module(f"{package}.{modules[name] or name}")
        return getattr(module, name) if modules[name] else module

    return get
