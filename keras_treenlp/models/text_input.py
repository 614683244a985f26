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
from keras_treenlp.io.reading import from_pandas
from keras_treenlp.layers.lookup import as_tensor
from keras_treenlp.text.batches import parse_examples, warn_if_foreign
from keras_treenlp.text.flat_tokenizer import split_texts
from keras_treenlp.text.parser import Parser
from keras_treenlp.text.tokens import checked_texts
from keras_treenlp.trees import Text, Tree
from keras_treenlp.trees.texts import MAX_TOKENS

_TEXTS_TO_JUDGE, _CHARACTERS_TO_JUDGE = 200, 2000


def listed(data: Any) -> Any:
    """An iterator can be looked at only once."""
    data = from_pandas(data)
    if isinstance(data, str | Mapping):
        raise InputError(f"Pass a list, even of one example. Received: {type(data).__name__}")
    is_plain = isinstance(data, Iterable) and not isinstance(data, tf.data.Dataset | TreeStream)
    return list(data) if is_plain and not hasattr(data, "shape") else data


def holds_texts(data: Any) -> bool:
    """For data that is `listed`."""
    if isinstance(data, list):
        return any(isinstance(item, str | bytes | Text) for item in data)
    return hasattr(data, "shape") and not any(isinstance(item, Tree) for item in data[:1])


def parsed(texts: Any, labels: Any, parser: Parser) -> list[Tree]:
    """Without `labels`, a DataFrame must have them."""
    texts = from_pandas(texts, "required" if labels is None else "ignored")
    return [each.tree for each in parse_examples(checked_texts(texts, labels), parser)]


def judge_language(texts: list[Text], parser: Parser) -> None:
    """Warns if a sample of the texts is foreign to the parser."""
    chosen = texts[:: len(texts) // _TEXTS_TO_JUDGE + 1]
    sample = [each.text[:_CHARACTERS_TO_JUDGE] for each in chosen]
    warn_if_foreign(parser.flat(), chain(*(words.tokens for words in split_texts(sample))))


def text_order(texts: list[Text], batch_size: int) -> BatchOrder:
    """Batches that are capped by the nodes that they could have."""
    sizes = np.array([len(each.text) for each in texts]).clip(1, 2 * MAX_TOKENS)
    return BatchOrder(sizes, batch_size)


def text_batches(texts: list[Text], batch_size: int) -> tf.data.Dataset:
    tensor = as_tensor(each.text for each in texts)
    return follow(text_order(texts, batch_size), lambda rows: tf.gather(tensor, rows))
