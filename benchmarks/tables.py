"""Peak memory and processor time of `treenlp predict --out`, by kind of file and number of rows.

Usage: python benchmarks/tables.py TEXTS.csv [--rows 10000 100000] [--kinds csv parquet xlsx]

The texts are repeated, each time with another order number, so that no two rows are alike.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def write_table(texts: str, rows: int, path: Path) -> None:
    import pandas as pd

    frame = pd.read_csv(texts).sample(rows, replace=True, random_state=0, ignore_index=True)
    frame["text"] += " Order " + frame.index.astype(str) + "."
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(frame.index % 365, "D")
    save = {".csv": frame.to_csv, ".parquet": frame.to_parquet, ".xlsx": frame.to_excel}
    save[path.suffix](path, index=False)


def measure(*arguments: object) -> tuple[float, float]:
    """Gives the megabytes and the seconds of one command."""
    command = [sys.executable, "-m", "keras_treenlp", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed.")
    return usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts")
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--kinds", nargs="+", default=["csv", "parquet", "xlsx"])
    options = parser.parse_args()
    # A child's peak counts from its parent's size, so pandas stays in a process of its own.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:
        for kind in options.kinds:
            for rows in options.rows:
                given, out = Path(folder, f"in.{kind}"), Path(folder, f"out.{kind}")
                writer.submit(write_table, options.texts, rows, given).result()
                megabytes, seconds = measure("predict", "english_sentiment", given, "--out", out)
                print(f"{kind}, {rows:,} rows: {megabytes:.0f} MB, {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
