"""Times a predictor on batches of texts, in a new process, and prints one line of JSON."""

import argparse
import json
import time
from pathlib import Path

import numpy as np

import keras_treenlp as tn
from keras_treenlp.presets import model_file

WARM_UP = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("batches", type=Path, help="a JSON list of batches of strings")
    args = parser.parse_args()
    predictor, batches = tn.load_predictor(args.model), json.loads(args.batches.read_bytes())
    # Not the timed texts, whose words the tokenizer would then have met before.
    for _ in range(WARM_UP):
        predictor.predict(["It is not bad, and it's short."] * len(batches[0]))
    positive, ends = [], [time.perf_counter()]
    for batch in batches:
        scores = predictor.predict(batch)
        positive += (scores[:, 3:].sum(axis=1) > scores[:, :2].sum(axis=1)).tolist()
        ends.append(time.perf_counter())
    report = {
        "trees_per_second": len(positive) / (ends[-1] - ends[0]),
        "median_ms": 1000 * np.median(np.diff(ends)),
        "p99_ms": 1000 * np.percentile(np.diff(ends), 99),
        "size_mb": model_file(args.model).stat().st_size / 1e6,
        "positive": positive,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
