"""What `layers.ngrams.NgramScores` gives, without TensorFlow."""

from collections.abc import Sequence
from itertools import count, pairwise

import numpy as np

from keras_treenlp.ngram_forms import DAMPING, letter_runs, telling_runs, word_name
from keras_treenlp.stored.record import Record
from keras_treenlp.text.lexicon import Memo
from keras_treenlp.word_forms import normal_form


class FlatNgrams:
    """Reads what `NgramScores.describe` gives. The trees of both methods are laid end to end."""

    def __init__(self, record: Record) -> None:
        vocabulary = record.strings("vocabulary")
        self._scores = record.array("scores", (len(vocabulary) + 1, None))
        self._rows = dict(zip(vocabulary, count(1)))
        self._lowercase = record.flag("lowercase")
        self._words = Memo(self._of_word)
        self.classes = self._scores.shape[1]

    def _of_word(self, token: str) -> tuple[str, np.ndarray]:
        word = normal_form(token, self._lowercase)
        rows = [self._rows.get(name, 0) for name in (word_name(word), *letter_runs(word))]
        return word_name(word), self._scores[rows].sum(axis=0)

    def knows(self, token: str) -> bool:
        return any(run in self._rows for run in telling_runs(normal_form(token, self._lowercase)))

    def of_spans(self, tokens: Sequence[str], starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Gives (phrases, classes) for the phrases `tokens[start:stop]`."""
        sums, with_previous = self._running_sums(tokens)
        return _scaled(sums, with_previous[starts], starts, stops)

    def of_nodes(
        self, tokens: Sequence[str], splits: np.ndarray, parents: np.ndarray, positions: np.ndarray
    ) -> np.ndarray:
        """Gives (nodes, classes) for nodes in pre-order, with "" where one has no word."""
        trees = np.arange(len(splits) - 1).repeat(np.diff(splits))
        has_word = np.fromiter(map(bool, tokens), bool, len(tokens))
        (nodes,) = has_word.nonzero()
        order = np.lexsort((positions[nodes], trees[nodes]))
        places = np.append(order.argsort(), len(nodes))
        sums, with_previous = self._running_sums([tokens[node] for node in nodes[order]], places)
        words_before = np.append(0, has_word.cumsum())
        starts = words_before[:-1]
        stops = words_before[_last_descendants(parents, splits[trees]) + 1]
        firsts = np.minimum.reduceat(places, np.stack([starts, stops], 1).ravel())[::2]
        return _scaled(sums, with_previous[firsts], starts, stops)

    def _running_sums(
        self, tokens: Sequence[str], places: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The scores before each token, taken by `places`; and those of the pair that each ends."""
        found = [self._words[token] for token in tokens]
        pairs = [self._rows.get(left[0] + right[0], 0) for left, right in pairwise(found)]
        with_previous = self._scores[[0, *pairs, 0]]
        sums = np.zeros((len(found) + 1, self.classes))
        if found:
            own = np.array([scores for _, scores in found]) + with_previous[:-1]
            np.cumsum(own if places is None else own[places[:-1]], 0, float, sums[1:])
        return sums, with_previous


def _scaled(
    sums: np.ndarray, outside: np.ndarray, starts: np.ndarray, stops: np.ndarray
) -> np.ndarray:
    """`outside` is for the pair that ends at a phrase's first word, and so begins before it."""
    sizes = (stops - starts)[:, None]
    return (sums[stops] - sums[starts] - outside * (sizes > 0)) / np.sqrt(sizes + DAMPING)


def _last_descendants(parents: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Follows last children, with a stride that doubles."""
    lasts = np.arange(len(parents))
    (children,) = (parents >= 0).nonzero()
    np.maximum.at(lasts, (parents + offsets)[children], children)
    while ((further := lasts[lasts]) != lasts).any():
        lasts = further
    return lasts
