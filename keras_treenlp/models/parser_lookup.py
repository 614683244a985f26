"""Finds a parser by its name or file, and parses with it."""

import functools
import os
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import keras

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.presets import BALANCED, ENGLISH, SENTIMENT, check_parser_exists
from keras_treenlp.text.batches import parse_examples, parse_words
from keras_treenlp.text.parser import BalancedParser, Parser
from keras_treenlp.text.tokens import as_texts, within_limit
from keras_treenlp.trees import Text, Tree
from keras_treenlp.trees.texts import MAX_TOKENS, TooLong

ParserLike: TypeAlias = PathLike | Parser | keras.Model


def get_parser(parser: ParserLike) -> Parser:
    """From "english", "balanced", or a model with a parser, in a file or in memory."""
    if isinstance(parser, Parser):
        return parser
    if parser in (ENGLISH, SENTIMENT):
        return _english()
    if parser == BALANCED:
        return BalancedParser(name="parser")
    model = parser
    if isinstance(parser, str | os.PathLike):
        check_parser_exists(parser)
        model = _load(parser)
    if not isinstance(found := getattr(model, "parser", None), Parser):
        raise InputError(f"{parser} holds no parser. Make one with `treenlp train --task parse`.")
    return found


def frozen_parser(parser: ParserLike | None) -> Parser | None:
    """A parser for a classifier to carry. One that is being trained is copied."""
    if parser is None:
        return None
    found = get_parser(parser)
    if found.trainable:
        original = found
        found = type(found).from_config(found.get_config())
        found.set_weights(original.get_weights())
        found.trainable = False
    return found


@functools.cache
def _english() -> Parser:
    return _load(SENTIMENT).parser


def _load(path: PathLike) -> Any:
    from keras_treenlp.models.loading import load_model  # It imports every model.

    return load_model(path, compile=False)


def parse(
    texts: Iterable[str | Text | Sequence[str]],
    parser: ParserLike = ENGLISH,
    *,
    too_long: TooLong = "refuse",
) -> list[Tree]:
    """Gives a binary tree for each text. A `Text` puts its labels on its tree.

    Args:
        texts: Strings, `Text` objects, or lists of words, which count as one sentence each.
        parser: "english", "balanced", or a `TreeParser` or its file.
        too_long: What to do with a text of over 2,000 tokens: "refuse", "skip" or "truncate".
    """
    if isinstance(texts, Iterable) and not isinstance(texts, str) and not hasattr(texts, "shape"):
        texts = list(texts)
    split = {}
    if isinstance(texts, list):
        split = {at: each for at, each in enumerate(texts) if isinstance(each, list | tuple)}
        # In the place of words stands a text with as many tokens, to meet the same limit.
        texts = ["x " * len(split[at]) if at in split else each for at, each in enumerate(texts)]
    for at, words in split.items():
        if not all(isinstance(word, str) and word for word in words):
            raise InputError(f"texts[{at}] must hold words: strings that are not empty.")
    examples = as_texts(texts)
    indices = {each.place: at for at, each in enumerate(examples) if at in split}
    kept = [each for each in within_limit(examples, too_long) if isinstance(each, Text)]
    layer = get_parser(parser)
    from_words = parse_words(
        [split[indices[each.place]][:MAX_TOKENS] for each in kept if each.place in indices], layer
    )
    from_text = parse_examples([each for each in kept if each.place not in indices], layer)
    return [next(from_words) if each.place in indices else next(from_text).tree for each in kept]
