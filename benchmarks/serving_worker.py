"""Times one signature of an export, in a process without keras_treenlp, and prints JSON."""

import argparse
import gc
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import tensorflow as tf

WARM_UP = 3


def as_request(rows: list[Any]) -> dict[str, tf.Tensor]:
    """From texts, or from `[parents, tokens]` of trees."""
    if isinstance(rows[0], str):
        return {"text": tf.constant(rows)}
    lengths = [len(parents) for parents, _ in rows]
    width = max(lengths)
    parents = np.zeros((len(rows), width), np.int32)
    for padded, (row, _) in zip(parents, rows, strict=True):
        padded[: len(row)] = row
    return {
        "parents": tf.constant(parents),
        "tokens": tf.constant([tokens + [""] * (width - len(tokens)) for _, tokens in rows]),
        "length": tf.constant(lengths),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export")
    parser.add_argument("batches", type=Path, help="a JSON list of batches")
    args = parser.parse_args()
    loaded = tf.saved_model.load(args.export)
    signature = loaded.signatures["serving_default"]
    batches = json.loads(args.batches.read_bytes())

    def answer(rows: list[Any]) -> np.ndarray:
        reply = signature(**as_request(rows))
        return reply.get("phrase_probabilities", reply["probabilities"]).numpy()

    for batch in batches[:WARM_UP]:
        answer(batch)
    gc.collect()
    gc.freeze()
    positive, memory, ends = [], [], [time.perf_counter()]
    for number, batch in enumerate(batches, 1):
        if (scores := answer(batch)).ndim == 2:
            positive += (scores[:, 3:].sum(axis=1) > scores[:, :2].sum(axis=1)).tolist()
        if number % 2000 == 0:
            memory.append(round(psutil.Process().memory_info().rss / 2**20))
        ends.append(time.perf_counter())
    report = {
        "trees_per_second": sum(map(len, batches)) / (ends[-1] - ends[0]),
        "median_ms": 1000 * np.median(np.diff(ends)),
        "p99_ms": 1000 * np.percentile(np.diff(ends), 99),
        "size_mb": sum(path.stat().st_size for path in Path(args.export).rglob("*")) / 1e6,
        "positive": positive,
        "memory": memory,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
