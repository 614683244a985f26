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
    "critics": 50_000,
    "films": 18_000,
    "products": 18_000,
    "posts": 16_000,
    "emotions": 6000,
}
"""How many texts of each kind are written for each round."""
SHARE_WITH_SIGN = 0.04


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


def trees_of_round(
    texts: dict[str, list[str]], writer: Writer, words: list[str], number: int, rounds: int
) -> list[tn.Tree]:
    """New texts, the real ones again, and this round's part of the comments, reviews and words."""
    found = [text for kind, count in WRITTEN.items() for text in writer.write(kind, count)]
    found += [*texts["critics"], *texts["products"], *texts["posts"]]
    found += [*texts["emotions"][number::rounds], *texts["films"][number::rounds]]
    signs = [*WORDS_OF_SIGN, *(word for word in words if len(word) == 1 and word >= "\u2600")]
    for place in random.sample(range(len(found)), int(SHARE_WITH_SIGN * len(found))):
        beginning = found[place].split()[: random.choice([2, 4, 8, 1000])]
        sign = random.choice(random.choice([signs, list(WORDS_OF_SIGN)]))
        found.append(" ".join([*beginning, *[sign] * random.choice([1, 1, 1, 2, 3])]))
    trees = tn.parse(found)
    trees += [tn.Tree(token=word) for word in [*words[number::rounds], *[*WORDS_OF_SIGN] * 10]]
    return random.sample(trees, len(trees))
