"""The private names of Keras."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

import keras
import tensorflow as tf
from keras.src.backend.common import global_state
from keras.src.layers.layer import CallContext
from keras.src.saving import saving_lib
from keras.src.trainers.trainer import model_supports_jit

_Method = TypeVar("_Method", bound=Callable[..., Any])
Direction = Literal["up", "down"]


def layers_of(layer: keras.Layer) -> list[keras.Layer]:
    """The layer and all those within it."""
    return list(layer._flatten_layers())


def own_trainable_weights(layer: keras.Layer) -> list[keras.Variable]:
    """Without those of the layers within it."""
    return list(layer._trainable_variables)


def accept_any_input(layer: keras.Layer) -> None:
    """Lets `call` take what is no tensor, such as a list of strings."""
    layer._convert_input_args = False
    layer._allow_non_tensor_positional_args = True


@contextmanager
def as_within_a_call(training: bool) -> Iterator[None]:
    """Layers that are not given `training` inherit it from here, as they would from a model."""
    outer, context = global_state.get_global_attribute("current_call_ctx"), CallContext(None)
    context.set_value("training", training)
    global_state.set_global_attribute("current_call_ctx", context)
    try:
        yield
    finally:
        global_state.set_global_attribute("current_call_ctx", outer)


def records_arguments(get_config: _Method) -> _Method:
    """Keras records a subclass's arguments only while its `get_config` carries this mark."""
    vars(get_config)["_is_default"] = True
    return get_config


def logits_of(probabilities: tf.Tensor) -> tf.Tensor:
    """What Keras's softmax made them from; else the probabilities themselves."""
    return getattr(probabilities, "_keras_logits", probabilities)


def function_of(metric: keras.Metric) -> Any:
    """The function that the metric wraps; else the metric itself."""
    return getattr(metric, "_fn", None) or metric


def direction_of(metric: keras.Metric) -> Direction:
    return getattr(metric, "_direction", "down")


def set_direction(metric: keras.Metric, better: Direction) -> None:
    """Tells `EarlyStopping` and its kin which way is better."""
    metric._direction = better


def forget_losses(model: keras.Model) -> None:
    """Drops what `add_loss` has gathered."""
    model._clear_losses()


def track_loss(model: keras.Model, loss: tf.Tensor, examples: tf.Tensor | None = None) -> None:
    """Counts a batch in the mean that is logged as `loss`."""
    model._loss_tracker.update_state(loss, sample_weight=examples)


def compile_arguments(model: keras.Model) -> dict[str, Any]:
    """The objects that `compile` was given, by the names of its arguments."""
    return model._compile_config.config


def allows_xla() -> bool:
    """Keras rules it out under `enable_op_determinism()` and on a Mac's GPU."""
    return bool(model_supports_jit(keras.layers.Identity(name="probe")))


def set_jit_compile(model: keras.Model, value: bool) -> None:
    """Keras's own setter refuses a model that XLA cannot compile as a whole."""
    model._jit_compile = value


def replace_strategy(
    model: keras.Model, strategy: tf.distribute.Strategy | None
) -> tf.distribute.Strategy | None:
    """Gives the one that the model had, which is None if it was made under none."""
    former, vars(model)["_distribute_strategy"] = model._distribute_strategy, strategy
    return former


def is_called_by_fit(keywords: Mapping[str, Any]) -> bool:
    """Tells from the keywords of `evaluate` whether it is to score the data that `fit` holds."""
    return bool(keywords.get("_use_cached_eval_dataset"))


def without_mark_of_fit(keywords: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keywords.items() if key != "_use_cached_eval_dataset"}


def stop_summing_gradients(optimizer: keras.Optimizer) -> None:
    """Makes `optimizer` take its gradients as summed over the replicas already."""
    if not hasattr(optimizer, "_all_reduce_sum_gradients"):
        raise RuntimeError(
            f"With Keras {keras.__version__}, gradients would be summed twice over the replicas. "
            "Install the version of Keras that keras-treenlp asks for, or train on one device."
        )
    vars(optimizer)["_all_reduce_sum_gradients"] = list


class PrebuiltModel(keras.Model):
    """Keras does not build it from the first batch, which would fail on a ragged one."""

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        pass


class ExtensibleOptimizer(keras.optimizers.Optimizer):
    """Lets a subclass find a variable's state, and change how gradients are clipped."""

    def index_of(self, variable: tf.Variable) -> int:
        """Its place among the variables that `build` was given."""
        return self._get_variable_index(variable)

    def clip(self, gradients: Sequence[Any]) -> Sequence[Any]:
        """Applies `clipvalue`, `clipnorm` or `global_clipnorm` before each step."""
        return super()._clip_gradients(gradients)

    def _clip_gradients(self, grads: Sequence[Any]) -> Sequence[Any]:
        return self.clip(grads)


def saved_paths(model: keras.Model) -> dict[int, str]:
    """Where a `.keras` file's `model.weights.h5` holds each variable, by the variable's id."""
    groups: dict[str, dict[str, Any]] = {}

    class Noting(saving_lib.H5IOStore):
        def __init__(self) -> None:
            """It opens no file."""

        def make(self, path: str, metadata: Any = None) -> dict[str, Any]:
            return groups.setdefault(path, {})

        def __bool__(self) -> bool:
            return True

    saving_lib._save_state(model, Noting(), None, inner_path="", visited_saveables=set())
    return {
        id(variable): f"{path}/vars/{key}".lstrip("/")
        for path, group in groups.items()
        for key, variable in group.items()
    }
