"""Resident memory after each trial of a search on toy data. Linux only.

    python benchmarks/search_memory.py --model rntn --trials 50

Exits with status 1 if memory grows by more than --limit MB a trial once it has warmed up.
"""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

import keras_treenlp as tn
from keras_treenlp.cli.runtime import start_tensorflow

WARM_UP = 10


def resident_megabytes() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", default="rntn")
    parser.add_argument("--trials", type=int, default=50)
    parser.add_argument("--limit", type=float, default=1.0)
    options = parser.parse_args()
    if options.trials < WARM_UP + 2:
        parser.error(f"--trials must be at least {WARM_UP + 2}.")
    start_tensorflow()
    sizes: list[float] = []

    def measure(line: str) -> None:
        if line.startswith("Trial"):
            sizes.append(resident_megabytes())
            print(f"{len(sizes):3}  {sizes[-1]:.0f} MB", flush=True)

    hypermodel = tn.tuning.TreeHyperModel(tn.toy_treebank(100), options.model, epochs=1)
    with tempfile.TemporaryDirectory() as folder:
        dev = tn.toy_treebank(50, seed=1)
        tn.tuning.run_search(hypermodel, dev, folder, options.trials, progress=measure)
    warm = sizes[WARM_UP - 1 :]
    growth = statistics.linear_regression(range(len(warm)), warm).slope
    print(f"From trial {WARM_UP}: {warm[0]:.0f} to {warm[-1]:.0f} MB, {growth:+.2f} MB a trial.")
    return int(growth > options.limit)


if __name__ == "__main__":
    sys.exit(main())
