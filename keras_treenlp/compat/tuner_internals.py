"""The private names of keras-tuner."""

from typing import Any

import grpc
import keras_tuner
import numpy as np
from keras_tuner.engine.trial import Trial
from keras_tuner.src import protos
from keras_tuner.src.distribute.oracle_chief import OracleServicer
from keras_tuner.src.distribute.oracle_client import OracleClient
from keras_tuner.src.distribute.utils import has_chief_oracle, is_chief_oracle

__all__ = [
    "BayesianOracle",
    "FilelessOracle",
    "OracleClient",
    "add_oracle_service",
    "has_chief_oracle",
    "is_chief_oracle",
]


def add_oracle_service(oracle: keras_tuner.Oracle, server: grpc.Server) -> OracleServicer:
    service = OracleServicer(oracle)
    protos.get_service_grpc().add_OracleServicer_to_server(service, server)
    return service


class FilelessOracle(keras_tuner.Oracle):
    """Writes no files, and can be told of earlier trials instead."""

    _retry_queue: list[str]

    def add_trial(self, trial: Trial) -> None:
        """Its values will not be drawn again."""
        self.trials[trial.trial_id] = trial
        self._record_values(trial)

    def retry(self, trial_id: str) -> None:
        """Hands the trial out again before any new one."""
        self._retry_queue.insert(0, trial_id)

    def cancel_retry(self, trial_id: str) -> None:
        self._retry_queue = [each for each in self._retry_queue if each != trial_id]

    def save(self) -> None:
        pass

    def _save_trial(self, trial: Trial) -> None:
        pass


class BayesianOracle(keras_tuner.oracles.BayesianOptimizationOracle):
    """Takes an infinite score for the worst finite one, and does not repeat a trial."""

    def _vectorize_trials(self) -> tuple[np.ndarray, np.ndarray]:
        points, losses = super()._vectorize_trials()
        scored = losses[np.isfinite(losses)]
        return points, np.minimum(losses, scored.max() if scored.size else 0)

    def _vector_to_values(self, vector: np.ndarray) -> dict[str, Any]:
        values = super()._vector_to_values(vector)
        return (self._duplicate(values) and self._random_values()) or values
