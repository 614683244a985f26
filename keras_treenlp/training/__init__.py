"""Optimizers, losses, metrics, schedules and callbacks for trees."""

from keras_treenlp.lazy import lazy_getattr

_LAZY = {
    "Adagrad": "optimizers",
    "Adam": "optimizers",
    "InverseTimeDecay": "schedules",
    "KLSparsity": "regularizers",
    "MacroF1": "metrics",
    "NodeAccuracy": "metrics",
    "NodeLoss": "losses",
    "RMSprop": "optimizers",
    "ResetAdagrad": "callbacks",
    "RootAccuracy": "metrics",
    "SGD": "optimizers",
    "StopOnDivergence": "callbacks",
}
__getattr__ = lazy_getattr(__name__, _LAZY)
__all__ = list(_LAZY)


def __dir__() -> list[str]:
    return __all__
