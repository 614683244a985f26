"""`fit`, `evaluate` and `predict`, from examples to the batches that a step takes."""

import abc
import random
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import keras
import tensorflow as tf

from keras_treenlp.compat.keras_internals import is_called_by_fit
from keras_treenlp.data.dataset import TreeArrays, to_dataset
from keras_treenlp.data.stream import TreeStream
from keras_treenlp.errors import InputError
from keras_treenlp.training import replicas
from keras_treenlp.training.averaging import UseAverage, WeightAverage
from keras_treenlp.training.callbacks import StopOnDivergence
from keras_treenlp.training.from_recipe import make_callbacks
from keras_treenlp.training.recipe import Recipe, RecipeLike
from keras_treenlp.training.stepping import SteppingModel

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
        return to_dataset(stream, batch_size, shuffle=seed is not None, seed=seed)

    def as_examples(self, x: Any, y: Any) -> Any:
        """The labelled examples or the dataset that the arguments of `fit` stand for."""
        if y is not None:
            raise InputError("The examples carry their own labels, so leave `y` out.")
        return x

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
        validation_data: Data | None = None,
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
        x = self.as_examples(x, y)
        if validation_data is not None:
            validation_data = self.as_examples(*_with_labels(validation_data))
        if validation_split and validation_data is None:
            if (
                isinstance(x, tf.data.Dataset | TreeStream | Mapping)
                or not 0 < validation_split < 1
            ):
                raise InputError("`validation_split` needs a list, and a share between 0 and 1.")
            examples = list(x)
            cut = int(len(examples) * (1 - validation_split))
            x, validation_data = examples[:cut], examples[cut:]
            sample_weight = None if sample_weight is None else sample_weight[:cut]
        if class_weight is None and self.recipe.class_weight != "none":
            class_weight = self.recipe.class_weight
        seed = None
        if shuffle:
            source = random if self.recipe.seed is None else random.Random(self.recipe.seed)
            # A loop of one-epoch fits must not see one order again and again.
            seed = source.getrandbits(30) + (0 if initial_epoch else self._earlier_fits)
            seed = replicas.agree_on(seed, self.distribute_strategy)
        self._earlier_fits += 1
        batch_size = self.recipe.batch_size if batch_size is None else batch_size
        train = self.training_batches(x, batch_size, seed, sample_weight, class_weight)
        epochs = self.recipe.epochs if epochs is None else epochs
        own_steps = kwargs.pop("steps_per_epoch", None)
        passes = None if own_steps else range(initial_epoch, epochs)
        train, steps = self.training_steps(train, _size_of_batches(x, batch_size), passes)
        if validation_data is not None:
            validation_data = self.labelled_batches(validation_data, validation_batch_size)
            validation_data = self.evaluation_steps(validation_data)

        # Made during tracing, its variables would cost a second trace.
        with self.distribute_strategy.scope():
            if not self.optimizer.built:
                self.optimizer.build(self.trainable_weights)
            own = [guard := StopOnDivergence(), *self._averaging()]
        given = {type(callback) for callback in _as_list(callbacks)}
        from_recipe = make_callbacks(self.recipe, self.optimizer, validation_data is not None)
        own += [callback for callback in from_recipe if type(callback) not in given]
        history = super().fit(
            train,
            epochs=epochs,
            steps_per_epoch=own_steps or steps,
            verbose=verbose,
            callbacks=own + _as_list(callbacks),
            validation_data=validation_data,
            shuffle=False,
            initial_epoch=initial_epoch,
            **kwargs,
        )
        self.diverged = guard.diverged
        return history

    def _averaging(self) -> list[keras.callbacks.Callback]:
        if not self.recipe.average_steps:
            return []
        weights = self.trainable_weights
        if self.average is None or [id(w.value) for w in weights] != [
            *map(id, self.average.weights)
        ]:
            self.average = WeightAverage(weights, self.recipe.average_steps)
            self.train_function = None
        return [UseAverage(self.average)]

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
            x = self.labelled_batches(x, batch_size, sample_weight=sample_weight)
            x = self.evaluation_steps(x)
        return super().evaluate(x, verbose=verbose, **kwargs)

    def predict(
        self, x: Data, batch_size: int | None = None, verbose: Any = "auto", **kwargs: Any
    ) -> Any:
        """As in Keras, on examples or on batches from `to_dataset`. Labels are not read."""
        if not isinstance(x, tf.data.Dataset):
            examples = _as_examples(x)
            x = self.batch_examples(examples, batch_size or PREDICTION_BATCH, None, None)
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
        if sample_weight is not None and _length(sample_weight) != len(examples):
            raise InputError(f"`sample_weight` needs {len(examples)} entries, one per example.")
        kept = self.usable_examples(examples)
        if len(kept) < len(examples) and sample_weight is not None:
            sample_weight = [sample_weight[index] for index in kept]
        return [examples[index] for index in kept], sample_weight


def _size_of_batches(data: Any, batch_size: int) -> int | None:
    """A dataset has its own, which is known only if it comes straight from `to_dataset`."""
    is_batched = isinstance(data, tf.data.Dataset)
    return getattr(data, "examples_per_batch", None) if is_batched else batch_size


def _with_labels(data: Any) -> tuple[Any, Any]:
    """Tells `(texts, labels)` from a tuple of two examples."""
    is_two = isinstance(data, tuple) and len(data) == 2
    if is_two and all(type(part) in (list, tuple) or hasattr(part, "shape") for part in data):
        return data
    return data, None


def _as_examples(data: Any) -> list[Any]:
    if isinstance(data, str) or not isinstance(data, Iterable):
        raise InputError(f"Pass a list of examples or a dataset. Received: {type(data).__name__}")
    if not (examples := list(data)):
        raise InputError("The list of examples is empty.")
    return examples


def _as_list(callbacks: Any) -> list[keras.callbacks.Callback]:
    return [] if callbacks is None else list(keras.tree.flatten(callbacks))


def _length(values: Any) -> int:
    return int(values.nrows()) if isinstance(values, tf.RaggedTensor) else len(values)
