"""A tree with a model's verdict on every phrase."""

from collections.abc import Iterator, Set
from typing import Any

import numpy as np
from rich.console import Console, ConsoleOptions
from rich.text import Text

from keras_treenlp.drawing.page import draw_html, draw_page
from keras_treenlp.drawing.phrases import Phrase, Scale, describe_phrases
from keras_treenlp.drawing.svg import LINE_WIDTH, draw_svg
from keras_treenlp.drawing.terminal import draw_lines
from keras_treenlp.files import PathLike, write_text
from keras_treenlp.trees import Tree
from keras_treenlp.trees.texts import LocatedTree


class Explanation(Tree):
    """A `Tree` with the predicted labels. It draws itself in notebooks and with `rich.print`.

    Attributes:
        phrases: For each node in pre-order, its `text`, `label`, `name`, `probabilities`,
            `strength`, `flips` and `parent`.
    """

    __slots__ = ("_scale", "phrases")

    phrases: tuple[Phrase, ...]
    _scale: Scale

    def __init__(
        self,
        located: LocatedTree,
        probabilities: np.ndarray,
        scale: Scale,
        unknown: Set[str] = frozenset(),
    ) -> None:
        phrases = tuple(describe_phrases(located, probabilities, scale, unknown))
        tree = located.tree.with_labels(phrase.label for phrase in phrases)
        own = {name: getattr(tree, name) for name in Tree.__slots__}
        for name, value in (own | {"phrases": phrases, "_scale": scale}).items():
            object.__setattr__(self, name, value)

    def to_dict(self) -> dict[str, Any]:
        """What `treenlp explain --json` prints."""
        root = self.phrases[0]
        whole = {key: getattr(root, key) for key in ("text", "label", "name", "probabilities")}
        # A tag with a space would read back as a tag and a word.
        tree = self.with_labels("_".join(each.label.split()) for each in self.phrases)
        return {**whole, "tree": str(tree), "phrases": [each.to_dict() for each in self.phrases]}

    def save_html(self, path: PathLike) -> None:
        """Writes one page that needs no other file."""
        write_text(path, draw_page(self, self.phrases, self._scale))

    def to_html(self, width: int = LINE_WIDTH) -> str:
        """A fragment for a page of your own. Its words wrap at `width` pixels."""
        return draw_html(self, self.phrases, self._scale, width)

    def _repr_html_(self) -> str:
        return self.to_html()

    def _repr_svg_(self) -> str:
        return draw_svg(self, self.phrases, self._scale)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        return draw_lines(self.phrases, self._scale, options.max_width)
