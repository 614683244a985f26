"""Runs a search in a folder: alone, as keras-tuner's chief, or as one of its workers."""

import functools
import hashlib
import json
import os
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import grpc
import keras
import tensorflow as tf
from keras_tuner.engine.trial import Trial as OracleTrial
from keras_tuner.engine.trial import TrialStatus

from keras_treenlp.compat.tuner_internals import OracleClient, has_chief_oracle, is_chief_oracle
from keras_treenlp.errors import InputError
from keras_treenlp.experiments.fingerprint import digest_examples
from keras_treenlp.experiments.progress import Progress
from keras_treenlp.experiments.run import Run
from keras_treenlp.files import PathLike, check_writable, make_folder, try_lock
from keras_treenlp.tasks.source import Data
from keras_treenlp.training.callbacks import DivergenceWarning
from keras_treenlp.tuning.chief import chief_address, serve
from keras_treenlp.tuning.hypermodel import TreeHyperModel
from keras_treenlp.tuning.oracles import ANNOUNCEMENT, make_oracle
from keras_treenlp.tuning.outputs import BEST, PLOT, TABLE, write_plot, write_results
from keras_treenlp.tuning.record import RECORD, Search, Trial, read_search

Tell = Callable[[str], None]


def run_search(
    hypermodel: TreeHyperModel,
    dev: Data,
    out: PathLike,
    trials: int,
    tuner: str = "random",
    progress: Tell = lambda line: None,
) -> Search | None:
    """Runs or resumes a search until `out` has `trials` trials. This is `treenlp tune`.

    The `KERASTUNER_*` variables make the process a chief or a worker. A worker returns None.

    Args:
        hypermodel: What to search. If `out` has a search, it takes on that search's space.
        dev: The examples that score a trial, or their file.
        out: The folder for the record, the best recipe, the table and the plot.
        trials: How many trials to have in all. The first takes the default of each setting.
        tuner: "random", "bayesian" or "hyperband".
        progress: Receives a line for each epoch and each trial.
    """
    if trials < 1:
        raise InputError(f"`trials` must be at least 1. Received: trials={trials}")
    if not hypermodel.space.varied:
        raise InputError("Every setting is fixed. Name some to vary in the space, or fix fewer.")
    dev = hypermodel.task.read_held_out(hypermodel.source.at(dev), "dev", hypermodel.trees)
    # A trial needs a seed for its recipe to repeat it.
    base = hypermodel.space.base | {"seed": hypermodel.space.base["seed"] or 0}
    if tuner != "hyperband":  # It chooses the epochs itself.
        base |= hypermodel.stopping
    search = Search(_request(hypermodel, dev, tuner), replace(hypermodel.space, base=base))
    oracle = make_oracle(search, hypermodel.objective, trials)
    try:
        is_worker = has_chief_oracle() and not is_chief_oracle()
    except RuntimeError as error:
        raise InputError(str(error)) from error
    if is_worker:
        _work_for_chief(OracleClient(oracle), search, hypermodel, dev, progress)
        return None

    folder = make_folder(out)
    for name in (RECORD, BEST, TABLE, PLOT):
        check_writable(folder / name)
    with (folder / ".lock").open("a") as lock:
        if not try_lock(lock):
            raise InputError(f"Another search is writing {out}. Wait for it, or change the folder.")
        search = _resumed(search, folder, progress)
        hypermodel.space = search.space

        def on_change(trial: Trial) -> None:
            search.save(folder)
            if trial.status != "running":
                write_results(search, folder)
                progress(_summary(search, trial, trials))

        oracle = make_oracle(search, hypermodel.objective, trials)
        oracle.attach(search, on_change)
        if is_chief_oracle():
            progress(f"The chief waits for workers on {chief_address()}.")
            serve(oracle)
        else:
            _work(oracle, "tuner0", hypermodel, dev, progress)
        if len(search.trials) < trials:
            progress(f"The space has no more to try after {len(search.trials)} trials.")
        write_results(search, folder)
        write_plot(search, folder)
    return search


def _request(hypermodel: TreeHyperModel, dev: Sequence[Any], tuner: str) -> dict[str, Any]:
    vectors = None
    if hypermodel.vectors is not None:
        digest = hashlib.sha256(json.dumps(list(hypermodel.vectors.words)).encode())
        digest.update(hypermodel.vectors.matrix.tobytes())
        vectors = digest.hexdigest()
    return {
        "training data": digest_examples(hypermodel.trees),
        "dev data": digest_examples(dev),
        "word vectors": vectors,
        "space": hypermodel.entries,
        "settings": hypermodel.fixed.given() | {"model": hypermodel.fixed.model},
        "tuner": tuner,
        "direction": hypermodel.objective.direction,
    }


def _resumed(new: Search, folder: Path, progress: Tell) -> Search:
    if not (folder / RECORD).exists():
        if taken := [name for name in (BEST, TABLE, PLOT) if (folder / name).exists()]:
            raise InputError(f"{folder} has a {taken[0]} but no {RECORD}. Choose another folder.")
        return new
    saved = read_search(folder)
    if not saved.ranked():
        return new
    saved.check_same(new.request, str(folder), "Repeat its command, or choose another folder.")
    progress(f"Resuming {folder} after {len(saved.ranked())} trials.")
    return saved


def _summary(search: Search, trial: Trial, trials: int) -> str:
    outcome = trial.status if trial.score is None else f"{search.monitor} {trial.score:.4f}"
    line = f"Trial {trial.number} of {trials}: {outcome}, {trial.seconds:.0f} s."
    if best := search.best:
        line += f" Best: {best.score:.4f} (trial {best.number})."
    return line


def _work_for_chief(
    client: OracleClient,
    own: Search,
    hypermodel: TreeHyperModel,
    dev: Sequence[Any],
    progress: Tell,
) -> None:
    chief = f"The chief at {chief_address()}"
    progress(f"Worker {client.tuner_id} calls the chief at {chief_address()}.")
    try:
        announcement = client.get_space().values.get(ANNOUNCEMENT)
        if announcement is None:
            raise InputError(f"{chief} is not running `treenlp tune`.")
        search = Search.from_json(announcement)
        search.check_same(own.request, chief, "Give each worker the chief's arguments.")
        hypermodel.space = search.space
        _work(client, os.environ["KERASTUNER_TUNER_ID"], hypermodel, dev, progress)
    except grpc.RpcError as error:
        raise InputError(f"{chief} failed: {error.details()}. Start both again.") from error


def _work(
    oracle: Any, name: str, hypermodel: TreeHyperModel, dev: Sequence[Any], progress: Tell
) -> None:
    """keras-tuner's search loop, without checkpoints, and without hiding errors in trials."""
    while (trial := oracle.create_trial(name)).status != TrialStatus.STOPPED:
        if trial.status == TrialStatus.IDLE:
            time.sleep(0.5)
            continue
        start = time.monotonic()
        try:
            metrics = _train(trial, hypermodel, dev, progress)
        except (MemoryError, tf.errors.ResourceExhaustedError):
            metrics = {hypermodel.objective.name: 0, "out_of_memory": 1}
        oracle.update_trial(trial.trial_id, metrics | {"seconds": time.monotonic() - start})
        oracle.end_trial(trial)
        policy = keras.config.dtype_policy()  # The caller's, which clearing would forget.
        keras.backend.clear_session()
        keras.config.set_dtype_policy(policy)


def _train(
    trial: OracleTrial, hypermodel: TreeHyperModel, dev: Sequence[Any], progress: Tell
) -> dict[str, float]:
    """Always from the start, also when Hyperband promotes a trial, so its recipe repeats it."""
    hp, objective = trial.hyperparameters, hypermodel.objective.name
    model = hypermodel.build(hp)
    recipe = model.recipe

    def tell_epoch(epoch: int, logs: dict[str, float]) -> None:
        progress(
            f"  trial {int(trial.trial_id) + 1}, epoch {epoch + 1} of {recipe.epochs}: "
            f"training loss {logs['loss']:.4g}, dev {recipe.monitor} {logs[objective]:.4f}"
        )

    telling = keras.callbacks.LambdaCallback(on_epoch_end=tell_epoch)
    run = Run(model, hypermodel.trees, dev, progress=Progress(verbose=False), callbacks=[telling])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DivergenceWarning)
        outcome = run.finish(fit=functools.partial(hypermodel.fit, hp, model))
    if outcome.ending == "diverged":
        return {objective: 0, "diverged": 1}
    return {objective: outcome.dev_scores[recipe.monitor], "best_epoch": outcome.best_epoch}
