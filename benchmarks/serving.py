"""Times exports and their peers in turn.

python benchmarks/serving.py trees --data ZIP    tree_lstm on parsed trees, against the libraries
python benchmarks/serving.py text --data ZIP     the preset on plain text, against DistilBERT
python benchmarks/serving.py memory --data ZIP   the preset's memory over 20,000 requests
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from fit_worker import common, make_model
from speed import HERE, LIBRARY_PEERS, measure, race
from text import as_typed, race_distilbert

import keras_treenlp as tn
from keras_treenlp.cli.runtime import start_tensorflow
from keras_treenlp.presets import SENTIMENT


def our_command(folder: Path, rows: list[Any], size: int) -> list[Any]:
    batches = [rows[start : start + size] for start in range(0, len(rows), size)]
    (folder / "batches.json").write_text(json.dumps(batches))
    return [sys.executable, HERE / "serving_worker.py", folder / "1", folder / "batches.json"]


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
    ours = [sys.executable, HERE / "serving_worker.py", folder / "1"]
    race_distilbert(ours, args.data, args.rounds)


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
