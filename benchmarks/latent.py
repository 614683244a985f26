"""Compares latent trees with balanced and parsed ones, under the same cell and start.

python benchmarks/latent.py DATA [--seeds 3] [--split test] [--vectors FILE] [KEY=VALUE ...]

DATA has the splits train, dev and test. The parsed trees of a treebank are its own, with only the
labels of their roots, and those of a table come from the English parser. Bracket F1 is measured
against the parsed trees. Each KEY=VALUE is a setting, in TOML. Times are CPU times.
"""

import argparse
import json
import tempfile
import time
import tomllib
import warnings
from statistics import mean, median

import keras

import keras_treenlp as tn
from keras_treenlp.tasks import Source
from keras_treenlp.tasks.parse.report import bracket_scores
from keras_treenlp.text.batches import parse_anew
from keras_treenlp.text.stored_parsers import find_parser
from keras_treenlp.trees.transforms import with_root_label_only

KINDS = ("balanced", "parsed", "latent")


class EpochClock(keras.callbacks.Callback):
    """Times the training steps of each epoch."""

    def __init__(self) -> None:
        super().__init__()
        self.seconds: list[float] = []

    def on_epoch_begin(self, epoch, logs=None) -> None:
        self._start = time.process_time()

    def on_test_begin(self, logs=None) -> None:
        self.seconds.append(time.process_time() - self._start)


def texts_per_second(predictor, trees: list[tn.Tree]) -> float:
    texts = [" ".join(tree.tokens()) for tree in trees]
    predictor.predict(texts)
    start = time.process_time()
    predictor.predict(texts)
    return len(texts) / (time.process_time() - start)


def measure(kind: str, parsed: dict[str, list[tn.Tree]], split: str, **options) -> dict[str, float]:
    """Given trees pass through any parser but "latent", and "balanced" has the same start."""
    trees, clock = parsed, EpochClock()
    if kind == "balanced":
        trees = {name: [*parse_anew(each, find_parser(kind))] for name, each in parsed.items()}
    parser = "latent" if kind == "latent" else "balanced"
    options |= {"parser": parser, "callbacks": [clock], "baselines": False, "verbose": False}
    model = tn.train(trees["train"], dev=trees["dev"], **options)
    scored = model.as_examples(trees[split], None)
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := f"{folder}/model.keras")
        predictor = tn.load_predictor(path)
    return {
        "accuracy": 100 * tn.evaluate(model, scored).root_accuracy,
        "bracket_f1": 100 * bracket_scores(parsed[split], scored)["bracket_f1"],
        "best_epoch": model.outcome.best_epoch,
        "trained_per_second": len(trees["train"]) / median(clock.seconds),
        "predicted_per_second": texts_per_second(
            predictor.with_parser("english") if kind == "parsed" else predictor, scored
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data")
    parser.add_argument("settings", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--split", default="test")
    parser.add_argument("--vectors")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    args = parser.parse_intermixed_args()
    warnings.filterwarnings("ignore", "The parser knows few")
    settings = tomllib.loads("\n".join(args.settings))
    parsed = {
        split: [*map(with_root_label_only, Source(args.data).trees(split))]
        for split in {"train", "dev", args.split}
    }
    for kind in args.kinds:
        runs = [
            measure(kind, parsed, args.split, vectors=args.vectors, seed=seed, **settings)
            for seed in range(args.seeds)
        ]
        means = {key: round(mean(run[key] for run in runs), 1) for key in runs[0]}
        each = [round(run["accuracy"], 1) for run in runs]
        print(json.dumps({"trees": kind, **means, "by_seed": each}), flush=True)


if __name__ == "__main__":
    main()
