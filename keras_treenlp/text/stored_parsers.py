"""Finds a parser by its name or file, without TensorFlow if the file allows."""

import functools
import os
from typing import TYPE_CHECKING

from keras_treenlp.presets import BALANCED, ENGLISH, LATENT, SENTIMENT, check_parser_exists
from keras_treenlp.stored.description_file import read_description, reporting_damage
from keras_treenlp.stored.record import BadRecord, Record
from keras_treenlp.text.flat_greedy_parser import GREEDY, FlatGreedyParser, FlatLatentParser
from keras_treenlp.text.flat_parser import FlatBalancedParser, FlatParser

if TYPE_CHECKING:
    from keras_treenlp.models.parser_lookup import ParserLike


def read_parser(record: Record) -> FlatParser:
    """From what `Parser.describe` gives."""
    if (kind := record.text("kind")) == BALANCED:
        return FlatBalancedParser(record.is_on("reads_escapes"))
    if kind == GREEDY:
        return FlatGreedyParser(record)
    if kind == LATENT:
        return FlatLatentParser(record)
    raise BadRecord("its parser is of an unknown kind")


def find_parser(parser: "ParserLike | FlatParser") -> FlatParser:
    """From "english", "balanced", a parser, or a model with one, in a file or in memory."""
    found = parser if isinstance(parser, FlatParser) else None
    if parser in (ENGLISH, SENTIMENT):
        found = _english()
    elif parser == BALANCED:
        found = FlatBalancedParser()
    elif isinstance(parser, str | os.PathLike):
        check_parser_exists(parser)
        found = _in_file(parser)
    if found is not None:
        return found
    from keras_treenlp.models.parser_lookup import get_parser  # It imports TensorFlow.

    return get_parser(parser).flat()


@functools.cache
def _english() -> FlatParser | None:
    return _in_file(SENTIMENT)


def _in_file(name: str | os.PathLike[str]) -> FlatParser | None:
    description = read_description(name)
    with reporting_damage(name):
        record = description and description.optional("parser")
        return read_parser(record) if record else None
