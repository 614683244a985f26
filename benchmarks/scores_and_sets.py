"""Trains `--task score` or `--task multilabel` with its defaults, and scores the test split.

python benchmarks/scores_and_sets.py TASK FOLDER... [--seeds 3] [--epochs N]

A folder holds train.csv, dev.csv and test.csv. A model of scores also reads generated phrases such
as "not very reliable", which must fall on the right side of the mean.
"""

import argparse
import json
import time
from pathlib import Path
from statistics import mean

import numpy as np
from own_texts import BAD, FRAMES, GOOD

import keras_treenlp as tn
from keras_treenlp.runtime.loading import as_predictor
from keras_treenlp.tasks import Source, get_task

FIGURES = {"score": ("pearson", "mae"), "multilabel": ("macro_f1", "micro_f1")}


def negated_on_the_right_side(model) -> float:
    predictor = as_predictor(model)
    scores = predictor.predict([frame.format(word) for word in GOOD + BAD for frame in FRAMES])
    wanted = np.repeat([word in BAD for word in GOOD + BAD], len(FRAMES))
    return float(np.mean((scores > predictor.mean) == wanted))


def measure(task: str, folder: Path, split: str, **options) -> dict[str, float]:
    cpu = time.process_time()
    model = tn.train(folder, task=task, verbose=False, **options)
    figures = {"cpu_seconds": time.process_time() - cpu, "epochs": len(model.outcome.history)}
    baselines = model.outcome.baselines
    figures |= {"dev": baselines.model, "dev_linear": baselines.linear_ngrams}
    report = tn.evaluate(model, get_task(task).read(Source(folder), split))
    figures |= {name: report[name] for name in FIGURES[task]}
    if task == "score":
        figures["negated"] = negated_on_the_right_side(model)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("task", choices=FIGURES)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--split", default="test")
    args = parser.parse_args()
    for folder in args.folders:
        runs = []
        for seed in range(args.seeds):
            runs.append(measure(args.task, folder, args.split, seed=seed, epochs=args.epochs))
            print(json.dumps({"set": folder.name, "seed": seed, **runs[-1]}), flush=True)
        means = {key: round(mean(run[key] for run in runs), 3) for key in runs[0]}
        print(json.dumps({"set": folder.name, **means}), flush=True)


if __name__ == "__main__":
    main()
