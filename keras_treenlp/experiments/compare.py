"""`tn.compare`: several models, several seeds, the same data."""

import os
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias

from keras_treenlp.engine_names import AUTO, EngineName, checked_engine
from keras_treenlp.errors import InputError, counted
from keras_treenlp.experiments.arguments import (
    choose_task,
    keeping_random_state,
    seeded,
)
from keras_treenlp.experiments.fingerprint import digest_examples, digest_inputs
from keras_treenlp.experiments.progress import Progress
from keras_treenlp.files import PathLike, make_folder
from keras_treenlp.io.options import split_options
from keras_treenlp.io.splits import split_called
from keras_treenlp.reports.report import Report
from keras_treenlp.tasks import Parsing, Source, Task
from keras_treenlp.tasks.source import Data
from keras_treenlp.training.recipe import Recipe, RecipeLike

Models: TypeAlias = PathLike | Sequence[PathLike] | None


@keeping_random_state()
def compare(
    data: Data,
    models: Models = None,
    *,
    seeds: int = 3,
    out: PathLike | None = None,
    split: str = "test",
    dev: Data | None = None,
    test: Data | None = None,
    recipe: RecipeLike = None,
    vectors: PathLike | None = None,
    engine: EngineName = AUTO,
    code_files: Sequence[PathLike] = (),
    verbose: bool | int = True,
    progress: Progress | None = None,
    **options: Any,
) -> Report:
    """Trains models with several seeds each and tests which is best, as `treenlp compare` does.

    Args:
        data: As in `tn.train`, and so are `dev`, `vectors`, `engine`, `code_files`, `verbose` and
            `progress`.
        models: Names of cells or baselines, or `.toml` recipes, which go by their file's name. By
            default the model of `recipe` alone.
        seeds: How many runs each model gets. Seeds count up from the recipe's, or from 0.
        out: A folder that keeps each run's model and scores, so that the same call later does only
            what is missing. Without it, nothing stays on disk.
        split: What to score: "train", "dev" or "test".
        test: Data to score. By default the test split, or a further tenth of `data`.
        recipe: Settings for all the models. A recipe in `models` beats it.
        **options: How to read, and more settings for all the models, as in `tn.train`.

    Returns:
        A report that prints as a table. It has the name of the `best` model, each one's means,
        intervals and `p_value` in `models`, and each of the `runs`.

    Example:
        >>> comparison = tn.compare("reviews.csv", ["bag", "rntn"], seeds=3, epochs=3)
        >>> print(comparison)
        >>> comparison.best
    """
    progress = progress or Progress(verbose)
    checked_engine(engine)
    reading, settings = split_options(options)
    source = Source(data, reading, Parsing(reading, for_training=True))
    source.parsing.track = progress.track
    task, shared = choose_task(source, recipe, settings)
    recipes = _recipes_by_name(task, models, seeded(shared).given(), vectors is not None)
    if seeds < 1:
        raise InputError(f"`seeds` must be at least 1. Received: seeds={seeds}")
    split = split_called(split)
    if test is not None and split != "test":
        raise InputError(f"--split {split} would leave --test unused. Keep one of them.")
    inputs = digest_inputs(vectors, code_files, init=None)
    if vectors is not None and Path(vectors).is_fifo():
        raise InputError(f"{vectors} is a pipe, and each run reads the vectors. Name a file.")
    train, scored = _read(task, source, dev, test, split, progress)
    fingerprint = {"data": digest_examples(train, scored["dev"]), **inputs}

    with tempfile.TemporaryDirectory() if out is None else nullcontext(out) as path:
        folder = make_folder(path)
        from keras_treenlp.experiments.compared_runs import ComparedRuns
        from keras_treenlp.experiments.ranking import compare_runs, comparison_report

        parser = source.parsing.parser
        runs = ComparedRuns(
            task, folder, train, scored, vectors, parser, engine, fingerprint, progress
        )
        for each in recipes.values():
            runs.check(each)
        finished = []
        for number, (offset, name) in enumerate(product(range(seeds), recipes), 1):
            seed = (recipes[name].seed or 0) + offset
            progress.tell(f"Run {number}/{seeds * len(recipes)}: {name}, seed {seed}")
            run = runs.finish(name, recipes[name].replace(seed=seed))
            finished.append({**run, "file": None} if out is None else run)
    for run in finished:
        if run["status"] == "diverged":
            fate = f"counts with its epoch {run['best_epoch']}" if run[split] else "is left out"
            message = f"{run['model']} diverged with seed {run['seed']}, and {fate}."
            warnings.warn(message, stacklevel=3)
    size = len(scored[split])
    figures = {f"{task.noun}s": size, **compare_runs(finished, split, list(task.headline))}
    title = f"Comparison on {counted(size, f'{split} {task.noun}')}"
    return comparison_report(title, figures, task.headline)


def _recipes_by_name(
    task: Task[Any], models: Models, shared: Mapping[str, Any], has_vectors: bool
) -> dict[str, Recipe]:
    if models is None:
        # With its cell named, a model of texts would not start from the preset.
        default = _recipe(shared, has_vectors)
        return {default.model: default}
    entries = [models] if isinstance(models, str | os.PathLike) else models
    recipes: dict[str, Recipe] = {}
    for entry in map(str, entries):
        is_file = entry.endswith(".toml")
        name = Path(entry).stem if is_file else entry
        settings = {**shared, **(Recipe.load(entry).given() if is_file else {"model": entry})}
        recipe = _recipe(settings, has_vectors)
        if recipe.task != task.name:
            raise InputError(f"{entry} is for another task. Add --task {recipe.task}.")
        if recipes.setdefault(name, recipe) != recipe:
            raise InputError(f"Two of the models are called {name}. Rename {entry}.")
    if not recipes:
        raise InputError("--models needs one or more names, such as --models rnn rntn.")
    return recipes


def _recipe(settings: Mapping[str, Any], has_vectors: bool) -> Recipe:
    kept = {k: v for k, v in settings.items() if not (has_vectors and k == "embedding_dim")}
    return Recipe(**kept)


def _read(
    task: Task[Any],
    source: Source,
    dev: Data | None,
    test: Data | None,
    split: str,
    progress: Progress,
) -> tuple[list[Any], dict[str, list[Any]]]:
    """The examples to train on and, by split, those to score. All runs get the same."""
    train, dev_examples = task.train_and_dev(source, dev)
    scored = {"dev": dev_examples}
    if split == "train":
        scored[split] = train
    elif split == "test" and (test is not None or "test" in source.splits()):
        scored[split] = task.read_held_out(source.at(test), "test", train)
    elif split == "test":
        train, scored[split] = task.hold_out(train)
        if not (held := len(scored[split])):
            raise InputError(f"Too few {task.noun}s to hold some out for a test. Pass --test FILE.")
        progress.tell(f"There is no test split, so {held:,} of the {task.noun}s are held out.")
    return train, scored
