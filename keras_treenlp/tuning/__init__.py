"""Hyperparameter search with keras-tuner."""

from keras_treenlp.lazy import lazy_getattr

_LAZY = {"TreeHyperModel": "hypermodel", "read_search": "record", "run_search": "tuner"}
__getattr__ = lazy_getattr(__name__, _LAZY)
__all__ = list(_LAZY)


def __dir__() -> list[str]:
    return __all__
