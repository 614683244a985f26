"""The preset's teacher: a few copies of RoBERTa, each tuned on the training labels of two sets."""

import csv
import functools
import hashlib
import random
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from keras_treenlp.tasks import Source
from keras_treenlp.text.flat_tokenizer import split_texts

ENCODER = "FacebookAI/roberta-base"
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
EPOCHS, BATCH_SIZE, LEARNING_RATE = 2, 128, 4e-5
SENTENCE_REPEATS = 3  # Most of SST's phrases are short, and the sentences matter most.
MOST_TOKENS, TOKENS_PER_BATCH = 400, 2**16
CUTS = [-2, -0.5, 0.5, 2]  # between the classes, on ratings from -4 to 4
EMOTIONS = {
    "01": "anger annoyance disappointment disapproval disgust embarrassment fear grief sadness",
    "2": "neutral",
    "34": "admiration amusement approval excitement gratitude joy love optimism pride relief",
}
"""The classes that a comment may have, by its emotions. The teacher may choose among them."""
MEANINGS = {
    "good": "👍 👌 ✅ 🙂 ☺ ;) ;-)",
    "great": "👏 🙌 🎉 💯 🔥 💪 😎 🤩 🥳",
    "happy": ":) :-) =) :d :-d 😀 😃 😄 😁 😊",
    "funny": "😂 🤣 😆",
    "love it": "<3 ❤ ♥ 💕 💖 💗 💙 💚 💛 💜 😍 🥰 😘",
    "bad": "👎 ❌ 😕 🙁",
    "sad": ":( :-( :'( ☹ 😢 😭 😞 😔 💔",
    "annoying": "😒 🙄 😤 😩 😫 🤦",
    "awful": "😠 😡 🤬 🤮 🤢 💩 🖕",
}
"""The labelled sets have few faces and emoji, so the teacher reads words in their place."""
WORDS_OF_SIGN = {sign: words for words, signs in MEANINGS.items() for sign in signs.split()}

Example = tuple[str, str]  # a phrase, and the classes that count as right


def labelled_phrases(sst: str, emotions: Path) -> list[Example]:
    trees = list(Source(sst).trees("train"))
    phrases = {" ".join(node.tokens()): str(node.label) for tree in trees for node in tree.nodes()}
    # SST calls "(" negative and ")" positive.
    phrases = {text: label for text, label in phrases.items() if text.count("(") == text.count(")")}
    brackets = [("(", "2"), (")", "2")] * 10
    sentences = [(" ".join(tree.tokens()), str(tree.label)) for tree in trees]
    return [*phrases.items(), *brackets, *sentences * SENTENCE_REPEATS, *_comments(emotions)]


def labelled_without_sst(folder: Path) -> list[Example]:
    """For a start on which SST's phrases are a fair test."""
    rated = []
    for row in [*_rows(folder / "products" / "train.csv"), *_rows(folder / "posts" / "train.csv")]:
        (words,) = split_texts([row["text"]], True)
        rated.append((" ".join(words.tokens), str(np.digitize(float(row["rating"]), CUTS))))
    return [*rated * SENTENCE_REPEATS, *_comments(folder / "emotions" / "train.csv")]


def _rows(file: Path) -> list[dict[str, str]]:
    with file.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines))


def _comments(file: Path) -> Iterator[Example]:
    rows = _rows(file)
    for row, words in zip(rows, split_texts([row["text"] for row in rows], True), strict=True):
        for classes, emotions in EMOTIONS.items():
            if set(row["labels"].split(";")) <= set(emotions.split()):
                yield " ".join(words.tokens), classes


class Teacher:
    """Averages its networks. As the preset does, it reads tokens, and ignores their case."""

    def __init__(self, encoder: str = ENCODER) -> None:
        self.classes, self.networks, self._encoder = list("01234"), [], encoder
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
        self._pieces = functools.cache(self._split_word)

    def add_network(self, examples: Sequence[Example], seed: int) -> None:
        transformers.set_seed(seed)
        kind = transformers.AutoModelForSequenceClassification
        network = kind.from_pretrained(self._encoder, num_labels=len(self.classes)).to(DEVICE)
        ids = [self._ids(phrase) for phrase, _ in examples]
        allowed = [[name in right for name in self.classes] for _, right in examples]
        is_wrong = ~torch.tensor(allowed, device=DEVICE)
        batches = []
        for _ in range(EPOCHS):
            rows = random.sample(range(len(ids)), len(ids))
            batches += [rows[at : at + BATCH_SIZE] for at in range(0, len(rows), BATCH_SIZE)]
        optimizer = torch.optim.AdamW(network.parameters(), LEARNING_RATE, fused=True)
        steps = len(batches)
        schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 15, steps)
        network.train()
        for rows in batches:
            logs = self._run(network, [ids[row] for row in rows]).log_softmax(dim=1)
            loss = -logs.masked_fill(is_wrong[rows], -torch.inf).logsumexp(dim=1).mean()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        self.networks.append(network.eval())

    def digest(self) -> str:
        heads = (each.classifier.out_proj.weight.detach().cpu().numpy() for each in self.networks)
        return hashlib.sha256(b"".join(head.tobytes() for head in heads)).hexdigest()

    @torch.inference_mode()
    def score(self, texts: Sequence[str]) -> np.ndarray:
        ids = [self._ids(text) for text in texts]
        lengths = np.array([*map(len, ids)])
        scores = np.zeros((len(ids), len(self.classes)), np.float32)
        for length in np.unique(lengths):
            alike, size = np.flatnonzero(lengths == length), TOKENS_PER_BATCH // length
            for rows in np.split(alike, range(size, len(alike), size)):
                batch = [ids[row] for row in rows]
                votes = [self._run(network, batch).softmax(dim=1) for network in self.networks]
                scores[rows] = torch.stack(votes).mean(dim=0).cpu().numpy()
        return scores

    def _run(self, network: Any, ids: list[list[int]]) -> torch.Tensor:
        padding, longest = self._tokenizer.pad_token_id, max(map(len, ids))
        padded = np.array([each + [padding] * (longest - len(each)) for each in ids])
        batch = torch.from_numpy(padded).to(DEVICE)
        with torch.autocast(DEVICE, torch.bfloat16):
            return network(input_ids=batch, attention_mask=batch != padding).logits.float()

    def _ids(self, text: str) -> list[int]:
        pieces = [piece for word in text.split() for piece in self._pieces(word)]
        return [0, *pieces[:MOST_TOKENS], 2]  # RoBERTa's marks of the start and the end

    def _split_word(self, word: str) -> list[int]:
        word = word.lower().replace("\\", "")
        if word in WORDS_OF_SIGN:
            word = f", {WORDS_OF_SIGN[word]} ,"
        elif len(word) == 1 and unicodedata.category(word) == "So":
            word = f", {unicodedata.name(word, word).lower()} ,"
        word = '"' if word in ("``", "''") else word
        return self._tokenizer(f" {word}", add_special_tokens=False)["input_ids"]
