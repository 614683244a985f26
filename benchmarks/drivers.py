"""The time and the peak memory of `treenlp drivers` on generated reviews with planted phrases.

python benchmarks/drivers.py
"""

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

SIZES = (10_000, 30_000, 100_000)
# The share of the rows that hold each. The negated one must not add to "bad".
PLANTED = {
    "terrible battery": 0.05,
    "rude staff": 0.03,
    "waste of money": 0.01,
    "bad": 0.005,
    "not bad": 0.05,
    "wonderful screen": 0.04,
    "excellent support": 0.002,
}
FRAMES = ("{}.", "{}!", "{}, to be honest.", "My verdict: {}.")
VERBS = ("ordered", "collected", "unpacked", "installed", "moved", "measured", "registered")
PLACES = ("office", "kitchen", "garage", "shop", "studio", "hall")


def write_reviews(path: Path, rows: int) -> Counter[str]:
    """Each row has a number of its own, so the vocabulary grows as that of real texts does."""
    generator, planted = random.Random(0), Counter[str]()
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "region"])
        for row in range(rows):
            verb, place = generator.choice(VERBS), generator.choice(PLACES)
            sentences = [f"We {verb} unit X{row} in the {place}."]
            for phrase, share in PLANTED.items():
                if generator.random() < share:
                    sentences.append(generator.choice(FRAMES).format(phrase).capitalize())
                    planted[phrase] += 1
            writer.writerow([" ".join(sentences), f"region {row % 5}"])
    return planted


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for rows in SIZES:
            planted = write_reviews(data := Path(folder, "reviews.csv"), rows)
            command = [sys.executable, "-m", "keras_treenlp", "drivers", "english_sentiment", data]
            command += ["--by", "region", "--json", "--html", Path(folder, "page.html")]
            start = time.perf_counter()
            with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
                classes = json.load(process.stdout)["classes"]
                usage = os.wait4(process.pid, 0)[2]
            print(
                f"{rows:,} rows: {time.perf_counter() - start:.0f} s, "
                f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB"
            )
            for each in classes:
                for driver in each["drivers"]:
                    phrase = driver["phrase"]
                    print(f"  {each['name']}: {phrase}, {driver['count']} of {planted[phrase]}")


if __name__ == "__main__":
    main()
