"""Finds a parser by its name or file, as a Keras layer."""

import functools
import os
from typing import Any, TypeAlias

import keras

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.presets import BALANCED, ENGLISH, SENTIMENT, check_parser_exists
from keras_treenlp.text.parser import BalancedParser, Parser

ParserLike: TypeAlias = PathLike | Parser | keras.Model


def get_parser(parser: ParserLike) -> Parser:
    """From "english", "balanced", or a model with a parser, in a file or in memory."""
    if isinstance(parser, Parser):
        return parser
    if parser in (ENGLISH, SENTIMENT):
        return preset().parser
    if parser == BALANCED:
        return BalancedParser(reads_escapes=True, name="parser")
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
def preset() -> Any:
    """The model whose parser is the English one. It is shared, so only copy from it."""
    return _load(SENTIMENT)


def _load(path: PathLike) -> Any:
    from keras_treenlp.models.loading import load_model  # It imports every model.

    return load_model(path, compile=False)
