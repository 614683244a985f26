"""Where the examples of any task come from."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

from keras_treenlp.collector import collector_paused
from keras_treenlp.errors import InputError, shorten
from keras_treenlp.files import PathLike
from keras_treenlp.io.formats.text_rows import as_forms, without_labels
from keras_treenlp.io.frames import FRAME_NAME, is_frame
from keras_treenlp.io.options import DEFAULTS, ReadingOptions
from keras_treenlp.io.reading import from_pandas, iter_examples
from keras_treenlp.io.splits import SPLITS, available_splits, split_called
from keras_treenlp.tasks.parsing import Parsing
from keras_treenlp.trees import Tree
from keras_treenlp.trees.texts import Example, Labels, LocatedTree, Place, Text

SST = "sst"
Data: TypeAlias = PathLike | Iterable[Any]
_IN_MEMORY = "examples"


class Source:
    """Data, and how to read it. It reads trees and texts itself; a `Task` reads its own examples.

    Args:
        data: A file, folder or zip; "-" for standard input; "sst" for the public treebank (a file
            of that name is "./sst"); a DataFrame; or examples in memory.
        options: How to read it.
        parsing: Turns texts into trees. By default it follows `options`.

    Attributes:
        name: The path as it was given, or what messages call the data.
        data: That path, the DataFrame or the list of examples.
        in_memory: The examples, if they were given as such, and else None.
    """

    def __init__(
        self, data: Data, options: ReadingOptions = DEFAULTS, parsing: Parsing | None = None
    ) -> None:
        self.options = options
        self.parsing = parsing or Parsing(self.options)
        self.data: Any
        self.in_memory: list[Any] | None = None
        if isinstance(data, str | os.PathLike):
            self.name = f"./{SST}" if data == Path(SST) else os.fspath(data)
            self.data = self.name
        elif is_frame(data):
            self.name, self.data = FRAME_NAME, data
        elif isinstance(data, Iterable) and (examples := list(from_pandas(data))):
            self.name, self.data, self.in_memory = _IN_MEMORY, examples, examples
        else:
            raise InputError(f"Pass a path or some examples. Received: {shorten(repr(data))}")

    def at(self, data: Data | None = None, **changes: Any) -> "Source":
        """Other data, or this with other options, read with the same parser."""
        if data is None:
            data = self.data
        return Source(data, replace(self.options, **changes), self.parsing)

    @property
    def is_stream(self) -> bool:
        """Whether it is standard input or a pipe, which can be read only once."""
        return self.name == "-" or Path(self.name).is_fifo()

    def splits(self) -> list[str]:
        """Which of train, dev and test there are. A single file has none."""
        if not isinstance(self.data, str):
            return []
        return (
            list(SPLITS) if self.name == SST else available_splits(self.name, self.options.format)
        )

    def choose_split(self, split: str | None, default: str) -> str | None:
        """`split` or, without one, `default` if the data is divided, and else None for all."""
        return split or (default if self.splits() else None)

    def examples(
        self,
        split: str | None = None,
        *,
        default: str = "train",
        labels: Labels = "optional",
        known: Iterable[str] = (),
    ) -> Iterator[Example]:
        """Streams trees and texts. `labels` and `known` are as in `iter_examples`."""
        split, options = self.choose_split(split, default), self.options
        found: Iterator[Example]
        if self.in_memory:
            found = (_as_example(each, index) for index, each in enumerate(self.in_memory))
        elif self.name == SST:
            found = self._treebank(split_called(split))
        else:
            lines = labels == "ignored"
            return iter_examples(self.data, options, split, labels=labels, known=known, lines=lines)
        if options.keep:
            raise InputError(
                f"{self.name} is no table, so it has no column {shorten(options.keep[0])}."
            )
        ignored = as_forms(options.ignore_label)
        return (without_labels(each, ignored) for each in found) if ignored else found

    def _treebank(self, split: str) -> Iterator[LocatedTree]:
        from keras_treenlp.data.sst import SstTrees

        trees = enumerate(SstTrees().trees(split, self.options.brackets), 1)
        return (LocatedTree(tree, f"{SST} {split}", line) for line, tree in trees)

    def located(
        self, split: str | None = None, *, default: str = "train", known: Iterable[str] = ()
    ) -> list[LocatedTree]:
        """The trees to learn from or to score. All is read before any text is parsed."""
        with collector_paused():
            examples = list(self.examples(split, default=default, labels="required", known=known))
        return list(self.parsing(examples))

    def trees(self, split: str | None = None, *, default: str = "train") -> Iterator[Tree]:
        """The trees of `examples`, one at a time."""
        return (each.tree for each in self.parsing(self.examples(split, default=default)))

    def to_label(self, split: str | None = None) -> Iterator[Example]:
        """Streams examples to predict on. A bad file, or a text past the limit, fails at once."""
        examples = self.examples(split, default="test", labels="ignored")
        if self.name == "-":
            return examples
        first = next(examples)
        if isinstance(first, Text) and self.options.too_long == "refuse" and not self.is_stream:
            again = self.at(watch=None).examples(split, default="test", labels="ignored")
            deque(self.parsing.within_limit(again), maxlen=0)
        return chain([first], examples)


def _as_example(item: object, index: int) -> Example:
    place = Place(f"{_IN_MEMORY}[{index}]")
    if isinstance(item, Tree):
        return LocatedTree(item, place.source, place.line)
    if isinstance(item, str):
        return Text(item, place=place)
    if isinstance(item, Text):
        label = None if item.label is None else str(item.label)
        return replace(item, label=label, place=item.place or place)
    raise InputError(f"{place} is no `tn.Tree` or `tn.Text`. Received: {shorten(repr(item))}")
