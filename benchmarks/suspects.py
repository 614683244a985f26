"""Changes 5% of a table's labels at random, and counts those rows among as many top suspects.

python benchmarks/suspects.py banking/train.csv
"""

import argparse
import random
import time
from statistics import mean

import keras_treenlp as tn
from keras_treenlp.cli.runtime import start_tensorflow

CHANGED_SHARE = 0.05


def share_found(rows: list[tn.Text], seed: int) -> float:
    generator, labels = random.Random(seed), sorted({row.label for row in rows})
    changed = generator.sample(range(len(rows)), round(CHANGED_SHARE * len(rows)))
    noisy = [tn.Text(row.text, row.label) for row in rows]
    for at in changed:
        others = [label for label in labels if label != rows[at].label]
        noisy[at] = tn.Text(rows[at].text, generator.choice(others))
    listed = {each["place"] for each in tn.suspects(noisy, top=len(changed)).suspects}
    return mean(f"examples[{at}]" in listed for at in changed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    start_tensorflow()
    rows, shares = tn.read_texts(arguments.table), []
    for seed in range(arguments.seeds):
        start = time.perf_counter()
        shares.append(share_found(rows, seed))
        print(f"Seed {seed}: {shares[-1]:.1%} in {time.perf_counter() - start:.0f} s")
    print(f"Mean: {mean(shares):.1%}")


if __name__ == "__main__":
    main()
