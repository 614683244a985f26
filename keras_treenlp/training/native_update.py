"""One training step in native code, on the memory of the model's and the optimizer's variables."""

import math
from collections.abc import Mapping

import keras
import numpy as np

from keras_treenlp.compat.variable_memory import VariableMemory
from keras_treenlp.native import updates
from keras_treenlp.native.building import Unsupported
from keras_treenlp.native.crew import Alone
from keras_treenlp.native.updates import Method, Trained, Updater
from keras_treenlp.native.walker import Walker
from keras_treenlp.training.averaging import WeightAverage
from keras_treenlp.training.optimizers import SGD, Adagrad, Adam, RMSprop, RowOptimizer

WORDS = "words"
"""The name of the word vectors among the trained weights."""
_RULES = {SGD: "sgd", Adagrad: "adagrad", RMSprop: "rmsprop", Adam: "adam"}
_OPTIONS = ("weight_decay", "use_ema", "gradient_accumulation_steps", "loss_scale_factor")


def check_optimizer(optimizer: keras.Optimizer) -> None:
    """Raises `Unsupported` if `NativeUpdate` cannot stand in for it."""
    if type(optimizer) not in _RULES:
        raise Unsupported(f"the optimizer {type(optimizer).__name__} is not one of `tn.training`")
    for option in _OPTIONS:
        if getattr(optimizer, option):
            raise Unsupported(f"the optimizer has `{option}`")


def penalties(regularizer: keras.Regularizer | None) -> tuple[float, float]:
    """Its L1 and L2."""
    kinds = keras.regularizers.L1, keras.regularizers.L2, keras.regularizers.L1L2
    if regularizer is not None and type(regularizer) not in kinds:
        raise Unsupported("a weight has a regularizer other than L1 and L2")
    return float(getattr(regularizer, "l1", 0)), float(getattr(regularizer, "l2", 0))


class NativeUpdate:
    """Does the work of `optimizer.apply` and of `average.before_step`.

    Args:
        walker: Leaves the gradients.
        weights: Those to train, by their names in the walker's program, and maybe `WORDS`.
        word_regularizer: The penalty on the word vectors of a batch.

    Attributes:
        penalty: That of the last step.
    """

    def __init__(
        self,
        walker: Walker,
        weights: Mapping[str, keras.Variable],
        word_regularizer: keras.Regularizer | None,
        optimizer: RowOptimizer,
        average: WeightAverage | None,
    ) -> None:
        self._walker, self._optimizer, self._average = walker, optimizer, average
        self._weights: list[tuple[keras.Variable, np.ndarray | None]] = []
        shapes, settings = [], []
        for name, weight in weights.items():
            l1, l2 = penalties(word_regularizer if name == WORDS else weight.regularizer)
            gradient, rows = walker.gradient(name), math.prod(weight.shape[:1])
            if 0 in weight.shape or (gradient is None and name != WORDS and not (l1 or l2)):
                continue
            if gradient is None and name != WORDS:
                gradient = np.zeros(weight.shape, np.float32)
            self._weights.append((weight, gradient))
            width = math.prod(weight.shape[1:])
            shapes.append(Trained(None if name == WORDS else rows, width, bool(l1), bool(l2)))
            settings.append((optimizer.rate_scale(weight), l1, l2, 1))
        self._has_words = WORDS in weights
        method = Method(_RULES[type(optimizer)], average is not None, bool(optimizer.clipvalue))
        self._updater = Updater(shapes, method)
        self._updater.settings[:] = np.reshape(settings, (-1, 4))
        self._updater.set_rule(optimizer.clipvalue or 0, **optimizer.rule_settings())
        self.penalty = 0.0

    def use(self, memory: VariableMemory) -> None:
        optimizer, average = self._optimizer, self._average
        for number, (weight, gradient) in enumerate(self._weights):
            variables = {"values": weight} | optimizer.state_of(weight)
            if average is not None:
                place = [*map(id, average.weights)].index(id(weight))
                variables |= {
                    "averages": average.averages[place],
                    "row_clocks": average.row_clocks[place],
                }
            arrays = {name: memory.array(variable) for name, variable in variables.items()}
            self._updater.use(
                number, arrays if gradient is None else arrays | {"gradient": gradient}
            )
        self._rate = rate = optimizer.learning_rate  # A schedule reads the count of steps here.
        if isinstance(rate, keras.Variable):
            self._rate = memory.array(rate, writable=False)
        self._iterations = memory.array(optimizer.iterations)
        if average is not None:
            self._average_step, self._clock = (
                memory.array(average.step),
                memory.array(average.clock),
            )
        memory.is_outdated = not isinstance(rate, keras.Variable)

    def __call__(self, workers: Alone, parts: int) -> None:
        optimizer, updater, average = self._optimizer, self._updater, self._average
        if self._has_words:
            updater.use_words(*self._walker.word_gradients())
        if limit := optimizer.clipnorm or optimizer.global_clipnorm:
            squares = updater.squared_norms(workers, parts)
            norms = np.sqrt(squares if optimizer.clipnorm else squares.sum())
            scales = np.where(np.isfinite(norms), limit / np.maximum(norms, limit), np.nan)
            updater.settings[:, updates.CLIP_SCALE] = scales
        step, clock = int(self._iterations) + 1, float(self._clock) if average else 0.0
        rate = float(self._rate) * optimizer.correction(step)
        self.penalty = updater.update(workers, parts, rate, step, clock)
        self._iterations[()] = step
        if average is not None:
            self._average_step[()] = count = float(self._average_step) + 1
            self._clock[()] = clock + math.log(min(average.decays(count)))
