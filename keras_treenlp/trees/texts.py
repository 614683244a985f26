"""Texts that have no tree yet, and where an example was read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from keras_treenlp.errors import place_at
from keras_treenlp.trees.tree import Tree

MAX_TOKENS = 20_000
MAX_CHARACTERS = 400_000
MAX_SENTENCE_TOKENS = 2048
"""A longer sentence is parsed in parts. With a power of two, a balanced tree shows no seam."""
COLUMNS = ("text", "label", "id", "parse")
Labels = Literal["required", "optional", "ignored"]
IgnoredLabels = str | float | Iterable[str | float] | None
TooLong = Literal["refuse", "skip", "truncate"]


class Place(NamedTuple):
    """Where an example was read, the `id` cell of its row, and its cells in the kept columns."""

    source: str
    line: int = 0
    id: str | None = None
    kept: tuple[str, ...] = ()

    def __str__(self) -> str:
        return place_at(self.source, self.line)


@dataclass(frozen=True)
class Text:
    """A text, its label, and `(words, label)` for any phrases that its tree must hold."""

    text: str
    label: str | None = None
    phrases: tuple[tuple[str, str | None], ...] = ()
    place: Place | None = field(default=None, compare=False, repr=False)


class LocatedTree(NamedTuple):
    """A tree, with the file and the line where it starts.

    Attributes:
        id: The `id` cell of its row in a table.
        text: What it was parsed from here, if it was.
        spans: Then each node's `(start, stop)` in that text.
        sentence_starts: And where its sentences start. Without them, it is one sentence.
        kept: Its row's cells in the columns that `ReadingOptions.keep` names.
    """

    tree: Tree
    source: str
    line: int
    id: str | None = None
    text: str | None = None
    spans: list[tuple[int, int]] | None = None
    sentence_starts: tuple[int, ...] = ()
    kept: tuple[str, ...] = ()

    @property
    def label(self) -> str | None:
        return self.tree.label

    @property
    def place(self) -> Place:
        return Place(self.source, self.line, self.id, self.kept)


Example = Text | LocatedTree


def text_of(example: Example) -> str:
    """As it was typed, or else a tree's words."""
    if isinstance(example, Text):
        return example.text
    return " ".join(example.tree.tokens()) if example.text is None else example.text


def text_or_tree(example: Example) -> Text | Tree:
    return example if isinstance(example, Text) else example.tree


def map_labels(example: Example, change: Callable[[str | None], str | None]) -> Example:
    """Changes the label of the whole, and those of its phrases."""
    if isinstance(example, Text):
        phrases = tuple((words, change(label)) for words, label in example.phrases)
        return replace(example, label=change(example.label), phrases=phrases)
    tree = example.tree
    return example._replace(tree=tree.with_labels(change(node.label) for node in tree.nodes()))
