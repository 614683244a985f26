"""Times `model.fit` and the peers in turn, and prints median ratios and peak memory.

python benchmarks/speed.py --data trainDevTestTrees_PTB.zip
"""

import argparse
import json
import math
import os
import shlex
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
LIBRARY_PEERS = ["torch_levels", "dynet_autobatch", "dgl_propagate"]
HAND_TUNED = "torch_manual"
PEER_NAMES = {"tree_lstm": "treelstm", "rntn": "rntn", "rnn": "rnn"}
# Enough for a second or more on the clock.
TREES = {"tree_lstm": 4096, "rntn": 8192, "rnn": 65536}
TREES |= {"child_sum_lstm": 2048, "mv_rnn": 4096, "su_rnn": 8192, "tree_gru": 2048}
Run = dict[str, Any]


def measure(command: list[Any]) -> Run:
    """Runs a worker, and adds its peak memory to its report."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(map(str, command))}")
    return json.loads(output.splitlines()[-1]) | {"megabytes": usage.ru_maxrss / 1024}


def check_same_work(runs: dict[str, Run], batch_size: int) -> None:
    # With large batches, training amplifies rounding errors.
    for key in ["first_loss", "loss_after_10"] if batch_size <= 25 else ["first_loss"]:
        losses = {name: run[key] for name, run in runs.items()}
        if not math.isclose(min(losses.values()), max(losses.values()), rel_tol=1e-3):
            sys.exit(f"The runs did different work. {key}: {losses}")


def time_in_turn(cell: str, batch_size: int, args: argparse.Namespace) -> list[dict[str, Run]]:
    """One dict of runs per round. A library peer far behind in the first round drops out."""
    options = ["--cell", PEER_NAMES.get(cell, cell), "--batch-size", str(batch_size)]
    options += ["--trees", str(TREES[cell])] + (["--data", args.data] if args.data else [])
    commands: dict[str, list[Any]] = {"ours": [sys.executable, HERE / "fit_worker.py"]}
    if cell in PEER_NAMES:
        commands |= {peer: [HERE / "peers/run", peer] for peer in [HAND_TUNED, *args.peers]}
        if args.ceiling:
            commands["ceiling"] = shlex.split(args.ceiling)
    else:
        commands["tensorflow"] = [*commands["ours"], "--engine", "tensorflow"]
    rounds = []
    for _ in range(args.rounds):
        runs = {name: measure([*command, *options]) for name, command in commands.items()}
        print(cell, batch_size, {name: speed(run) for name, run in runs.items()}, file=sys.stderr)
        rounds.append(runs)
        if cell in PEER_NAMES:
            check_same_work(runs, batch_size)
            for peer in args.peers:
                if peer in runs and speed(runs[peer]) < 0.6 * best_library(runs):
                    del commands[peer]
    return rounds


def speed(run: Run) -> float:
    return run["trees_per_second"]


def best_library(runs: dict[str, Run]) -> float:
    return max(speed(runs[peer]) for peer in LIBRARY_PEERS if peer in runs)


def spread(ratios: list[float]) -> str:
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def race(commands: dict[str, list[Any]], size: int, rounds: int) -> dict[str, Run]:
    """Prints a row for each contender, and gives the last round."""
    runs = [{name: measure(command) for name, command in commands.items()} for _ in range(rounds)]
    for name in commands:
        rate, median, p99 = (
            statistics.median(each[name][key] for each in runs)
            for key in ("trees_per_second", "median_ms", "p99_ms")
        )
        ratio = "" if name == "ours" else spread([speed(r["ours"]) / speed(r[name]) for r in runs])
        print(f"| {size} | {name} | {rate:,.0f} | {median:.2f} | {p99:.2f} | {ratio} |", flush=True)
    return runs[-1]


def table_row(rounds: list[dict[str, Run]]) -> list[str]:
    ours = [runs["ours"] for runs in rounds]
    ratios = [""]
    if HAND_TUNED in rounds[0]:
        ratios = [spread([speed(runs["ours"]) / best_library(runs) for runs in rounds])]
    for other in (HAND_TUNED, "ceiling", "tensorflow"):
        found = [speed(runs["ours"]) / speed(runs[other]) for runs in rounds if other in runs]
        ratios.append(spread(found) if found else "")
    share = statistics.median(run.get("matmul_share", 0) for run in ours)
    return [
        f"{statistics.median(map(speed, ours)):,.0f}",
        *ratios,
        f"{share:.0%}" if share else "",
        f"{statistics.median(run['first_batch_seconds'] for run in ours):.1f}",
        f"{max(run['megabytes'] for run in ours):,.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the SST zip")
    parser.add_argument("--cells", nargs="+", choices=TREES, default=list(TREES))
    parser.add_argument("--batch-sizes", nargs="+", type=int, default=[25, 256])
    parser.add_argument("--peers", nargs="+", choices=LIBRARY_PEERS, default=LIBRARY_PEERS)
    parser.add_argument("--ceiling", help="the command of one more peer, such as a step in C++")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    print(
        "| Cell | Batch | Trees/s | To best library | To hand-tuned | To ceiling | To TensorFlow "
        "| Of matmul speed | First batch, s | Peak MB |"
    )
    print("| --- " * 10 + "|")
    for cell in args.cells:
        for batch_size in args.batch_sizes:
            row = [f"`{cell}`", str(batch_size), *table_row(time_in_turn(cell, batch_size, args))]
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
