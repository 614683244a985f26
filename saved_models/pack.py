"""Makes a trained model small enough to ship.

python saved_models/pack.py trained.keras saved_models/english_sentiment.keras
"""

import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

import keras_treenlp as tn


def pack(source: Path, target: Path) -> None:
    model = tn.load_model(source, compile=False)  # This leaves the optimizer's state behind.
    for weight in model.weights:
        if weight.dtype == "float32" and weight.name != "word_counts":
            # The bits that float16 lacks become zeros, which deflate away.
            weight.assign(weight.numpy().astype(np.float16).astype(np.float32))
    with tempfile.TemporaryDirectory() as folder:
        model.save(plain := Path(folder) / target.name)
        with (
            zipfile.ZipFile(plain) as stored,
            zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as deflated,
        ):
            for name in stored.namelist():
                deflated.writestr(name, stored.read(name))


if __name__ == "__main__":
    pack(*map(Path, sys.argv[1:]))
