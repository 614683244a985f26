"""Shows how the cost of `model.fit` grows with the number of trees and with the vocabulary.

python benchmarks/scaling.py
"""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import keras_treenlp as tn
from keras_treenlp.cli.runtime import start_tensorflow

ROUNDS = 3


def make_model(trees: list[tn.Tree], vocabulary_size: int) -> Any:
    """The default `tree_lstm`, with a vocabulary filled up by words that no batch holds."""
    filler = [tn.Tree(token=f"word{number}") for number in range(vocabulary_size)]
    model = tn.TreeClassifier.from_trees([*trees, *filler], "tree_lstm", seed=0)
    model.compile()
    model.fit(trees[:100], epochs=1, verbose=0)
    return model


def fit_seconds(model: Any, trees: list[tn.Tree], repeats: int = 1) -> float:
    """One epoch, from the list of trees on. Repeats expose a short fit to as much noise."""
    start = time.perf_counter()
    for _ in range(repeats):
        model.fit(trees, epochs=1, verbose=0)
    return (time.perf_counter() - start) / repeats


def step_seconds(model: Any, trees: list[tn.Tree]) -> float:
    """The mean step. Swapping in the averaged weights, once an epoch, does touch every row."""
    import keras

    ends: list[float] = []
    clock = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda *_, **__: ends.append(time.perf_counter())
    )
    model.fit(trees, epochs=1, verbose=0, callbacks=[clock])
    return (ends[-1] - ends[0]) / (len(ends) - 1)


def report(title: str, small: Callable[[], float], large: Callable[[], float]) -> None:
    ratios = [large() / small() for _ in range(ROUNDS)]
    median = statistics.median(ratios)
    print(f"{title}: {median:.2f} times the time ({min(ratios):.2f} to {max(ratios):.2f})")


def main() -> None:
    start_tensorflow()
    trees = tn.toy_treebank(30_000)
    few = trees[:3000]
    small, large = make_model(trees, 5_000), make_model(trees, 500_000)
    report(
        "10 times the trees",
        partial(fit_seconds, small, few, 10),
        partial(fit_seconds, small, trees),
    )
    report(
        "A step with 100 times the vocabulary",
        partial(step_seconds, small, few),
        partial(step_seconds, large, few),
    )


if __name__ == "__main__":
    main()
