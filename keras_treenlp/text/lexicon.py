"""From tokens to ids and vectors, as an embedding finds them, without TensorFlow."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import chain, count
from typing import TypeVar

import numpy as np

from keras_treenlp.native.walker import Words
from keras_treenlp.stored.record import BadRecord, Record
from keras_treenlp.word_forms import (
    LONGEST_KEPT,
    MOST_KEPT,
    normal_form,
    shorter_forms,
    spelling_of,
)

_MOST_SUFFIX_LENGTH = 1000
_Found = TypeVar("_Found")


class Memo(dict[str, _Found]):
    """What `find` gives for each word. It starts afresh when it is full."""

    def __init__(self, find: Callable[[str], _Found]) -> None:
        self._find = find

    def __missing__(self, word: str) -> _Found:
        found = self._find(word)
        if len(self) >= MOST_KEPT:
            self.clear()
        if len(word) <= LONGEST_KEPT:
            self[word] = found
        return found


@lru_cache(maxsize=8)  # A classifier and its parser mostly share their largest vocabulary.
def _numbered(names: tuple[str, ...]) -> dict[str, int]:
    return dict(zip(names, count(1)))


class Lexicon:
    """Reads what `TreeEmbedding.describe` gives.

    Attributes:
        words: The vectors, in the order of the ids.
        width: Of a vector.
        counts: How often each id was met in training.
    """

    def __init__(self, record: Record) -> None:
        vocabulary = record.strings("vocabulary")
        trained = record.array("words", (len(vocabulary) + 1, None))
        self.words, self.width = Words(trained), trained.shape[1]
        others: tuple[str, ...] = ()
        if fixed := record.optional("fixed"):
            others = fixed.strings("vocabulary")
            table = fixed.array("words", (len(others), self.width), half_ok=True)
            self.words = Words(trained, table)
        self.counts = record.array("word_counts", (len(trained) + len(others),))
        self._lowercase = record.flag("lowercase")
        self._shortens_words = record.is_on("shortens_words")
        self._trained, self._fixed = _numbered(vocabulary), _numbered(others)
        self._categories = _numbered(record.strings("categories"))
        self._ids = Memo(lambda token: self.look_up(token) if token else -1)

    def look_up(self, token: str) -> int:
        """0 for an unknown word, then the trained words, then the fixed ones."""
        word = normal_form(token, self._lowercase)
        if (found := self._id_of(word)) or not self._shortens_words:
            return found
        return next(filter(None, map(self._id_of, shorter_forms(word))), 0)

    def _id_of(self, word: str) -> int:
        if word in self._trained or word not in self._fixed:
            return self._trained.get(word, 0)
        return len(self.words.trained) - 1 + self._fixed[word]

    def ids(self, tokens: Iterable[str]) -> np.ndarray:
        """As `look_up`, but "" is no word, and gets -1."""
        return np.fromiter(map(self._ids.__getitem__, tokens), np.int32)

    def category_ids(self, names: Iterable[str]) -> np.ndarray:
        """From 1, and 0 for an unknown one."""
        return np.array([self._categories.get(name, 0) for name in names], np.int32)

    def vectors(self, tokens: Iterable[str]) -> np.ndarray:
        """Gives `[token, width]`. Here "" is an unknown word."""
        return self.vectors_of(self.ids(tokens))

    def vectors_of(self, ids: np.ndarray) -> np.ndarray:
        trained, fixed = self.words.trained, self.words.fixed
        vectors = trained.take(ids, axis=0, mode="clip")
        if fixed is not None:
            (rows,) = (ids >= len(trained)).nonzero()
            vectors[rows] = fixed.take(ids[rows] - len(trained), axis=0)
        return vectors


class Spelling:
    """What `layers.spelling.with_spelling` adds to a word's vector.

    Args:
        record: Describes the embedding of the features.
        suffix_length, capitals: As in a `Recipe`.
    """

    def __init__(self, record: Record, suffix_length: int, capitals: bool) -> None:
        self._lexicon = lexicon = Lexicon(record)
        self.width, self._features = lexicon.width, suffix_length + capitals
        if not self._features:
            raise BadRecord("its spelling has no features")
        self._ids = Memo(
            lambda token: [*map(lexicon.look_up, spelling_of(token, suffix_length, capitals))]
        )

    def vectors(self, tokens: Iterable[str]) -> np.ndarray:
        """Gives `[token, width]`: the sum of the vectors of each token's features."""
        ids = np.fromiter(chain.from_iterable(map(self._ids.__getitem__, tokens)), np.int32)
        by_feature = self._lexicon.vectors_of(ids.reshape(-1, self._features).T.ravel())
        return by_feature.reshape(self._features, -1, self.width).sum(axis=0)


def read_spelling(record: Record) -> Spelling | None:
    """From the description of a tagger or a parser."""
    if not record.has("spelling"):
        return None
    suffix_length = record.integer("suffix_length", 0, _MOST_SUFFIX_LENGTH)
    return Spelling(record.part("spelling"), suffix_length, record.flag("capitals"))
