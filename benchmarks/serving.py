"""Times exports and their peers in turn.

python benchmarks/serving.py trees --data ZIP    tree_lstm on parsed trees, against the libraries
python benchmarks/serving.py text --data ZIP     the preset on plain text, against DistilBERT
python benchmarks/serving.py memory --data ZIP   the preset's memory over 20,000 requests
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from fit_worker import common, make_model
from speed import HERE, LIBRARY_PEERS, Run, measure, speed, spread
from text import as_typed

import keras_treenlp as tn
from keras_treenlp.cli.runtime import start_tensorflow
from keras_treenlp.presets import SENTIMENT


def our_command(folder: Path, rows: list[Any], size: int) -> list[Any]:
    batches = [rows[start : start + size] for start in range(0, len(rows), size)]
    (folder / "batches.json").write_text(json.dumps(batches))
    return [sys.executable, HERE / "serving_worker.py", folder / "1", folder / "batches.json"]


def race(commands: dict[str, list[Any]], size: int, rounds: int) -> dict[str, Run]:
    """Prints a row for each contender, and gives the last round."""
    runs = [{name: measure(command) for name, command in commands.items()} for _ in range(rounds)]
    for name in commands:
        rate, median, p99 = (
            statistics.median(each[name][key] for each in runs)
            for key in ("trees_per_second", "median_ms", "p99_ms")
        )
        ratio = "" if name == "ours" else spread([speed(r["ours"]) / speed(r[name]) for r in runs])
        print(f"| {size} | {name} | {rate:,.0f} | {median:.1f} | {p99:.1f} | {ratio} |", flush=True)
    return runs[-1]


def on_trees(folder: Path, args: argparse.Namespace) -> None:
    corpus = tn.read_trees(args.data)
    make_model(corpus, "tree_lstm", 25).export(folder / "1")
    order = np.random.default_rng(common.SEED).permutation(len(corpus))
    for size, count in {1: 2000, 256: 7680}.items():
        trees = [corpus[at] for at in order[common.WARM_UP * size :][:count]]
        rows = [[tree.parents(), [node.token or "" for node in tree.nodes()]] for tree in trees]
        options = ["--mode", "infer", "--batch-size", str(size), "--trees", str(count)]
        peers = {p: [HERE / "peers/run", p, *options, "--data", args.data] for p in args.peers}
        race({"ours": our_command(folder, rows, size), **peers}, size, args.rounds)


def on_text(folder: Path, args: argparse.Namespace) -> None:
    tn.load_model(SENTIMENT).export(folder / "1")
    texts = [as_typed(tree) for tree in tn.read_trees(args.data, split="test") if tree.label != "2"]
    peer = [HERE / "peers/run", "distilbert", folder / "batches.json"]
    # Sorted by length, so that DistilBERT spends little on padding.
    for size, chosen in {1: texts[:400], 64: sorted(texts, key=lambda t: len(t.text))}.items():
        ours = our_command(folder, [each.text for each in chosen], size)
        runs = race({"ours": ours, "distilbert": peer}, size, args.rounds)
    for name, run in runs.items():
        right = np.mean(np.equal(run["positive"], [each.label in ("3", "4") for each in chosen]))
        print(f"{name}: {right:.1%} right of {len(chosen):,}, {run['size_mb']:.0f} MB")


def on_memory(folder: Path, args: argparse.Namespace) -> None:
    tn.load_model(SENTIMENT).export(folder / "1")
    texts = [as_typed(tree).text for tree in tn.read_trees(args.data)]
    rows = [f"{texts[at % len(texts)]} word{at}" for at in range(20_000)]
    print("MB after every 2,000 requests:", measure(our_command(folder, rows, 1))["memory"])


def main() -> None:
    jobs = {"trees": on_trees, "text": on_text, "memory": on_memory}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=jobs)
    parser.add_argument("--data", type=Path, default=common.DATA, help="the SST zip")
    parser.add_argument("--peers", nargs="+", choices=LIBRARY_PEERS, default=LIBRARY_PEERS)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    start_tensorflow()  # Our worker inherits its variables, which match the serving guide.
    if args.what != "memory":
        print("| Batch | Who | Rows/s | Median ms | 99th percentile ms | Ours to it |")
        print("| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        jobs[args.what](Path(folder), args)


if __name__ == "__main__":
    main()
