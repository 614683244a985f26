"""Language models against a Kneser-Ney 5-gram: perplexity, and word errors after reranking.

treenlp pretrain DATA --objective language_model --seed 0 --out lm-0.keras
python benchmarks/language_model.py DATA lm-0.keras ...

DATA is a folder with train, dev and test. The 5-gram needs Debian's package irstlm.
"""

import argparse
import heapq
import math
import random
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import keras_treenlp as tn
from keras_treenlp.cli.runtime import start_tensorflow
from keras_treenlp.data.nbest import Ranking
from keras_treenlp.text.flat_tokenizer import split_texts
from keras_treenlp.trees.texts import LocatedTree
from keras_treenlp.word_forms import normal_form

LISTS, BEST, RIVALS, HANDICAP = 500, 10, 3, 2.5
WEIGHTS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0, 1.5)
BONUSES = (0, 0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8)
Texts = list[list[str]]


class NBest(NamedTuple):
    """For each list, BEST hypotheses with the recognizer's scores and their word errors."""

    hypotheses: Texts
    scores: np.ndarray
    errors: np.ndarray
    words: int

    def reranked(self, log_probabilities: np.ndarray, ranking: Ranking) -> float:
        texts = list(map(" ".join, self.hypotheses))
        return self.error_rate(ranking.totals(texts, log_probabilities, self.scores))

    def error_rate(self, totals: np.ndarray) -> float:
        chosen = totals.reshape(-1, BEST).argmax(axis=1, keepdims=True)
        return 100 * np.take_along_axis(self.errors.reshape(-1, BEST), chosen, 1).sum() / self.words


class KneserNey:
    """IRSTLM's interpolated modified Kneser-Ney 5-gram, without pruning.

    It sees each word as its number in the vocabulary. The unknown word is the ordinary word 0, so
    IRSTLM meets no word that it would give its own penalty.

    One more line of training text holds words that are never scored. IRSTLM needs more words that
    occur once than twice to estimate its discounts, and this vocabulary has none. And unless it has
    seen its own "<unk>", it keeps a large share of the probability for that.
    """

    def __init__(self, train: Texts, vocabulary: list[str], folder: Path) -> None:
        self.ids = {word: number for number, word in enumerate(vocabulary, 1)}
        self.text, self.model = folder / "text", folder / "model"
        filler = " ".join(["<unk>", *(f"f{n}" for n in range(len(vocabulary) // 3))])
        options = ("-n=5", "-lm=ikn", "-ps=no", f"-tr={self.text}", f"-obin={self.model}")
        self.run([*map(self.as_line, train), filler], "tlm", *options)

    def as_line(self, words: list[str]) -> str:
        return " ".join(f"w{self.ids.get(word, 0)}" for word in words)

    def run(self, lines: list[str], *command: str) -> str:
        self.text.write_text("".join(f"<s> {line} </s>\n" for line in lines))
        done = subprocess.run(["irstlm", *command], check=True, capture_output=True, text=True)
        return done.stdout

    def word_scores(self, texts: Texts) -> list[np.ndarray]:
        lines = list(map(self.as_line, texts))
        output = self.run(lines, "compile-lm", str(self.model), f"--eval={self.text}", "--debug=2")
        scores = np.array(re.findall(r"\[\d-gram\] (\S+)", output), float) * math.log(10)
        ends = np.cumsum([len(words) + 1 for words in texts])
        assert len(scores) == ends[-1] and " Noov=0 " in output
        return np.split(scores, ends[:-1])


def lstm_word_scores(model: Any, texts: Texts) -> list[np.ndarray]:
    trees = (tn.Tree(children=[tn.Tree(token=word) for word in words]) for words in texts)
    return [scores for _, scores in model.score_words(LocatedTree(tree, "", 0) for tree in trees)]


def read_words(folder: str, split: str) -> Texts:
    found = split_texts((each.text for each in tn.read_texts(folder, split=split)), True)
    return [[normal_form(token, True) for token in each.tokens] for each in found]


def word_errors(said: list[str], heard: list[str]) -> int:
    """The edit distance."""
    costs = list(range(len(heard) + 1))
    for row, word in enumerate(said, 1):
        before, costs = costs, [row]
        for column, other in enumerate(heard):
            costs.append(
                min(before[column] + (word != other), before[column + 1] + 1, costs[-1] + 1)
            )
    return costs[-1]


def look_alikes(vocabulary: list[str]) -> Callable[[str], list[str]]:
    """Finds the most frequent words that equal a word once each has lost at most one letter."""

    def keys(word: str) -> set[str]:
        return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}

    ranks = defaultdict(set)
    for rank, word in enumerate(vocabulary):
        for key in keys(word) if word.isalpha() else ():
            ranks[key].add(rank)

    def find(word: str) -> list[str]:
        near = (
            vocabulary[rank] for rank in sorted(set().union(*map(ranks.__getitem__, keys(word))))
        )
        return [other for other in near if other != word][:RIVALS]

    return find


def simulate_recognizer(texts: Texts, vocabulary: list[str]) -> NBest:
    """A word competes with its look-alikes, with silence, and with itself plus a common word."""
    generator, rivals_of = random.Random(0), look_alikes(vocabulary)
    common = [word for word in vocabulary if word.isalpha()][:20]
    hypotheses, scores, errors, words = [], [], [], 0
    for said in [text for text in texts if sum(map(str.isalpha, text)) >= 5][:LISTS]:
        beam: list[tuple[float, list[str]]] = [(0.0, [])]
        for word in said:
            choices = [(generator.gauss(0, 1), [word])]
            if word.isalpha():
                words += 1
                rivals = [
                    [],
                    [word, generator.choice(common)],
                    *([other] for other in rivals_of(word)),
                ]
                choices += [(generator.gauss(-HANDICAP, 1), rival) for rival in rivals]
            paths = ((a + b, start + more) for a, start in beam for b, more in choices)
            beam = heapq.nlargest(BEST, paths)
        for score, heard in beam:
            hypotheses.append(heard)
            scores.append(score)
            errors.append(word_errors(said, heard))
    return NBest(hypotheses, np.array(scores), np.array(errors), words)


def perplexity(scores: list[np.ndarray]) -> float:
    return math.exp(-np.concatenate(scores).mean())


def mixed(first: list[np.ndarray], second: list[np.ndarray], share: float) -> list[np.ndarray]:
    pairs = zip(first, second, strict=True)
    return [np.logaddexp(a + math.log(share), b + math.log(1 - share)) for a, b in pairs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("models", nargs="+", help="One for each seed.")
    arguments = parser.parse_args()
    start_tensorflow()
    train, dev, test = (read_words(arguments.data, split) for split in ("train", "dev", "test"))
    models = [tn.load_model(path, compile=False) for path in arguments.models]
    vocabulary, unknown = models[0].embedding.vocabulary, models[0].unknown_words
    assert all(model.embedding.vocabulary == vocabulary for model in models)
    dev_lists, test_lists = (simulate_recognizer(texts, vocabulary) for texts in (dev, test))
    parts = [dev, test, dev_lists.hypotheses, test_lists.hypotheses]
    spelling = [np.array([unknown.score(words) for words in texts]) for texts in parts[2:]]

    def report(name: str, found: list[list[np.ndarray]]) -> None:
        on_dev, on_test = (
            np.array([*map(np.sum, each)]) + spelt
            for each, spelt in zip(found[2:], spelling, strict=True)
        )
        print(f"{name}: perplexity {perplexity(found[0]):.2f} on dev")
        print(f"  and {perplexity(found[1]):.2f} on test")
        for bonuses in ([0], BONUSES):
            rankings = [Ranking(weight, bonus) for weight in WEIGHTS for bonus in bonuses]
            best = min(rankings, key=partial(dev_lists.reranked, on_dev))
            print(f"  word errors {test_lists.reranked(on_test, best):.2f}% with {best}")

    print(f"{len(vocabulary):,} words; {sum(len(each) + 1 for each in test):,} test tokens")
    print(f"Word errors before reranking: {test_lists.error_rate(test_lists.scores):.2f}%")
    print(f"With the best of each list: {test_lists.error_rate(-test_lists.errors):.2f}%")
    with tempfile.TemporaryDirectory() as folder:
        of_ngram = list(map(KneserNey(train, vocabulary, Path(folder)).word_scores, parts))
    report("Kneser-Ney 5-gram", of_ngram)
    for path, model in zip(arguments.models, models, strict=True):
        report(path, of_lstm := list(map(partial(lstm_word_scores, model), parts)))
        on_dev = {n / 20: perplexity(mixed(of_lstm[0], of_ngram[0], n / 20)) for n in range(1, 20)}
        share = min(on_dev, key=on_dev.__getitem__)
        both = [mixed(*pair, share) for pair in zip(of_lstm, of_ngram, strict=True)]
        report(f"{share} of it and the 5-gram", both)


if __name__ == "__main__":
    main()
