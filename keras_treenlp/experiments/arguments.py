"""What the jobs do alike with their arguments. None of it imports TensorFlow."""

import os
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike, check_writable
from keras_treenlp.presets import model_file
from keras_treenlp.tasks import Source, Task, get_task, task_for_examples
from keras_treenlp.training.recipe import Recipe, RecipeLike

DEFAULT_SEED = 0


def seeded(recipe: Recipe) -> Recipe:
    """A job always has a seed, so that it can be repeated and resumed."""
    return recipe.replace(seed=DEFAULT_SEED) if recipe.seed is None else recipe


def choose_task(
    source: Source, recipe: RecipeLike, settings: Mapping[str, Any]
) -> tuple[Task[Any], Recipe]:
    """The task that the recipe names, or else that of the examples in memory, and that recipe."""
    resolved = Recipe.resolve(recipe, **settings)
    if source.in_memory and "task" not in resolved.given():
        name = task_for_examples(source.in_memory).name
        if name != resolved.task:
            resolved = resolved.replace(task=name)
    task = get_task(resolved.task)
    task.check_reading(source.options)
    return task, resolved


def check_output(option: str, output: PathLike | None, *inputs: object) -> None:
    """Refuses, before any work, a file that cannot be written or that is among the inputs."""
    if output is None:
        return
    check_writable(output)
    files = [model_file(each) for each in inputs if isinstance(each, str | os.PathLike)]
    if Path(output).exists() and any(file.exists() and file.samefile(output) for file in files):
        raise InputError(f"{output} is an input, and would be overwritten. Change {option}.")


@contextmanager
def keeping_random_state() -> Iterator[None]:
    """A recipe's seed reseeds Python and NumPy, which must not rewind the caller's own draws."""
    of_python, of_numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)
