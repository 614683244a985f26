"""The preset's teacher: DistilBERT as tuned on SST-2, under a new head for five classes."""

import hashlib
import unicodedata
from collections.abc import Sequence

import numpy as np
import torch
import transformers
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

ENCODER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MIDDLE_LAYER = 4  # The last one keeps little besides the two classes that it was tuned on.
TOKENS_PER_BATCH = 1024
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


class Teacher:
    """Its head is fitted on `phrases` and their `labels`."""

    def __init__(self, phrases: Sequence[str], labels: Sequence[str]) -> None:
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODER)
        network = transformers.AutoModel.from_pretrained(ENCODER).eval()
        self._network = torch.ao.quantization.quantize_dynamic(network, {torch.nn.Linear})
        self._head = make_pipeline(StandardScaler(), LogisticRegression(C=0.002, max_iter=300))
        self._head.fit(self._features(phrases), labels)
        self.classes = self._head.classes_.tolist()

    def digest(self) -> str:
        return hashlib.sha256(self._head[-1].coef_.tobytes()).hexdigest()

    def score(self, texts: Sequence[str]) -> np.ndarray:
        return self._head.predict_proba(self._features(texts))

    @torch.inference_mode()
    def _features(self, texts: Sequence[str]) -> np.ndarray:
        spelt = [" ".join(map(_spelled_out, text.split())) for text in texts]
        ids = self._tokenizer(spelt, truncation=True)["input_ids"]
        lengths = np.array([*map(len, ids)])
        features = np.zeros((len(ids), 2 * self._network.config.dim), np.float32)
        for length in np.unique(lengths):
            alike, size = np.flatnonzero(lengths == length), TOKENS_PER_BATCH // length
            for rows in np.split(alike, range(size, len(alike), size)):
                batch = torch.tensor([ids[row] for row in rows])
                layers = self._network(batch, output_hidden_states=True).hidden_states
                features[rows] = torch.cat([layers[-1][:, 0], layers[MIDDLE_LAYER].mean(1)], 1)
        return features


def _spelled_out(word: str) -> str:
    word = word.lower().replace("\\", "")
    if word in WORDS_OF_SIGN:
        return WORDS_OF_SIGN[word]
    if len(word) == 1 and unicodedata.category(word) == "So":
        return unicodedata.name(word, word).lower()
    return '"' if word in ("``", "''") else word
