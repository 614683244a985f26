"""The opinion toward an aspect, against the label of the whole sentence.

    python benchmarks/aspects.py aspects/test.csv

The table has the columns text, aspect and label. Only rows that are positive or negative count.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np

import keras_treenlp as tn

SIDES = {"negative": 0, "positive": 1}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--model", default="english_sentiment")
    arguments = parser.parse_args()
    with arguments.table.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["label"] in SIDES]
    labels = defaultdict(set)
    for row in rows:
        labels[row["text"]].add(row["label"])
    explanations = tn.load_predictor(arguments.model).explain(list(labels))
    explained = dict(zip(labels, explanations, strict=True))
    disagree = np.array([len(labels[row["text"]]) > 1 for row in rows])
    readings = {
        "Whole sentence": [explained[row["text"]].phrases[0] for row in rows],
        "Phrase around it": [explained[row["text"]].toward(row["aspect"]) for row in rows],
    }
    print(f"{len(rows):,} rows, {disagree.sum():,} of them in sentences whose aspects disagree")
    for name, phrases in readings.items():
        sides = np.array([-1 if phrase is None else phrase.side for phrase in phrases])
        right = sides == [SIDES[row["label"]] for row in rows]
        print(
            f"{name:17} {right.mean():.1%} of all, {right[disagree].mean():.1%} where they "
            f"disagree, {(sides < 0).sum()} not found"
        )


if __name__ == "__main__":
    main()
