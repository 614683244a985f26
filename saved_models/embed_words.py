"""Writes the word vectors of the English preset, in GloVe's text format.

python saved_models/embed_words.py sst vectors.txt

Needs `pip install torch transformers wordfreq`.
"""

import argparse
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import torch
import transformers
import wordfreq

from keras_treenlp.tasks import Source

COMMON_WORDS = 36_000
WIDTH = 300
SPREAD = 0.35  # About that of GloVe's numbers, which the default recipes were tuned on.
# Numbers on this grid are exact in float16, and deflate to less than a byte each.
STEP = 1 / 16
FACES = {":)": "happy", ":-)": "happy", ":d": "delighted", ":(": "sad", ":-(": "sad", "<3": "love"}


def choose_words(data: str) -> list[str]:
    """The training words, then common English. Dev and test add nothing."""
    tokens = (token for tree in Source(data).trees("train") for token in tree.tokens())
    counts = Counter(token.lower().replace("\\", "") for token in tokens)
    # The tokenizer splits words at an apostrophe.
    common = [word for word in wordfreq.top_n_list("en", COMMON_WORDS) if "'" not in word]
    words = dict.fromkeys([*(word for word, _ in counts.most_common()), *FACES, *common])
    return [word for word in words if len(word.split()) == 1]


def spelled_out(word: str) -> str:
    """The encoder knows no emoji, but it knows the words in their names."""
    if unicodedata.category(word[0]) == "So":
        return unicodedata.name(word[0], word).lower()
    return FACES.get(word, word)


def embed(words: list[str], name: str) -> np.ndarray:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    encoder = transformers.AutoModel.from_pretrained(name).eval()
    pieces = tokenizer([*map(spelled_out, words)])["input_ids"]
    matrix = np.zeros((len(words), encoder.config.hidden_size), np.float32)
    lengths = np.array([*map(len, pieces)])
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for rows in np.split(alike, range(512, len(alike), 512)):
            with torch.inference_mode():
                states = encoder(torch.tensor([pieces[row] for row in rows])).last_hidden_state
            matrix[rows] = states.mean(dim=1).numpy()
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


def reduce(matrix: np.ndarray) -> np.ndarray:
    centred = matrix - matrix.mean(axis=0)
    _, axes = np.linalg.eigh(centred.T @ centred)
    reduced = centred @ axes[:, : -WIDTH - 1 : -1]
    return np.round(reduced * SPREAD / reduced.std() / STEP) * STEP + 0.0  # no -0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="SST, as for `treenlp train`")
    parser.add_argument("out", type=Path)
    parser.add_argument("--encoder", default="intfloat/e5-small-v2")
    args = parser.parse_args()
    words = choose_words(args.data)
    rows = zip(words, reduce(embed(words, args.encoder)).tolist(), strict=True)
    lines = (f"{word} {' '.join(map(str, row))}\n" for word, row in rows)
    args.out.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
