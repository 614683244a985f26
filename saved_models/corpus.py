"""The texts on which the teacher is asked. All come from training splits, without their labels."""

import random
import re
from pathlib import Path

from nltk.tokenize.treebank import TreebankWordDetokenizer
from teacher import WORDS_OF_SIGN
from writer import Writer

import keras_treenlp as tn
from keras_treenlp.tasks import Source

WRITTEN = {
    "critics": 230_000,
    "films": 70_000,
    "products": 90_000,
    "posts": 80_000,
    "emotions": 25_000,
}
"""How many texts of each kind are written."""
SHARE_WITH_SIGN, SHARE_NEGATED = 0.03, 0.06
NEGATORS = ["not", "not", "never", "no", "hardly", "not so", "not too", "not that"]
NEGATED_WORDS = 15_000


def training_texts(sst: str, folder: Path) -> dict[str, list[str]]:
    join = TreebankWordDetokenizer().detokenize
    texts = {"critics": [join(tree.tokens()).replace("\\", "") for tree in Source(sst).trees()]}
    for kind in ("films", "products", "posts", "emotions"):
        rows = Source(folder / kind / "train.csv").examples(labels="ignored")
        texts[kind] = [" ".join(row.text.replace("<br />", " ").split()) for row in rows]
    return texts


def make_writer(texts: dict[str, list[str]], **options: str) -> Writer:
    """It sees the long reviews in pieces of a sentence or two, and only some of the comments."""
    pieces = []
    for review in texts["films"]:
        sentences = re.split(r"(?<=[.!?]) (?=[A-Z])", review)
        while sentences:
            size = random.choice([1, 1, 2])
            pieces.append(" ".join(sentences[:size]))
            del sentences[:size]
    return Writer(texts | {"films": pieces, "emotions": texts["emotions"][:10_000]}, **options)


def questions(texts: dict[str, list[str]], writer: Writer, words: list[str]) -> list[str]:
    """New texts, the real ones, and variants of both with a negation or an emoji."""
    found = [text for kind, count in WRITTEN.items() for text in writer.write(kind, count)]
    found += [text for of_kind in texts.values() for text in of_kind]
    signs = [*WORDS_OF_SIGN, *(word for word in words if len(word) == 1 and word >= "\u2600")]
    variants = [*map(_negated, random.sample(found, int(SHARE_NEGATED * len(found))))]
    for text in random.sample(found, int(SHARE_WITH_SIGN * len(found))):
        beginning = text.split()[: random.choice([2, 4, 8, 1000])]
        sign = random.choice(random.choice([signs, list(WORDS_OF_SIGN)]))
        variants.append(" ".join([*beginning, *[sign] * random.choice([1, 1, 1, 2, 3])]))
    variants += [f"{random.choice(NEGATORS)} {word}" for word in words[:NEGATED_WORDS]]
    return list(dict.fromkeys([*found, *variants]))


def _negated(text: str) -> str:
    verb = r"\b(is|are|was|were|do|does|did|would|could|has|have) (?!not|never)"
    return re.sub(verb, random.choice([r"\1 not ", r"\1n't ", r"\1 never "]), text, count=1)


def single_words(words: list[str]) -> list[tn.Tree]:
    return [tn.Tree(token=word) for word in [*words, *[*WORDS_OF_SIGN] * 50]]
