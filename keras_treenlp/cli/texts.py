"""What lets the commands take texts where they take trees."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Annotated, Any

import typer

from keras_treenlp.cli.runtime import start_tensorflow
from keras_treenlp.errors import InputError
from keras_treenlp.presets import ENGLISH, check_parser_exists
from keras_treenlp.trees.texts import COLUMNS, MAX_TOKENS, Example, LocatedTree, Text, TooLong

_PANEL = "Reading texts"
_ROLES = "|".join(COLUMNS)

ParserOption = Annotated[
    str | None,
    typer.Option(
        "--parser",
        metavar="FILE|balanced",
        help="What builds the tree of a text. By default the model's own parser, or the English "
        "one. balanced needs no training, and suits any language.",
        rich_help_panel=_PANEL,
    ),
]
TooLongOption = Annotated[
    TooLong,
    typer.Option(
        "--too-long",
        help=f"What to do with a text of over {MAX_TOKENS:,} tokens.",
        rich_help_panel=_PANEL,
    ),
]


def column_names(option: str | None) -> dict[str, str]:
    """From "text=review,label=stars", or from "review,stars" in the order of `COLUMNS`."""
    if option is None:
        return {}
    if "=" in option:
        # A name may hold a comma.
        parts = re.split(rf",(?=\s*(?:{_ROLES})\s*=)", option)
        pairs = [(role.strip(), name) for role, _, name in (part.partition("=") for part in parts)]
    else:
        pairs = list(zip(COLUMNS, option.split(","), strict=False))
    names = {role: name.strip() for role, name in pairs}
    if len(names) < len(pairs) or not all(role in COLUMNS and names[role] for role in names):
        raise InputError(
            f"--columns names any of {', '.join(COLUMNS)}, once each, as in "
            f"text=review,label=stars. Received: {option!r}"
        )
    return names


@dataclass
class Parsing:
    """The `parse` of a `Source`. TensorFlow starts only when the first text comes.

    Attributes:
        chosen: What `--parser` names.
        default: Gives the parser if none is chosen.
        stalled: As in `node_batches`.
    """

    chosen: str | None = None
    too_long: TooLong = "refuse"
    default: Callable[[], Any] = lambda: ENGLISH
    stalled: Callable[[], bool] = lambda: False
    _loaded: Any = None

    def __post_init__(self) -> None:
        if self.chosen is not None:
            check_parser_exists(self.chosen)

    @property
    def parser(self) -> Any:
        """The parser that a new model carries: the one chosen or used, or else None."""
        return self._load() if self.chosen else self._loaded

    def __call__(self, examples: Iterable[Example]) -> Iterator[LocatedTree]:
        if isinstance(examples, list) and any(isinstance(each, Text) for each in examples):
            examples = list(self.within_limit(examples))
        rest = iter(examples)
        for example in rest:
            if isinstance(example, Text):
                parser = self._load()
                from keras_treenlp.text.batches import parse_examples

                yield from parse_examples(
                    chain([example], rest), parser, self.too_long, self.stalled
                )
            else:
                yield example

    def within_limit(self, examples: Iterable[Example]) -> Iterator[Example]:
        start_tensorflow()
        from keras_treenlp.text.tokens import within_limit

        return within_limit(examples, self.too_long)

    def _load(self) -> Any:
        if self._loaded is None:
            start_tensorflow()
            from keras_treenlp.models.parser_lookup import get_parser

            self._loaded = get_parser(self.chosen or self.default())
        return self._loaded
