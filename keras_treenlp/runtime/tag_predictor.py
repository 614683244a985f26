"""The predictor of a tag for each word."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from keras_treenlp.runtime.predictor import Predictor, in_batches, listed
from keras_treenlp.text.flat_tokenizer import split_texts
from keras_treenlp.text.tokens import checked_texts
from keras_treenlp.trees import Text
from keras_treenlp.trees.examples import TaggedSentence, as_sentences


class TagPredictor(Predictor):
    """Takes lists of words, trees, or texts, which it splits into words."""

    def predict(self, examples: Iterable[Any]) -> np.ndarray:
        """Gives `[word, class]`, with the words of all sentences end to end."""
        return in_batches(self._backend.outputs, _sentences(examples), roots_only=False)

    def tag(self, examples: Iterable[Any]) -> list[list[str]]:
        """The likeliest tag of each word of each sentence."""
        sentences = _sentences(examples)
        tags = (self.classes[column] for column in self.predict(sentences).argmax(axis=1))
        return [list(islice(tags, len(sentence.words))) for sentence in sentences]


def _sentences(examples: Iterable[Any]) -> list[TaggedSentence]:
    items = listed(examples)
    # An empty text stands in for each other item, so that messages count as the caller does.
    texts = checked_texts([item if isinstance(item, str | Text) else "" for item in items])
    for at, words in enumerate(split_texts(text.text for text in texts)):
        if isinstance(items[at], str | Text):
            items[at] = [word for word in words.tokens if word]  # An empty text has the token "".
    return as_sentences(items)
