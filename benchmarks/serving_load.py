"""Loads `treenlp serve` on loopback with the preset, and checks every answer.

python benchmarks/serving_load.py --data ZIP

Each client sends one sentence at a time, over a connection of its own. Every text ends in a word
that no other has, so that a cache of words would show as growing memory.
"""

import argparse
import http.client
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil

import keras_treenlp as tn
from keras_treenlp.presets import SENTIMENT

SAMPLES = 10  # of the server's memory


class Load:
    def __init__(self, server: subprocess.Popen[str], texts: list[str], classes: int) -> None:
        assert server.stdout is not None
        self.address = urlsplit(server.stdout.readline().strip()).netloc
        self.process, self.texts = psutil.Process(server.pid), texts
        self.answers = np.full((len(texts), classes), np.nan)
        self.seconds = np.full(len(texts), np.nan)
        self.megabytes: dict[int, int] = {}

    def send(self, requests: range) -> None:
        with closing(http.client.HTTPConnection(self.address, timeout=30)) as connection:
            for at in requests:
                body, start = json.dumps({"instances": [self.texts[at]]}), time.perf_counter()
                connection.request("POST", f"/v1/models/{SENTIMENT}:predict", body.encode())
                reply = json.load(connection.getresponse())
                self.seconds[at] = time.perf_counter() - start
                if "predictions" in reply:
                    self.answers[at] = reply["predictions"][0]["probabilities"]
                if (at + 1) % (len(self.texts) // SAMPLES) == 0:
                    self.megabytes[at + 1] = round(self.process.memory_info().rss / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, help="the SST zip")
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--requests", type=int, default=20_000)
    args = parser.parse_args()
    sentences = [" ".join(tree.tokens()) for tree in tn.read_trees(args.data)]
    texts = [f"{sentences[at % len(sentences)]} word{at}" for at in range(args.requests)]
    expected = tn.load_predictor(SENTIMENT).predict(texts)

    command = [sys.executable, "-m", "keras_treenlp", "serve", SENTIMENT, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            load = Load(server, texts, expected.shape[1])
            shares = [range(first, len(texts), args.clients) for first in range(args.clients)]
            start = time.perf_counter()
            with ThreadPoolExecutor(args.clients) as clients:
                list(clients.map(load.send, shares))
            seconds = time.perf_counter() - start
        finally:
            server.terminate()

    gaps = np.abs(load.answers - expected).max(axis=1)
    lost, wrong = np.isnan(gaps).sum(), (gaps > 1e-4).sum()
    median, p99 = np.percentile(load.seconds * 1000, [50, 99])
    print(f"{len(texts):,} requests from {args.clients} clients: {lost} lost, {wrong} wrong")
    print(f"Largest difference in a probability: {np.nanmax(gaps):.1e}")
    print(
        f"{len(texts) / seconds:,.0f} a second; median {median:.1f} ms, 99th percentile {p99:.1f}"
    )
    print("MB by requests sent:", dict(sorted(load.megabytes.items())))
    sys.exit(1 if lost or wrong or server.returncode else 0)


if __name__ == "__main__":
    main()
