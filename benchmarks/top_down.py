"""What the top-down pass adds to parts of speech, and what it costs on trees of extreme shapes.

python benchmarks/top_down.py accuracy en_ewt-ud-dev.conllu en_ewt-ud-test.conllu
python benchmarks/top_down.py time

The models read the dependency tree without its relations. A tenth of the first file picks the
epoch. The times are CPU time for the layer alone, forward and backward: the least of 5 rounds.
"""

import argparse
import statistics
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import keras_treenlp as tn
from keras_treenlp.cli.runtime import start_tensorflow

SEEDS = (1, 2, 3)
SETTINGS = {"model": "child_sum_lstm", "use_categories": False, "monitor": "node_accuracy"}
SIZES, UNITS, ROUNDS = (2_000, 20_000), 50, 5


def print_row(name: str, train: Path, test: Path, top_down: bool) -> None:
    trees, scores = tn.read_trees(test), []
    for seed in SEEDS:
        settings: dict[str, Any] = {**SETTINGS, "top_down": top_down, "seed": seed}
        model = tn.train(train, baselines=False, verbose=False, **settings)
        scores.append(100 * model.evaluate(trees, verbose=0, return_dict=True)["node_accuracy"])
    each = ", ".join(f"{score:.2f}" for score in scores)
    print(f"| {name} | {each} | {statistics.mean(scores):.2f} |", flush=True)


def without_sides() -> Any:
    """The cell ignores the order of words, so this shows how much of the gain is that order."""
    return patch("keras_treenlp.layers.top_down._comes_later", lambda forest: forest.parents >= 0)


def accuracy(train: Path, test: Path) -> None:
    print("| Model | Test, by seed | Mean |\n| --- | --- | --- |")
    print_row("Bottom-up alone", train, test, top_down=False)
    print_row("With the pass", train, test, top_down=True)
    with without_sides():
        print_row("With the pass, and `later` always 1", train, test, top_down=True)


def microseconds_per_node(parents: list[int]) -> float:
    import tensorflow as tf

    layer = tn.layers.TopDown()
    layer.build((None, None, UNITS))
    layer.set_weights([tf.random.normal(weight.shape, stddev=0.1) for weight in layer.weights])
    layout = tf.RaggedTensor.from_row_lengths(parents, [len(parents)])
    trees = {"parents": layout, "has_token": layout.with_values(tf.ones([len(parents)], tf.bool))}

    @tf.function(autograph=False)
    def step(trees: Any, vectors: tf.Tensor) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(vectors)
            outputs = layer(trees | {"vectors": layout.with_values(vectors)}, training=True)
            loss = tf.reduce_sum(outputs.values**2)
        return tape.gradient(loss, [vectors, *layer.weights])

    vectors, seconds = tf.random.normal([len(parents), UNITS]), []
    for _ in range(ROUNDS):
        started = time.process_time()
        step(trees, vectors)
        seconds.append(time.process_time() - started)
    return 1e6 * min(seconds) / len(parents)


def timing() -> None:
    shapes = {
        "A chain": lambda size: list(range(-1, size - 1)),
        "One wide node": lambda size: [-1] + [0] * (size - 1),
    }
    print(f"| µs per node | {SIZES[0]:,} nodes | {SIZES[1]:,} nodes | Ratio |")
    print("| --- | --- | --- | --- |")
    for name, parents in shapes.items():
        small, large = (microseconds_per_node(parents(size)) for size in SIZES)
        print(f"| {name} | {small:.1f} | {large:.1f} | {large / small:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("time")
    files = commands.add_parser("accuracy")
    files.add_argument("train", type=Path)
    files.add_argument("test", type=Path)
    args = parser.parse_args()
    start_tensorflow()
    if args.command == "time":
        timing()
    else:
        accuracy(args.train, args.test)


if __name__ == "__main__":
    main()
