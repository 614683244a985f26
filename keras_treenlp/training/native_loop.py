"""The steps of `fit`, `evaluate` and `predict`, where native code takes all of a step."""

import abc
import itertools
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.data.batch_order import BatchOrder
from keras_treenlp.errors import InputError
from keras_treenlp.native.forest import Forest

Batch: TypeAlias = tuple[Forest, np.ndarray]
"""Some trees of a forest, by their indices."""
Step: TypeAlias = Callable[[Batch], Any]


class NativeData(abc.ABC):
    """Batches for native code.

    Attributes:
        dataset: One pass, for Keras to count the steps by and to make iterators of.
    """

    dataset: tf.data.Dataset

    @abc.abstractmethod
    def read(self, iterator: Iterator[Any], epochs: Iterator[int]) -> Iterator[Batch]:
        """The batches that an iterator of `dataset`, repeated or not, stands for."""

    def one_pass(self) -> Iterator[Batch]:
        return self.read(iter(self.dataset), iter([0]))

    def steps(self) -> int | None:
        count = int(self.dataset.cardinality())
        return count if count >= 0 else None


class HeldData(NativeData):
    """Examples in memory. Reading an iterator would cost more than a step, so Keras only counts."""

    order: BatchOrder

    @abc.abstractmethod
    def batch(self, examples: np.ndarray) -> Batch:
        """From their indices."""

    @property
    def dataset(self) -> tf.data.Dataset:
        return tf.data.Dataset.range(len(self.order))

    def read(self, iterator: Iterator[Any], epochs: Iterator[int]) -> Iterator[Batch]:
        for epoch in epochs:
            examples, bounds = self.order.of_epoch(epoch)
            for start, stop in itertools.pairwise(bounds.tolist()):
                yield self.batch(examples[start:stop])

    def one_pass(self) -> Iterator[Batch]:
        return self.read(iter([]), iter([0]))

    def steps(self) -> int:
        return len(self.order)


@dataclass
class HeldTrees(HeldData):
    forest: Forest
    order: BatchOrder

    def batch(self, examples: np.ndarray) -> Batch:
        return self.forest, examples


@dataclass
class ArrivingTrees(NativeData):
    """A dataset of flat arrays, and the function that makes a forest of each element."""

    dataset: tf.data.Dataset
    to_forest: Callable[[Any], Forest]

    def read(self, iterator: Iterator[Any], epochs: Iterator[int]) -> Iterator[Batch]:
        for element in iterator:
            forest = self.to_forest(tf.nest.map_structure(np.asarray, element))
            yield forest, np.arange(len(forest))


class NativeSteps(abc.ABC):
    """What a model provides, for native code to take its steps whole."""

    @abc.abstractmethod
    def labelled(
        self,
        data: Any,
        batch_size: int,
        seed: int | None,
        sample_weight: Any,
        class_weight: Any,
        training: bool,
    ) -> NativeData:
        """From a list of examples, a stream or a dataset."""

    @abc.abstractmethod
    def training(self) -> AbstractContextManager[Step]:
        """A step that gives the logs."""

    @abc.abstractmethod
    def testing(self) -> AbstractContextManager[Step]:
        """A step that gives the logs."""


@contextmanager
def native_training(
    model: Any, steps: NativeSteps, data: NativeData, joins_epochs: bool
) -> Iterator[None]:
    """Gives Keras's loop a native `train_function` for the time of one `fit`."""
    readers: weakref.WeakKeyDictionary[Any, Iterator[Batch]] = weakref.WeakKeyDictionary()
    passes = itertools.count()
    model.make_train_function()
    on_tensorflow = model.train_function

    def batches_of(iterator: Any) -> Iterator[Batch]:
        if iterator not in readers:
            epochs = itertools.count(model.position.epoch) if joins_epochs else iter([next(passes)])
            readers[iterator] = data.read(weakref.proxy(iterator), epochs)
        return readers[iterator]

    with steps.training() as step:
        natively = model.in_executions(
            lambda source: step(next(batches_of(source))), model.position
        )
        # A callback may call `train_on_batch`, which hands over a generator.
        model.train_function = lambda source: (
            natively if isinstance(source, tf.data.Iterator) else on_tensorflow
        )(source)
        model.is_fitting_natively = True
        try:
            yield
        finally:
            model.train_function, model.is_fitting_natively = on_tensorflow, False


def _callback_list(model: keras.Model, callbacks: Any, verbose: Any, steps: int | None) -> Any:
    if isinstance(callbacks, keras.callbacks.CallbackList):
        return callbacks
    return keras.callbacks.CallbackList(
        callbacks, add_progbar=verbose != 0, verbose=verbose, epochs=1, steps=steps, model=model
    )


def _as_keras_gives(result: Any) -> Any:
    """A float, unless the metric gives an array."""
    return float(result) if np.size(result) == 1 else result


def evaluate_natively(
    model: keras.Model,
    native: NativeSteps,
    data: NativeData,
    verbose: Any,
    steps: int | None = None,
    callbacks: Any = None,
    return_dict: bool = False,
) -> Any:
    """As Keras's `evaluate`."""
    callbacks = _callback_list(model, callbacks, verbose, steps or data.steps())
    model.stop_evaluating = False
    callbacks.on_test_begin()
    model.reset_metrics()
    number = None
    with native.testing() as step:
        for number, batch in enumerate(itertools.islice(data.one_pass(), steps or None)):
            callbacks.on_test_batch_begin(number)
            callbacks.on_test_batch_end(number, step(batch))
            if model.stop_evaluating:
                break
    if number is None:
        raise InputError("The dataset is empty.")
    logs = {name: _as_keras_gives(value) for name, value in model.get_metrics_result().items()}
    callbacks.on_test_end(logs)
    return logs if return_dict else list(logs.values())


def predict_natively(
    model: keras.Model,
    step: Step,
    data: NativeData,
    verbose: Any,
    steps: int | None = None,
    callbacks: Any = None,
) -> list[Any]:
    """As Keras's `predict`, but leaves the batches' outputs apart."""
    callbacks = _callback_list(model, callbacks, verbose, steps or data.steps())
    vars(model)["stop_predicting"], outputs = False, []
    callbacks.on_predict_begin()
    for number, batch in enumerate(itertools.islice(data.one_pass(), steps or None)):
        callbacks.on_predict_batch_begin(number)
        outputs.append(step(batch))
        callbacks.on_predict_batch_end(number, {"outputs": outputs[-1]})
        if model.stop_predicting:
            break
    callbacks.on_predict_end()
    return outputs
