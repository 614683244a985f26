"""Lets a classifier take texts where it takes trees."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import tensorflow as tf

from keras_treenlp.data.batch_order import BatchOrder
from keras_treenlp.data.dataset import follow
from keras_treenlp.data.stream import TreeStream
from keras_treenlp.errors import InputError
from keras_treenlp.text.batches import parse_examples, warn_if_foreign
from keras_treenlp.text.parser import Parser
from keras_treenlp.text.tokens import as_tensor, as_texts, split_texts, within_limit
from keras_treenlp.trees import Text, Tree
from keras_treenlp.trees.texts import MAX_TOKENS

_TEXTS_TO_JUDGE = 200


def listed(data: Any) -> Any:
    """An iterator can be looked at only once."""
    if isinstance(data, str | Mapping):
        raise InputError(f"Pass a list, even of one example. Received: {type(data).__name__}")
    is_plain = isinstance(data, Iterable) and not isinstance(data, tf.data.Dataset | TreeStream)
    return list(data) if is_plain and not hasattr(data, "shape") else data


def holds_texts(data: Any) -> bool:
    """For data that is `listed`."""
    if isinstance(data, list):
        return any(isinstance(item, str | bytes | Text) for item in data)
    return hasattr(data, "shape") and not any(isinstance(item, Tree) for item in data[:1])


def checked_texts(texts: Any, labels: Any = None) -> list[Text]:
    """Refuses a text past the limit before any work is done on the others."""
    return [each for each in within_limit(as_texts(texts, labels)) if isinstance(each, Text)]


def parsed(texts: Any, labels: Any, parser: Parser) -> list[Tree]:
    return [each.tree for each in parse_examples(checked_texts(texts, labels), parser)]


def text_batches(texts: list[Text], parser: Parser, batch_size: int) -> tf.data.Dataset:
    """Batches of strings, capped by the nodes that they could have."""
    strings = [each.text for each in texts]
    sample = [text[:MAX_TOKENS] for text in strings[:: len(strings) // _TEXTS_TO_JUDGE + 1]]
    warn_if_foreign(parser, chain(*(words.tokens for words in split_texts(sample))))
    sizes = np.array([*map(len, strings)]).clip(1, 2 * MAX_TOKENS)
    tensor = as_tensor(strings)
    return follow(BatchOrder(sizes, batch_size), lambda rows: tf.gather(tensor, rows))
