"""Shows that a training step's cost follows its nodes, whatever the shape of the trees.

python benchmarks/shapes.py --listops test_d20s.tsv.gz

Memory is how far the process grows during a step. It needs Linux.
"""

import argparse
import ctypes
import gc
import time
from pathlib import Path
from typing import Any

import keras

import keras_treenlp as tn

SIZES = (1_000, 10_000)
ROUNDS = 10


def leaves(count: int) -> list[tn.Tree]:
    return [tn.Tree(str(at % 2), token=f"word{at % 100}") for at in range(count)]


def balanced(count: int) -> tn.Tree:
    level = leaves(count)
    while len(level) > 1:
        pairs = (level[at : at + 2] for at in range(0, len(level), 2))
        level = [tn.Tree("0", children=pair) if len(pair) == 2 else pair[0] for pair in pairs]
    return level[0]


def chain(count: int) -> tn.Tree:
    tree, *rest = leaves(count)
    for leaf in rest:
        tree = tn.Tree("0", children=[tree, leaf])
    return tree


def star(count: int) -> tn.Tree:
    return tn.Tree("0", children=leaves(count))


def batches_by_shape(listops: Path | None) -> dict[str, list[list[tn.Tree]]]:
    shapes = {make.__name__: [[make(size)] for size in SIZES] for make in (balanced, chain, star)}
    shapes["mixed"] = [
        [balanced(size), chain(size), star(size), *[balanced(10)] * (size // 10)] for size in SIZES
    ]
    if listops:
        trees = tn.read_trees(listops, format="unlabelled")
        shapes["ListOps"] = [trees[:25], trees[:25] * 10]
    return shapes


def kilobytes(key: str) -> int:
    return int(Path("/proc/self/status").read_text().partition(key + ":")[2].split()[0])


class Meter(keras.callbacks.Callback):
    """Times each epoch from its first batch to its last, and finds what memory they add."""

    def on_train_begin(self, logs: Any = None) -> None:
        self.seconds: list[float] = []
        ctypes.CDLL(None).malloc_trim(0)  # or it would use what an earlier fit has freed
        Path("/proc/self/clear_refs").write_text("5")  # starts the peak afresh
        self.held = kilobytes("VmRSS")

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if not batch:
            self.seconds.append(0)
            self.start = time.perf_counter()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.seconds[-1] = time.perf_counter() - self.start
        self.added = kilobytes("VmHWM") - self.held


def cost(model: Any, trees: list[tn.Tree]) -> tuple[float, int]:
    """The least time of a pass of `fit`, with scheduling in the clock, and its memory."""
    meter = Meter()
    gc.collect()
    model.fit(trees, batch_size=len(trees), epochs=ROUNDS, callbacks=[meter], verbose=0)
    return min(meter.seconds), meter.added


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--listops", type=Path)
    shapes = batches_by_shape(parser.parse_args().listops)
    everything = [tree for batches in shapes.values() for tree in batches[0]]
    print("| Cell | Shape | Nodes | µs a node | Time, to a tenth | Memory, to a tenth |")
    print("| --- " * 6 + "|")
    for cell in ("tree_lstm", "child_sum_lstm"):
        model = tn.TreeClassifier.from_trees(
            everything, cell, units=50, embedding_dim=50, average_steps=0
        )
        model.compile()
        for shape, batches in shapes.items():
            (short, small), (long, large) = (cost(model, trees) for trees in batches)
            nodes = sum(len(tree.nodes()) for tree in batches[1])
            row = f"{nodes:,} | {1e6 * long / nodes:.1f} | {long / short:.1f} | {large / small:.1f}"
            print(f"| `{cell}` | {shape} | {row} |", flush=True)


if __name__ == "__main__":
    main()
