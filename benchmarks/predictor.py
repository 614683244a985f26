"""Times the predictor and its peers in turn.

python benchmarks/predictor.py start               `treenlp explain`, against importing TensorFlow
python benchmarks/predictor.py trees --data ZIP    tree_lstm on parsed trees, against the libraries
"""

import argparse
import compileall
import gc
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from speed import HERE, LIBRARY_PEERS, race, spread

import keras_treenlp as tn

sys.path.insert(0, str(HERE / "peers"))
import common

TREES = {1: 2000, 256: 5120}


def seconds_and_megabytes(*arguments: str) -> tuple[float, float]:
    """Of a new Python, from its start to its exit."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, *arguments], **quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: python {' '.join(arguments)}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def on_start(args: argparse.Namespace) -> None:
    compileall.compile_dir(Path(tn.__file__).parent, quiet=1)  # As pip does when it installs.
    commands = {
        "treenlp explain": ["-m", "keras_treenlp", "explain", "Not bad at all."],
        "import tensorflow, keras": ["-c", "import tensorflow, keras"],
    }
    rounds = [
        [seconds_and_megabytes(*each) for each in commands.values()] for _ in range(args.rounds)
    ]
    for name, (seconds, megabytes) in zip(commands, np.median(rounds, axis=0), strict=True):
        print(f"| {name} | {seconds:.2f} s | {megabytes:.0f} MB |")
    print("Share of the time:", spread([ours[0] / peer[0] for ours, peer in rounds]))


def on_trees(args: argparse.Namespace) -> None:
    from fit_worker import make_model  # Imports TensorFlow, which the timed process never does.

    print("| Batch | Who | Trees/s | Median ms | 99th percentile ms | Ours to it |")
    with tempfile.TemporaryDirectory() as folder:
        make_model(tn.read_trees(args.data), "tree_lstm", 25).save(file := Path(folder, "m.keras"))
        for size, usual_count in TREES.items():
            count = args.trees or usual_count
            options = ["--batch-size", str(size), "--trees", str(count), "--data", args.data]
            commands = {"ours": [sys.executable, __file__, "worker", "--model", file, *options]}
            for peer in args.peers:
                commands[peer] = [HERE / "peers/run", peer, "--mode", "infer", *options]
            race(commands, size, args.rounds)


def work(args: argparse.Namespace) -> None:
    """The peers' trees, in their order, to every node's probabilities."""
    predictor, corpus = tn.load_predictor(args.model), tn.read_trees(args.data)
    size = args.batch_size
    order = np.random.default_rng(common.SEED).permutation(len(corpus))
    trees = [corpus[at] for at in order[: common.WARM_UP * size + args.trees]]
    gc.collect()
    gc.freeze()
    ends = [time.perf_counter()]
    for start in range(0, len(trees), size):
        predictor.predict_nodes(trees[start : start + size])
        ends.append(time.perf_counter())
    seconds = np.diff(ends)[common.WARM_UP :]
    median, p99 = 1000 * np.percentile(seconds, [50, 99])
    rate = args.trees / seconds.sum()
    print(json.dumps({"trees_per_second": rate, "median_ms": median, "p99_ms": p99}))


def main() -> None:
    jobs = {"start": on_start, "trees": on_trees, "worker": work}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=jobs)
    parser.add_argument("--data", type=Path, default=common.DATA, help="the SST zip")
    parser.add_argument("--peers", nargs="+", choices=LIBRARY_PEERS, default=LIBRARY_PEERS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--trees", type=int, help="how many to time, for a short trial")
    for option, kind in ("--model", Path), ("--batch-size", int):
        parser.add_argument(option, type=kind, help=argparse.SUPPRESS)  # for the worker
    args = parser.parse_args()
    jobs[args.what](args)


if __name__ == "__main__":
    main()
