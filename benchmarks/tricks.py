"""What each trick in the default recipe of `rnn` is worth on dev data: leaves out one at a time.

python benchmarks/tricks.py sst
"""

import argparse
import statistics
import sys

import keras_treenlp as tn
from keras_treenlp.cli.runtime import start_tensorflow
from keras_treenlp.tasks import Source, get_task

VARIANTS = {
    "the default recipe": {},
    "no identity start": {"initializer": "glorot"},
    "words do not start near 0": {"word_init_scale": 0.5},
    "no dropout": {"dropout": 0},
    "no weight averaging": {"average_steps": 0},
    "no reset of Adagrad's sums": {"reset_adagrad": False},
    "tanh, also at the leaves": {"activation": "tanh", "activate_leaves": True},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="as for `treenlp train`")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    start_tensorflow()
    train, dev = get_task("classify").train_and_dev(Source(args.data))
    print("| Variant | Settings | Roots | All nodes |\n| --- | --- | --- | --- |")
    for name, settings in VARIANTS.items():
        scores = []
        for seed in range(args.seeds):
            model = tn.TreeClassifier.from_trees(train, "rnn", seed=seed, **settings)
            model.compile()
            history = model.fit(train, validation_data=dev, verbose=0).history
            epochs = zip(history["val_root_accuracy"], history["val_node_accuracy"], strict=True)
            scores.append(max(epochs))
            print(name, seed, scores[-1], file=sys.stderr)
        cells = [
            f"{100 * statistics.mean(column):.1f} ± {100 * statistics.stdev(column):.1f}"
            for column in zip(*scores, strict=True)
        ]
        changes = ", ".join(f"`{key}={value!r}`" for key, value in settings.items())
        print(f"| {name} | {changes} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
