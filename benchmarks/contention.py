"""Times `model.fit` on one core and on two, and again while another program holds one of the two.

python benchmarks/contention.py --data trainDevTestTrees_PTB.zip
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from speed import HERE, PEER_NAMES, TREES, measure, speed, spread


def on_cores(cores: list[int], command: list[object]) -> list[object]:
    return ["taskset", "--cpu-list", ",".join(map(str, cores)), *command]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the SST zip")
    parser.add_argument("--cells", nargs="+", choices=PEER_NAMES, default=["rnn", "tree_lstm"])
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    first, second, *_ = sorted(os.sched_getaffinity(0))
    print("| Cell | Two cores to one | The same, while one is taken |\n| --- | --- | --- |")
    for cell in args.cells:
        fit = [sys.executable, HERE / "fit_worker.py", "--data", args.data]
        fit += ["--cell", PEER_NAMES[cell], "--trees", str(2 * TREES[cell])]
        free, taken = [], []
        for _ in range(args.rounds):
            both = speed(measure(on_cores([first, second], fit)))
            free.append(both / speed(measure(on_cores([first], fit))))
            spin = on_cores([second], [sys.executable, "-c", "while True: pass"])
            with subprocess.Popen(spin) as other:
                try:
                    both = speed(measure(on_cores([first, second], fit)))
                    taken.append(both / speed(measure(on_cores([first], fit))))
                finally:
                    other.kill()
        print(f"| `{cell}` | {spread(free)} | {spread(taken)} |", flush=True)


if __name__ == "__main__":
    main()
