"""One entry point of an export. All its tensors are dense and batch-first."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import tensorflow as tf
from numpy.typing import ArrayLike

from keras_treenlp.runtime.server.limits import DEFAULT as DEFAULT

Tensors = dict[str, tf.Tensor]


class Signature(NamedTuple):
    """A function, and a request that gives it its types, warms the server up and checks it.

    Attributes:
        function: From the named tensors of a request to those of its `reply`.
        request: A small one without errors.
        output: The tensor of the reply to check, if any.
        expected: The Keras model's own answers. Row i of `output` must begin with the i-th.
    """

    function: Callable[..., Tensors]
    request: Tensors
    output: str | None = None
    expected: Iterable[ArrayLike] = ()


def traced_once(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Signatures that call it share one graph."""
    return tf.function(lambda inputs: function(inputs), autograph=False)
