"""Data, initial weights, batch schedules and the timing loop that all peers share."""

import argparse
import gc
import json
import os
import re
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

DATA = Path(__file__).resolve().parents[3] / "shared/data/sst/trainDevTestTrees_PTB.zip"
SIZES = {"treelstm": (300, 150), "rntn": (30, 30), "rnn": (30, 30)}  # embedding, state
CLASSES = 5
LEARNING_RATE = 0.05
# AdaGrad: w -= lr * g / sqrt(ACCUMULATOR + sum of g**2). From a small start the RNTN
# amplifies rounding errors so fast that losses cannot be compared after five batches.
ACCUMULATOR = 100.0
WARM_UP = 3  # batches
SEED = 0

Weights = dict[str, np.ndarray]


class Forest(NamedTuple):
    """Trees laid end to end, each in post-order: a right child precedes its parent."""

    word: np.ndarray  # -1 at inner nodes
    label: np.ndarray
    height: np.ndarray  # 0 at leaves
    gap: np.ndarray  # node i has the children i - gap[i] and i - 1
    bounds: np.ndarray  # tree t holds the nodes bounds[t]:bounds[t + 1]

    def take(self, trees: np.ndarray) -> "Forest":
        """Form the batch of the given trees."""
        starts = self.bounds[trees]
        sizes = self.bounds[trees + 1] - starts
        bounds = np.concatenate(([0], sizes.cumsum()))
        nodes = np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], sizes)
        return Forest(*(column[nodes] for column in self[:4]), bounds)


class Schedule(NamedTuple):
    """A batch by levels. Inner node j reads slots 2j and 2j + 1; roots come last."""

    leaves: np.ndarray
    inner: np.ndarray  # lowest level first
    counts: list[int]  # inner nodes per level
    source: np.ndarray  # slot -> node
    slot: np.ndarray  # node -> slot


def schedule(batch: Forest) -> Schedule:
    """Group the nodes of a batch by height."""
    order = batch.height.argsort(kind="stable")
    n_leaves, *counts = np.bincount(batch.height).tolist()
    inner = order[n_leaves:]
    end = 2 * len(inner)
    source, slot = np.empty_like(order), np.empty_like(order)
    source[0:end:2] = inner - batch.gap[inner]
    source[1:end:2] = inner - 1
    source[end:] = batch.bounds[1:] - 1
    slot[source] = np.arange(len(order))
    return Schedule(order[:n_leaves], inner, counts, source, slot)


def read_train(path: Path) -> tuple[Forest, dict[str, int]]:
    """Parse the training trees; words are numbered by first appearance, case kept."""
    with zipfile.ZipFile(path) as archive:
        text = archive.read("trees/train.txt").decode("utf-8")
    vocabulary: dict[str, int] = {}
    nodes: list[tuple[int, int, int, int]] = []
    bounds, open_labels, done = [0], [], []
    # re.ASCII keeps U+00A0 inside its token.
    for label, word in re.findall(r"\((\d)\s(?:([^\s()]+)\))?|\)", text, re.ASCII):
        if word:
            index = vocabulary.setdefault(word, len(vocabulary))
            nodes.append((index, int(label), 0, 0))
        elif label:
            open_labels.append(int(label))
            continue
        else:
            right, left = done.pop(), done.pop()
            height = 1 + max(nodes[left][2], nodes[right][2])
            nodes.append((-1, open_labels.pop(), height, len(nodes) - left))
        if open_labels:
            done.append(len(nodes) - 1)
        else:
            bounds.append(len(nodes))
    words, labels, heights, gaps = np.array(nodes, np.int64).T.copy()
    # NumPy sorts 16-bit keys by radix.
    forest = Forest(words, labels, heights.astype(np.int16), gaps, np.array(bounds))
    return forest, vocabulary


def initial_weights(cell: str, n_words: int) -> Weights:
    """Seeded weights. Matrices are (inputs, outputs); x is [left h; right h].

    Tree-LSTM columns are the gates (o, i, u) in leaf_w and (o, i, left f, right f, u)
    in node_w. The RNTN adds x @ tensor[k] @ x to unit k.
    """
    rng = np.random.default_rng(SEED)
    width, d = SIZES[cell]

    def uniform(limit: float, *shape: int) -> np.ndarray:
        return rng.uniform(-limit, limit, shape).astype(np.float32)

    weights = {"embedding": uniform(0.5, n_words, width)}
    layers = {"node": (2 * d, d), "out": (d, CLASSES)}
    if cell == "treelstm":
        layers |= {"node": (2 * d, 5 * d), "leaf": (width, 3 * d)}
    for name, (inputs, outputs) in layers.items():
        weights[f"{name}_w"] = uniform(inputs**-0.5, inputs, outputs)
        weights[f"{name}_b"] = uniform(inputs**-0.5, outputs)
    if cell == "rntn":
        weights["tensor"] = uniform(0.5 / d, d, 2 * d, 2 * d)
    return weights


class Peer(Protocol):
    def train(self, batch: Forest) -> float:
        """Take one AdaGrad step; return the summed cross-entropy before it."""

    def infer(self, batch: Forest) -> np.ndarray:
        """Return (nodes, CLASSES) probabilities, in the node order of the batch."""


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_args(name: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=f"run {name}")
    parser.add_argument("--cell", choices=list(SIZES), default="treelstm")
    parser.add_argument("--mode", choices=["train", "infer"], default="train")
    parser.add_argument("--batch-size", type=positive, default=25)
    parser.add_argument("--trees", type=positive, default=2000, help="trees to time")
    parser.add_argument("--threads", type=positive, help="default: best of 1 and all")
    parser.add_argument("--data", type=Path, default=DATA, metavar="ZIP")
    args = parser.parse_args()
    if not zipfile.is_zipfile(args.data):
        parser.error(f"{args.data} is not a zip file")
    return args


def nodes_per_second(step: Callable[[Forest], object], batch: Forest) -> float:
    step(batch)
    start, nodes = time.perf_counter(), 0
    while (seconds := time.perf_counter() - start) < 0.5:
        step(batch)
        nodes += len(batch.word)
    return nodes / seconds


def main(
    name: str,
    build: Callable[[argparse.Namespace, Weights], Peer],
    threaded: bool = True,
) -> None:
    """Time one peer and print one line of JSON."""
    args = parse_args(name)
    corpus, vocabulary = read_train(args.data)
    args.max_leaves = int(np.diff(corpus.bounds).max() + 1) // 2

    def fresh_step(threads: int) -> Callable:
        args.threads = threads
        peer = build(args, initial_weights(args.cell, len(vocabulary)))
        return peer.train if args.mode == "train" else peer.infer

    rng = np.random.default_rng(SEED)
    size, n_trees = args.batch_size, len(corpus.bounds) - 1
    total = WARM_UP * size + args.trees
    epochs = [rng.permutation(n_trees) for _ in range(total // n_trees + 1)]
    batches = np.split(np.concatenate(epochs)[:total], range(size, total, size))

    # Threads can cost far more than they give, above all on busy cores: try both ways.
    threads = args.threads if threaded else 1
    if threads is None:
        affinity = getattr(os, "sched_getaffinity", None)
        cores = len(affinity(0)) if affinity else os.cpu_count() or 1
        trial = corpus.take(batches[0])
        threads = max({1, cores}, key=lambda n: nodes_per_second(fresh_step(n), trial))
    step = fresh_step(threads)

    results = [step(corpus.take(trees)) for trees in batches[:WARM_UP]]
    gc.collect()
    gc.freeze()  # spare the collector from walking the imported modules
    start = time.perf_counter()
    ends = [start]
    for trees in batches[WARM_UP:]:
        results.append(step(corpus.take(trees)))
        ends.append(time.perf_counter())
    seconds = ends[-1] - start

    def loss(index: int) -> float:
        if args.mode == "train":
            return float(results[index])
        label = corpus.take(batches[index]).label
        picked = results[index][np.arange(len(label)), label]
        return float(-np.log(picked, dtype=np.float64).sum())

    report = {
        "peer": name,
        "cell": args.cell,
        "mode": args.mode,
        "batch_size": size,
        "trees": args.trees,
        "trees_per_second": round(args.trees / seconds, 1),
        "first_loss": loss(0),
        "loss_after_10": loss(10) if total >= 11 * size else None,
        "seconds": round(seconds, 4),
        "threads": args.threads,
        "median_ms": 1000 * np.median(np.diff(ends)),
        "p99_ms": 1000 * np.percentile(np.diff(ends), 99),
    }
    print(json.dumps(report))
