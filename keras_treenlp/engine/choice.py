"""The engines, and what rules out the native one whatever the cell."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import tensorflow as tf

from keras_treenlp.compat.tensorflow_internals import is_default_strategy
from keras_treenlp.engine.executors import has_accelerator
from keras_treenlp.engine_names import TENSORFLOW
from keras_treenlp.errors import InputError
from keras_treenlp.native.building import Unsupported

_scope = threading.local()


class Engine(str):
    """Equals "native" or "tensorflow", and prints with its `reason`."""

    reason: str

    def __new__(cls, name: str, reason: str = "") -> Self:
        engine = super().__new__(cls, name)
        engine.reason = reason
        return engine

    @property
    def name(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}"

    __repr__ = __str__

    def notice(self) -> str:
        """What a user is told when training begins."""
        return f"Engine: {self.name} ({self.reason}). Device: {_device()}."


def _device() -> str:
    if devices := tf.config.get_visible_devices("GPU"):
        model = tf.config.experimental.get_device_details(devices[0]).get("device_name")
        return f"GPU ({model})" if model else "GPU"
    if shutil.which("nvidia-smi") and "CUDA_VISIBLE_DEVICES" not in os.environ:
        return "CPU, as TensorFlow sees no GPU; the extra `gpu` installs the libraries it needs"
    return "CPU"


def check_native_is_wanted(asked: str, jit_compile: bool, strategy: tf.distribute.Strategy) -> None:
    """Raises `Unsupported` with the reason, if it is not."""
    if asked == TENSORFLOW:
        raise Unsupported("it was asked for")
    if not is_default_strategy(strategy):
        raise Unsupported("the model runs under a tf.distribute strategy")
    if has_accelerator():
        raise Unsupported("TensorFlow sees a GPU")
    if jit_compile:
        raise Unsupported("`jit_compile` asks for XLA")


def refusal(reason: object) -> InputError:
    """For when the native engine was asked for by name."""
    return InputError(
        f'The native engine cannot run this: {reason}. With the engine "auto", TensorFlow will.'
    )


@contextmanager
def tracing_for(engine: str) -> Iterator[None]:
    """Marks a model's own step, which is never exported, so that it may call native code."""
    before, _scope.engine = engine_of_trace(), engine
    try:
        yield
    finally:
        _scope.engine = before


def engine_of_trace() -> str | None:
    return getattr(_scope, "engine", None)
