"""keras-tuner's oracles, made to start from the default recipe and to survive a kill."""

import warnings
from collections.abc import Callable
from typing import Any

import keras_tuner
import numpy as np
from keras_tuner.engine.hyperparameters import Float
from keras_tuner.engine.trial import Trial as OracleTrial
from keras_tuner.engine.trial import TrialStatus

from keras_treenlp.compat.tuner_internals import BayesianOracle, FilelessOracle
from keras_treenlp.errors import InputError
from keras_treenlp.tuning.record import Search, Trial

ANNOUNCEMENT = "treenlp/search"
_RANDOM_START = 8
_CHANGING_STATE = ("seed_state", "brackets", "current_bracket", "current_iteration")


class RecordedOracle(FilelessOracle):
    """Keeps its trials in a `Search` and calls `on_change` with each that starts or ends.

    keras-tuner's own files are rewritten in place, and list the last finished trial as running,
    so a kill can damage them or repeat that trial.
    """

    ongoing_trials: dict[str, OracleTrial]

    def attach(self, search: Search, on_change: Callable[[Trial], None]) -> None:
        """Takes up where `search` stopped. Trials that were running come first."""
        self.search, self.on_change = search, on_change
        self.verbose = 0
        self.set_state(self.get_state() | search.oracle)
        for saved in search.trials:
            hp = self.hyperparameters.copy()
            hp.values = dict(saved.values)
            trial = OracleTrial(hp, saved.id)
            self.add_trial(trial)
            if saved.status == "running":
                self.retry(saved.id)
            else:
                self._settle(trial, saved)

    def _settle(self, trial: OracleTrial, outcome: Trial) -> None:
        """A trial without a score ranks last, so that the oracle learns to avoid its like."""
        worst = np.inf if self.objective.direction == "min" else -np.inf
        trial.status = TrialStatus.COMPLETED
        trial.score = worst if outcome.score is None else outcome.score

    def populate_space(self, trial_id: str) -> dict[str, Any]:
        if not self.trials:
            values = {hp.name: hp.default for hp in self.hyperparameters.space}
            return {"status": TrialStatus.RUNNING, "values": values}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="sklearn|scipy")
            response = super().populate_space(trial_id)
        values = response.get("values") or {}
        for hp in self.hyperparameters.space:
            if values and isinstance(hp, Float):
                short = float(f"{values[hp.name]:.3g}")  # for people to read
                values[hp.name] = min(max(short, hp.min_value), hp.max_value)
        return response

    def create_trial(self, tuner_id: str) -> OracleTrial:
        trial = super().create_trial(tuner_id)
        if trial.status == TrialStatus.RUNNING:
            self._record(Trial(trial.trial_id, dict(trial.hyperparameters.values), "running"))
        return trial

    def end_trial(self, trial: OracleTrial) -> None:
        trial = self.trials[trial.trial_id]
        # After the chief's restart, a worker may finish a trial that was to be run again.
        self.cancel_retry(trial.trial_id)
        self.ongoing_trials = {k: v for k, v in self.ongoing_trials.items() if v is not trial}
        outcome = self._outcome(trial)
        self._settle(trial, outcome)
        self._record(outcome)

    def _outcome(self, trial: OracleTrial) -> Trial:
        metrics = {
            name: float(trial.metrics.get_last_value(name)) for name in trial.metrics.metrics
        }
        status = "out of memory" if "out_of_memory" in metrics else "finished"
        status = "diverged" if "diverged" in metrics else status
        scored = status == "finished"
        return Trial(
            trial.trial_id,
            dict(trial.hyperparameters.values),
            status,
            metrics[self.objective.name] if scored else None,
            int(metrics["best_epoch"]) if scored else None,
            round(metrics["seconds"], 1),
        )

    def _record(self, trial: Trial) -> None:
        self.search.trials[trial.number - 1 : trial.number] = [trial]
        state = self.get_state()
        self.search.oracle = {key: state[key] for key in _CHANGING_STATE if key in state}
        self.on_change(trial)

    def get_space(self) -> keras_tuner.HyperParameters:
        """Also tells a worker which search this is."""
        hp = super().get_space()
        hp.Fixed(ANNOUNCEMENT, Search(self.search.request, self.search.space).to_json())
        return hp


class _Random(RecordedOracle, keras_tuner.oracles.RandomSearchOracle):
    pass


class _Hyperband(RecordedOracle, keras_tuner.oracles.HyperbandOracle):
    pass


class _Bayesian(RecordedOracle, BayesianOracle):
    pass


def make_oracle(search: Search, objective: keras_tuner.Objective, trials: int) -> RecordedOracle:
    """The oracle that `search` asks for, to stop after `trials` in all."""
    hp = keras_tuner.HyperParameters()
    search.space.declare(hp)
    # keras-tuner takes a seed of 0 for none, and counts up from the seed at each draw.
    seed = search.space.base["seed"] * 1_000_003 % 2**31 + 1
    common = {"objective": objective, "hyperparameters": hp, "seed": seed}
    match search.request["tuner"]:
        case "random":
            oracle = _Random(**common)
        case "bayesian":
            oracle = _Bayesian(num_initial_points=_RANDOM_START, **common)
        case "hyperband" if "epochs" in search.space.varied:
            raise InputError("Hyperband chooses the epochs itself. Take `epochs` out of the space.")
        case "hyperband":
            epochs = search.space.base["epochs"]
            oracle = _Hyperband(max_epochs=epochs, hyperband_iterations=None, **common)
        case other:
            raise InputError(f"`tuner` must be random, bayesian or hyperband. Received: {other!r}")
    oracle.max_trials = trials
    return oracle
