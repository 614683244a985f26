"""Runs `treenlp train` with its defaults on folders of texts, as a user would.

python benchmarks/own_texts.py FOLDER... [--rows 400] [--peer COMMAND] [-- OPTIONS OF TRAIN]

A folder holds train.csv, dev.csv and test.csv, with the columns `text` and `label`. The clock
includes the start of the process. Where the classes include `negative` and `positive`, the model
also reads generated phrases such as "not very reliable". A peer is called as
`COMMAND tfidf FOLDER` or `COMMAND minilm FOLDER`, and prints JSON with `score` and `cpu_seconds`.
"""

import argparse
import csv
import json
import random
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

import numpy as np

import keras_treenlp as tn

PEERS = ("tfidf", "minilm")
GOOD = [
    "good",
    "great",
    "nice",
    "happy",
    "useful",
    "reliable",
    "fun",
    "impressive",
    "pleasant",
    "worthwhile",
]
BAD = [
    "bad",
    "terrible",
    "awful",
    "boring",
    "ugly",
    "useless",
    "annoying",
    "disappointing",
    "horrible",
    "stupid",
]
FRAMES = (
    *("not {}", "not very {}", "not {} at all", "It is not {}.", "This wasn't {}."),
    *("The service is never {}.", "My phone isn't {}.", "I don't think it is {}."),
)


def read(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def copy_rows(folder: Path, target: Path, count: int | None, seed: int) -> None:
    """With a `count`, a sample of the training rows with each class. Dev and test stay whole."""
    rows = read(folder / "train.csv")
    if count:
        sample = random.Random(seed).sample(rows, count)
        seen = {row["label"] for row in sample}
        missing = list({row["label"]: row for row in rows if row["label"] not in seen}.values())
        rows = sample[len(missing) :] + missing
    with (target / "train.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    for name in ("dev.csv", "test.csv"):
        shutil.copyfile(folder / name, target / name)


def accuracy(model, rows: list[dict[str, str]]) -> float:
    columns = model.predict([row["text"] for row in rows]).argmax(axis=1)
    return 100 * np.mean(np.take(model.classes, columns) == [row["label"] for row in rows])


def negated_on_the_right_side(model) -> float:
    """A negated good word must be more negative than positive, and a bad one the reverse."""
    negative, positive = map(list(model.classes).index, ("negative", "positive"))
    answers = model.predict([frame.format(word) for word in GOOD + BAD for frame in FRAMES])
    wanted = np.repeat([word in BAD for word in GOOD + BAD], len(FRAMES))
    return 100 * np.mean((answers[:, positive] > answers[:, negative]) == wanted)


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_ours(folder: Path, split: str, options: list[str]) -> dict[str, float]:
    out, cpu, clock = folder / "model.keras", cpu_of_children(), time.perf_counter()
    command = [sys.executable, "-m", "keras_treenlp", "train", folder, "--out", out, *options]
    subprocess.run(command, check=True, capture_output=True)
    figures = {"seconds": time.perf_counter() - clock, "cpu_seconds": cpu_of_children() - cpu}
    model = tn.load_predictor(out)
    figures["accuracy"] = accuracy(model, read(folder / f"{split}.csv"))
    if {"negative", "positive"} <= set(model.classes):
        figures["negated"] = negated_on_the_right_side(model)
    return figures


def measure_peers(command: str, names: list[str], folder: Path) -> dict[str, float]:
    figures = {}
    for name in names:
        found = json.loads(subprocess.check_output([*shlex.split(command), name, folder]))
        figures |= {name: 100 * found["score"], f"{name}_cpu_seconds": found["cpu_seconds"]}
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--rows", type=int)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--split", default="test")
    parser.add_argument("--peer")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    cut = [*sys.argv, "--"].index("--")
    args, options = parser.parse_args(sys.argv[1:cut]), sys.argv[cut + 1 :]
    for folder in args.folders:
        runs = []
        for seed in range(args.seeds):
            with tempfile.TemporaryDirectory() as name:
                copy_rows(folder, Path(name), args.rows, seed)
                runs.append(measure_ours(Path(name), args.split, [*options, f"--seed={seed}"]))
                if args.peer and (args.rows or seed == 0):  # Only the sample makes a peer vary.
                    runs[-1] |= measure_peers(args.peer, args.peers, Path(name))
        means = {key: round(mean(run[key] for run in runs if key in run), 1) for key in runs[0]}
        each = [round(run["accuracy"], 1) for run in runs]
        print(json.dumps({"set": folder.name, **means, "by_seed": each}), flush=True)


if __name__ == "__main__":
    main()
