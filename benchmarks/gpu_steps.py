"""Writes training steps as StableHLO, for `gpu.py` to time on a machine without TensorFlow.

Each is the model's own loss and gradients on one planned batch of SST, and a step of Adagrad.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from fit_worker import PEER_CELLS, make_model

import keras_treenlp as tn

BATCHES = 3
LEARNING_RATE = 0.05


def adagrad(weight: tf.Tensor, sums: tf.Tensor, gradient: Any) -> list[tf.Tensor]:
    """XLA lacks the op with which our optimizer updates rows."""
    if not isinstance(gradient, tf.IndexedSlices):
        sums += gradient**2
        return [weight - LEARNING_RATE * gradient * tf.math.rsqrt(sums), sums]
    rows = gradient.indices[:, None]
    sums = tf.tensor_scatter_nd_add(sums, rows, gradient.values**2)
    change = LEARNING_RATE * gradient.values * tf.math.rsqrt(tf.gather_nd(sums, rows))
    return [tf.tensor_scatter_nd_sub(weight, rows, change), sums]


def write_step(model: Any, batch: Any, file: Path) -> None:
    """Saves the program, its arguments, and the loss and squared gradients that TensorFlow gets."""
    leaves = tf.nest.flatten(batch, expand_composites=True)
    numbers = [leaf for leaf in leaves if leaf.dtype != tf.string]
    weights = [weight.value for weight in model.trainable_weights]
    sums = [tf.ones_like(weight) for weight in weights]

    def step(*arguments: tf.Tensor) -> list[tf.Tensor]:
        given = iter(arguments)
        rebuilt = [leaf if leaf.dtype == tf.string else next(given) for leaf in leaves]
        with tf.GradientTape() as tape:
            loss, _ = model.batch_loss(tf.nest.pack_sequence_as(batch, rebuilt, True), True)
        gradients = tape.gradient(loss, weights)
        return tf.nest.flatten([loss, *map(adagrad, weights, given, gradients)])

    compiled = tf.function(step, jit_compile=True, autograph=False)
    file.with_suffix(".mlir").write_text(
        compiled.experimental_get_compiler_ir(*numbers, *sums)("stablehlo")
    )
    read = compiled.get_concrete_function(*numbers, *sums).captured_inputs
    by_handle = {id(variable.value.handle): variable for variable in model.variables}
    arguments = [*numbers, *sums, *(by_handle.get(id(each), each) for each in read)]
    loss, *results = step(*numbers, *sums)  # Op by op, without XLA.
    squares = [np.sum(after.numpy() - 1, dtype=float) for after in results[1::2]]
    np.savez_compressed(file, *map(np.asarray, arguments), expected=[loss, *squares])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="ZIP")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    corpus = tn.read_trees(args.data)
    order = np.random.default_rng(0).permutation(len(corpus))
    for size in (25, 256):
        trees = [corpus[index] for index in order[: BATCHES * size]]
        for peer_cell, cell in PEER_CELLS.items():
            model = make_model(trees, cell, size, "tensorflow")
            model.compile(model.optimizer, jit_compile=True)
            for number, batch in enumerate(model.planned(model.labelled_batches(trees, size))):
                write_step(model, batch, args.out / f"{peer_cell}-{size}-{number}")


if __name__ == "__main__":
    main()
