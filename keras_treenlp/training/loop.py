"""`fit`, `evaluate` and `predict`, from examples to the batches that a step takes."""

import abc
import random
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import Any, TypeAlias

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.compat.keras_internals import is_called_by_fit, without_mark_of_fit
from keras_treenlp.data.dataset import TreeArrays, stream_batches
from keras_treenlp.data.flat_trees import weight_entries
from keras_treenlp.data.stream import TreeStream
from keras_treenlp.errors import InputError
from keras_treenlp.native.building import Unsupported
from keras_treenlp.training import replicas
from keras_treenlp.training.averaging import UseAverage, WeightAverage
from keras_treenlp.training.backup import PREFIX, Backup
from keras_treenlp.training.callbacks import StopOnDivergence
from keras_treenlp.training.from_recipe import make_callbacks, unless_replaced
from keras_treenlp.training.keras_steps import NO_NATIVE_STEP, SteppingModel
from keras_treenlp.training.native_loop import NativeSteps, evaluate_natively, native_training
from keras_treenlp.training.position import TrackPosition
from keras_treenlp.training.recipe import Recipe, RecipeLike
from keras_treenlp.trees import Tree

PREDICTION_BATCH = 256
Data: TypeAlias = Iterable[Any] | tf.data.Dataset


class TrainingLoop(SteppingModel, abc.ABC):
    """A Keras model that carries its recipe, and takes examples as well as `tf.data` batches.

    Attributes:
        recipe: All settings, resolved.
        diverged: Whether the last `fit` stopped on a loss that was not a number.
    """

    reads_streams = False
    """Whether its examples are trees as they stand, so that a `TreeStream` can supply them."""

    def __init__(self, recipe: RecipeLike, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.recipe = Recipe.resolve(recipe)
        self.diverged = False
        self._earlier_fits = 0
        self._backup: Backup | None = None

    def batch_examples(
        self, examples: list[Any], batch_size: int, seed: int | None, sample_weight: Any
    ) -> tf.data.Dataset:
        """Batches of `(inputs, labels)`, with weights if given. Shuffled if there is a seed."""
        return TreeArrays(examples).capped_batches(batch_size, seed, sample_weight)

    @abc.abstractmethod
    def encode_targets(
        self, inputs: Any, labels: Any, sample_weight: Any, class_weight: Any
    ) -> tuple[Any, Any, Any]:
        """Turns a batch into what `train_step` takes: inputs, numeric targets and weights."""

    def batch_stream(
        self, stream: TreeStream, batch_size: int, seed: int | None
    ) -> tf.data.Dataset:
        """As `batch_examples`, for the models whose examples are trees as they stand."""
        if not self.reads_streams:
            raise InputError(f"A {type(self).__name__} needs a list, and cannot read a stream.")
        position, passes = self.position, Counter[int]()

        def order_of_pass() -> random.Random | None:
            passes[position.epoch] += 1  # Beside another task, an epoch may take several.
            key = f"{seed} {position.epoch} {passes[position.epoch]}"
            return None if seed is None else random.Random(key)

        return stream_batches(stream, batch_size, order_of_pass)

    def as_examples(self, x: Any, y: Any) -> Any:
        """The labelled examples or the dataset that the arguments of `fit` stand for."""
        if y is not None:
            raise InputError("The examples carry their own labels, so leave `y` out.")
        return x

    def before_fit(self, kept: Any) -> None:
        """Gets the examples that `validation_split` left for training, or None without one."""

    def with_own_examples(self, data: Any, sample_weight: Any) -> tuple[Any, Any]:
        """All that `fit` trains on, with its weights, for a model that brings some of its own."""
        return data, sample_weight

    def own_callbacks(self, dev: Any) -> list[keras.callbacks.Callback]:
        """For a `fit` with this validation data, or None. They see the averaged weights."""
        return []

    def usable_examples(self, examples: list[Any]) -> list[int]:
        """Checks labelled examples, and gives the indices of those to train or score on."""
        return list(range(len(examples)))

    def fit(
        self,
        x: Data,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int | None = None,
        verbose: Any = "auto",
        callbacks: Sequence[keras.callbacks.Callback] | None = None,
        validation_split: float = 0.0,
        validation_data: Data | tuple[Any, ...] | None = None,
        shuffle: bool = True,
        class_weight: Any = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        validation_batch_size: int | None = None,
        **kwargs: Any,
    ) -> keras.callbacks.History:
        """As in Keras, on labelled examples or on batches from `to_dataset`.

        The recipe supplies `batch_size`, `epochs` and `class_weight` where they are not given,
        and its schedule, early stopping and weight averaging run before `callbacks`. One of
        `callbacks` replaces the recipe's callback of the same class.
        """
        if not self.compiled:
            raise ValueError("You must call `compile()` before `fit()`.")
        x, dev, dev_weight = self.as_examples(x, y), None, None
        if validation_data is not None:
            dev, dev_labels, dev_weight = _unpacked(validation_data)
            dev = self.as_examples(dev, dev_labels)
        elif validation_split:
            x, sample_weight, dev, dev_weight = _split(x, sample_weight, validation_split)
        self.before_fit(x if validation_data is None and validation_split else None)
        x, sample_weight = self.with_own_examples(x, sample_weight)
        if class_weight is None and self.recipe.class_weight != "none":
            class_weight = self.recipe.class_weight
        batch_size = self.recipe.batch_size if batch_size is None else batch_size
        epochs = self.recipe.epochs if epochs is None else epochs
        seed = self._shuffle_seed(initial_epoch) if shuffle else None
        own_steps = kwargs.pop("steps_per_epoch", None)
        passes = None if own_steps else range(initial_epoch, epochs)
        engine: AbstractContextManager[None] = nullcontext()
        if native := self.native_steps():
            data = native.labelled(x, batch_size, seed, sample_weight, class_weight, training=True)
            train, steps = self.in_one_pass(data.dataset, passes)
            engine = native_training(self, native, data, joins_epochs=steps is not None)
        else:
            batches = self.training_batches(x, batch_size, seed, sample_weight, class_weight)
            train, steps = self.training_steps(batches, passes)
        own = self.own_callbacks(dev)
        if dev is not None:
            dev = self._evaluation_input(dev, validation_batch_size, dev_weight, native)

        # Made during tracing, its variables would cost a second trace.
        with self.distribute_strategy.scope():
            if not self.optimizer.built:
                self.optimizer.build(self.trainable_weights)
            averaging = self._averaging()
        given = [] if callbacks is None else list(keras.tree.flatten(callbacks))
        from_recipe = make_callbacks(self.recipe, self.optimizer, dev is not None)
        from_recipe = unless_replaced(from_recipe, given)
        guard, tracker = StopOnDivergence(), TrackPosition(self.position, own_steps or steps)
        if any(isinstance(each, keras.callbacks.BackupAndRestore) for each in given):
            weights = {id(weight) for weight in self.weights}
            seeds = [variable for variable in self.variables if id(variable) not in weights]
            self._backup = Backup(seeds, self.average, from_recipe)
        try:
            with engine:
                history = super().fit(
                    train,
                    epochs=epochs,
                    steps_per_epoch=own_steps or steps,
                    verbose=verbose,
                    callbacks=[tracker, guard, *averaging, *own, *from_recipe, *given],
                    validation_data=dev,
                    shuffle=False,
                    initial_epoch=initial_epoch,
                    **kwargs,
                )
        finally:
            self._backup = None
        self._earlier_fits += 1  # Only now: to resume an interrupted one takes the same orders.
        self.diverged = guard.diverged
        return history

    def native_steps(self) -> NativeSteps | None:
        """None unless native code can take the steps of `fit` and `evaluate` whole."""
        try:
            self.check_native_steps()
        except Unsupported:
            return None
        return self.make_native_steps()

    def make_native_steps(self) -> NativeSteps | None:
        """For a model whose `check_native_steps` can pass."""
        return None

    def predict_in_native_code(self, x: Data, batch_size: int, verbose: Any, **kwargs: Any) -> Any:
        """As `predict`. Raises `Unsupported` before it begins, if it must."""
        raise Unsupported(NO_NATIVE_STEP)

    def _shuffle_seed(self, initial_epoch: int) -> int:
        source = random if self.recipe.seed is None else random.Random(self.recipe.seed)
        # A loop of one-epoch fits must not see one order again and again.
        seed = source.getrandbits(30) + (0 if initial_epoch else self._earlier_fits)
        return replicas.agree_on(seed, self.distribute_strategy)

    def _averaging(self) -> list[keras.callbacks.Callback]:
        if not self.recipe.average_steps:
            return []
        weights = self.trainable_weights
        if self.average is None or [*map(id, weights)] != [*map(id, self.average.weights)]:
            self.average = WeightAverage(weights, self.recipe.average_steps)
            self.train_function = None
        return [UseAverage(self.average)]

    def save_own_variables(self, store: Any) -> None:
        """During a `fit` with `BackupAndRestore`, also writes the rest of its state."""
        super().save_own_variables(store)
        if self._backup is not None:
            for key, array in self._backup.arrays().items():
                store[key] = array

    def load_own_variables(self, store: Any) -> None:
        keys = list(store.keys())
        of_fit = [key for key in keys if key.startswith(PREFIX)]
        super().load_own_variables({key: store[key] for key in keys if key not in of_fit})
        if self._backup is not None:
            self._backup.restore({key: np.asarray(store[key]) for key in of_fit})

    def evaluate(
        self,
        x: Data,
        y: Any = None,
        batch_size: int | None = None,
        verbose: Any = "auto",
        sample_weight: Any = None,
        **kwargs: Any,
    ) -> Any:
        """As in Keras, on labelled examples or on batches from `to_dataset`."""
        if not is_called_by_fit(kwargs):
            x = self.as_examples(x, y)
            x = self._evaluation_input(x, batch_size, sample_weight, self.native_steps())
        if not hasattr(x, "evaluate_natively"):
            return super().evaluate(x, verbose=verbose, **kwargs)
        return x.evaluate_natively(verbose, **without_mark_of_fit(kwargs))

    def _evaluation_input(
        self, data: Data, batch_size: int | None, sample_weight: Any, native: NativeSteps | None
    ) -> Any:
        if native is None:
            batches = self.labelled_batches(data, batch_size, sample_weight=sample_weight)
            return self.evaluation_steps(batches)
        size = PREDICTION_BATCH if batch_size is None else batch_size
        held = native.labelled(data, size, None, sample_weight, None, training=False)
        # Keras's `fit` takes only a dataset for validation, and hands it back to `evaluate`.
        dataset = held.dataset
        dataset.evaluate_natively = partial(evaluate_natively, self, native, held)
        return dataset

    def predict(
        self, x: Data, batch_size: int | None = None, verbose: Any = "auto", **kwargs: Any
    ) -> Any:
        """As in Keras, on examples or on batches from `to_dataset`. Labels are not read."""
        x = x if isinstance(x, tf.data.Dataset) else _as_examples(x)
        with suppress(Unsupported):
            return self.predict_in_native_code(x, batch_size or PREDICTION_BATCH, verbose, **kwargs)
        if isinstance(x, list):
            x = self.batch_examples(x, batch_size or PREDICTION_BATCH, None, None)
        return super().predict(x, verbose=verbose, **kwargs)

    def train_on_batch(
        self, x: Any, y: Any = None, sample_weight: Any = None, class_weight: Any = None,
        return_dict: bool = False,
    ) -> Any:  # fmt: skip
        """As in Keras, on one batch from `to_dataset`."""
        batch = self._encoded(x, y, sample_weight, class_weight)
        return super().train_on_batch(*batch, return_dict=return_dict)

    def test_on_batch(
        self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False
    ) -> Any:
        """As in Keras, on one batch from `to_dataset`."""
        return super().test_on_batch(*self._encoded(x, y, sample_weight), return_dict=return_dict)

    def _encoded(
        self, inputs: Any, labels: Any, weights: Any, class_weight: Any = None
    ) -> tuple[Any, ...]:
        if labels is None:
            raise InputError("A batch must be `(inputs, labels)`, as `to_dataset` gives it.")
        batch = self.encode_targets(inputs, labels, weights, class_weight)
        return keras.utils.pack_x_y_sample_weight(*batch)

    def training_batches(
        self, data: Data, batch_size: int, seed: int | None, sample_weight: Any, class_weight: Any
    ) -> tf.data.Dataset:
        """The batches that `fit` trains on, for a task that makes them differently."""
        return self.labelled_batches(data, batch_size, seed, sample_weight, class_weight)

    def labelled_batches(
        self,
        data: Data,
        batch_size: int | None = None,
        seed: int | None = None,
        sample_weight: Any = None,
        class_weight: Any = None,
    ) -> tf.data.Dataset:
        """Gives batches as `train_step` and `test_step` take them."""
        size = PREDICTION_BATCH if batch_size is None else batch_size
        if isinstance(data, TreeStream):
            data = self.batch_stream(data, size, seed)
        if not isinstance(data, tf.data.Dataset):
            examples, sample_weight = self.usable_with_weights(data, sample_weight)
            data = self.batch_examples(examples, size, seed, sample_weight)
        elif sample_weight is not None:
            raise InputError("With a dataset, pass `sample_weight` to `tn.to_dataset` instead.")

        @tf.autograph.experimental.do_not_convert
        def encode(inputs: Any, labels: Any = None, weights: Any = None) -> tuple[Any, ...]:
            return self._encoded(inputs, labels, weights, class_weight)

        return data.map(encode, synchronous=True)

    def usable_with_weights(self, data: Any, sample_weight: Any) -> tuple[list[Any], Any]:
        examples = _as_examples(data)
        sample_weight = _one_per_example(sample_weight, examples)
        kept = self.usable_examples(examples)
        if sample_weight is not None:
            sample_weight = [sample_weight[index] for index in kept]
        return [examples[index] for index in kept], sample_weight


def _unpacked(data: Any) -> tuple[Any, Any, Any]:
    """Tells `(x, y)` and `(x, y, sample_weight)` from a tuple of two or three examples."""
    if not isinstance(data, tuple) or len(data) not in (2, 3):
        return data, None, None
    x, y, weights = (*data, None)[:3]
    are_arrays = all(type(part) in (list, tuple) or hasattr(part, "shape") for part in (x, y))
    if y is None or (are_arrays and _could_be_weights(weights)):
        return x, y, weights
    return data, None, None


def _could_be_weights(values: Any) -> bool:
    return not any(isinstance(each, str | Tree) for each in tf.nest.flatten(values))


def _split(data: Any, sample_weight: Any, share: float) -> tuple[Any, Any, Any, Any]:
    """Gives the first examples and their weights, then the last `share` of both."""
    if isinstance(data, tf.data.Dataset | TreeStream | Mapping) or not 0 < share < 1:
        raise InputError("`validation_split` needs a list, and a share between 0 and 1.")
    examples = _as_examples(data)
    cut = int(len(examples) * (1 - share))
    if (weights := _one_per_example(sample_weight, examples)) is None:
        return examples[:cut], None, examples[cut:], None
    return examples[:cut], weights[:cut], examples[cut:], weights[cut:]


def _one_per_example(sample_weight: Any, examples: list[Any]) -> list[Any] | None:
    if sample_weight is None:
        return None
    if len(weights := weight_entries(sample_weight)) != len(examples):
        raise InputError(f"`sample_weight` needs {len(examples)} entries, one per example.")
    return weights


def _as_examples(data: Any) -> list[Any]:
    if isinstance(data, str) or not isinstance(data, Iterable):
        raise InputError(f"Pass a list of examples or a dataset. Received: {type(data).__name__}")
    if not (examples := list(data)):
        raise InputError("The list of examples is empty.")
    return examples
