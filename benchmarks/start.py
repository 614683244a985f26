"""Times the wait for the first batch on SST, beyond the import of TensorFlow and Keras.

python benchmarks/start.py trainDevTestTrees_PTB.zip

Each run is a new process, which goes on through one epoch so that its peak memory counts too.
"""

import argparse
import compileall
import importlib
import importlib.util
import json
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from unittest import mock

from speed import measure


def run_command(data: str, model: str, moments: list[float]) -> None:
    from keras_treenlp.cli.runtime import start_tensorflow

    start_tensorflow()
    importlib.import_module("keras")
    moments.append(time.perf_counter())
    from keras_treenlp.cli.main import main
    from keras_treenlp.cli.terminal import Terminal

    # A run asks this after each batch.
    clock = mock.patch.object(
        Terminal, "should_stop", lambda _: moments.append(time.perf_counter())
    )
    with tempfile.TemporaryDirectory() as folder, clock, suppress(SystemExit):
        main(["train", data, "--model", model, "--epochs", "1", "--out", f"{folder}/m.keras"])


def run_script(data: str, model: str, moments: list[float]) -> None:
    import keras

    moments.append(time.perf_counter())
    import keras_treenlp as tn

    trees = tn.read_trees(data)
    classifier = tn.TreeClassifier.from_trees(trees, model)
    classifier.compile()
    clock = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: moments.append(time.perf_counter())
    )
    classifier.fit(trees, epochs=1, verbose=0, callbacks=[clock])


WAYS = {"command": run_command, "script": run_script}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the SST zip")
    parser.add_argument("--model", default="tree_lstm")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--worker", choices=WAYS, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.worker:
        moments: list[float] = []
        WAYS[args.worker](args.data, args.model, moments)
        print(json.dumps({"seconds": moments[1] - moments[0]}))
        return
    # As pip does when it installs.
    compileall.compile_dir(Path(importlib.util.find_spec("keras_treenlp").origin).parent, quiet=1)
    print("| From | First batch, s | Peak MB |\n| --- | --- | --- |")
    for way in WAYS:
        command = [sys.executable, __file__, args.data, "--model", args.model, "--worker", way]
        runs = [measure(command) for _ in range(args.rounds)]
        seconds = statistics.median(run["seconds"] for run in runs)
        print(f"| {way} | {seconds:.1f} | {max(run['megabytes'] for run in runs):,.0f} |")


if __name__ == "__main__":
    main()
