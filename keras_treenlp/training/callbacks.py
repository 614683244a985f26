"""The callbacks that Keras lacks."""

import math
import warnings
from typing import Any

import keras

from keras_treenlp.training.optimizers import Adagrad, unwrapped


class ResetAdagrad(keras.callbacks.Callback):
    """Starts the sums of `tn.training.Adagrad` afresh in each epoch after the first."""

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        optimizer = unwrapped(self.model.optimizer)
        if not isinstance(optimizer, Adagrad):
            raise ValueError(f"ResetAdagrad needs `tn.training.Adagrad`. Received: {optimizer}")
        if epoch:
            optimizer.reset_accumulators()


class DivergenceWarning(RuntimeWarning):
    """Training stopped because the loss was no longer a number."""


class StopOnDivergence(keras.callbacks.Callback):
    """Stops one `fit`, with advice, once the loss is NaN or infinite. Sets `diverged`."""

    diverged = False

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self.diverged or math.isfinite(loss := float(logs["loss"])):
            return
        self.diverged = self.model.stop_training = True
        epoch = self.model.position.epoch
        warnings.warn(
            f"The loss became {loss} in batch {batch + 1} of epoch {epoch + 1}, so training "
            f"stopped. Try a tenth of the learning rate (now "
            f"{float(self.model.optimizer.learning_rate):.3g}), clip the gradients with "
            'clip_norm = 5.0, or use a bounded activation such as "tanh".',
            DivergenceWarning,
            stacklevel=2,
        )
