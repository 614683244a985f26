"""Gives texts their trees as they are read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

from keras_treenlp.io.options import DEFAULTS, ReadingOptions
from keras_treenlp.presets import BALANCED, ENGLISH, LATENT, check_parser_exists
from keras_treenlp.text.batches import parse_anew, parse_examples
from keras_treenlp.text.flat_parser import FlatParser
from keras_treenlp.text.stored_parsers import find_parser
from keras_treenlp.text.tokens import within_limit
from keras_treenlp.trees.texts import Example, LocatedTree, Place, Text

if TYPE_CHECKING:
    from keras_treenlp.models.parser_lookup import ParserLike


@dataclass
class Parsing:
    """Parses texts and passes trees on. The parser is found only when the first text comes.

    Attributes:
        options: Of these, `parser` and `too_long` count.
        default: Gives the parser if the options name none.
        stalled: As in `node_batches`.
        track: Passes on the items of a long loop, and may show their progress under a title.
        skipped: Gets the place of each text that is left out for its length.
        for_training: Whether the parser may be "latent". Balanced trees then stand in for its own.
        replaces_trees: Whether a tree is parsed anew too, and keeps only its root's label.
    """

    options: ReadingOptions = DEFAULTS
    default: Callable[[], ParserLike] = lambda: ENGLISH
    stalled: Callable[[], bool] = lambda: False
    track: Callable[[Iterable[Any], str], Iterable[Any]] = lambda items, title: items
    skipped: Callable[[Place], None] | None = None
    for_training: bool = False
    replaces_trees: bool = False
    _used: FlatParser | None = None
    _carried: ParserLike | None = None

    def __post_init__(self) -> None:
        if self.for_training and self.options.parser == LATENT:
            self.replaces_trees = True
        elif self.options.parser is not None:
            check_parser_exists(self.options.parser)

    @property
    def parser(self) -> ParserLike | None:
        """The parser that a new model carries: the one chosen or used, or else None."""
        if self._carried is None and (self.options.parser or self._used):
            from keras_treenlp.models.parser_lookup import get_parser  # It imports TensorFlow.

            self._carried = LATENT if self._is_latent() else get_parser(self._chosen())
        return self._carried

    def __call__(self, examples: Iterable[Example]) -> Iterator[LocatedTree]:
        if isinstance(examples, list) and any(isinstance(each, Text) for each in examples):
            examples = self.track(list(self.within_limit(examples)), "Parsing")
        rest = iter(examples)
        for example in rest:
            if isinstance(example, Text):
                texts = self.within_limit(chain([example], rest))
                yield from parse_examples(texts, self._flat(), stalled=self.stalled)
            elif self.replaces_trees:
                yield example._replace(tree=next(parse_anew([example.tree], self._flat())))
            else:
                yield example

    def within_limit(self, examples: Iterable[Example]) -> Iterator[Example]:
        return within_limit(examples, self.options.too_long, self.skipped)

    def _flat(self) -> FlatParser:
        self._used = self._used or find_parser(BALANCED if self._is_latent() else self._chosen())
        return self._used

    def _is_latent(self) -> bool:
        return self.for_training and self._chosen() == LATENT

    def _chosen(self) -> ParserLike:
        return self.options.parser or self.default()
