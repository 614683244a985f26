"""NumPy arrays that lie in the memory of TensorFlow's variables."""

import ctypes
import threading
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context, execute

_WATCHING = threading.Lock()
_watchers: set[int] = set()


def read_in_place(variable: keras.Variable) -> np.ndarray:
    """The variable's value now, read-only and not copied."""
    if 0 in variable.shape:
        return variable.numpy()
    # After a gather, a variable would hand out copies.
    tf.raw_ops.DisableCopyOnRead(resource=variable.handle)
    return np.from_dlpack(variable.value.read_value())


def _writable(variable: keras.Variable) -> np.ndarray:
    # Tensors and other variables may share the memory. Either op ends that, by a copy if it must.
    if variable.ndim:
        variable.value.sparse_read(np.zeros(0, np.int32))
    else:
        variable.value.assign_add(np.zeros((), variable.dtype))
    view = read_in_place(variable)
    memory: Any = (ctypes.c_char * view.nbytes).from_address(view.ctypes.data)
    memory.kept_alive = view
    return np.frombuffer(memory, view.dtype).reshape(view.shape)


class VariableMemory:
    """Within `with`, gives arrays through which variables can be read and changed in place.

    Any op on a variable, even a read, may move it or share its memory with a tensor. So this
    listens to the ops of its thread, and gives a new array for each variable that one has used.

    Attributes:
        is_outdated: Set when an array must be asked for again. The user resets it.
    """

    def __init__(self) -> None:
        self.is_outdated = True
        self._arrays: dict[int, tuple[tf.Tensor, np.ndarray]] = {}

    def __enter__(self) -> Self:
        context.context().add_op_callback(self._notice)
        # TensorFlow's `add_op_callback` does this too, but undoes it while other threads listen.
        with _WATCHING:
            _watchers.add(id(self))
            execute.execute = execute.execute_with_callbacks
        return self

    def __exit__(self, *_: object) -> None:
        self._arrays, self.is_outdated = {}, True
        context.context().remove_op_callback(self._notice)
        with _WATCHING:
            _watchers.discard(id(self))
            if not _watchers and not context.context().op_callbacks:
                execute.execute = execute.quick_execute

    def _notice(self, op_type: str, inputs: Any, *_: Any, **__: Any) -> None:
        for each in tf.nest.flatten(inputs):
            handle = each.handle if isinstance(each, tf.Variable | keras.Variable) else each
            if self._arrays.pop(id(handle), None):
                self.is_outdated = True

    def array(self, variable: keras.Variable, writable: bool = True) -> np.ndarray:
        handle = variable.handle
        if id(handle) not in self._arrays:
            array = _writable(variable) if writable else read_in_place(variable)
            self._arrays[id(handle)] = handle, array
        return self._arrays[id(handle)][1]
