"""A tree with a model's verdict on every phrase."""

from collections.abc import Iterator, Set
from typing import Any

import numpy as np
from rich.console import Console, ConsoleOptions
from rich.text import Text

from keras_treenlp.drawing.aspects import phrase_about
from keras_treenlp.drawing.document import Sentence, find_sentences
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
            `strength`, `flips`, `parent`, `start` and `stop`; by the task, its `score` or `labels`.
        sentences: For each, the index of its `phrase`, and its `rank` if it is decisive.
    """

    __slots__ = ("_indent", "_scale", "phrases", "sentences")

    phrases: tuple[Phrase, ...]
    sentences: tuple[Sentence, ...]
    _indent: str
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
        own |= {
            "phrases": phrases,
            "sentences": find_sentences(phrases, located.sentence_starts),
            "_indent": (located.text or "")[: phrases[0].start],
            "_scale": scale,
        }
        for name, value in own.items():
            object.__setattr__(self, name, value)

    def toward(self, aspect: str) -> Phrase | None:
        """The phrase with the opinion toward an aspect, or None if the text does not name it."""
        node = phrase_about(
            aspect,
            self._indent + self.phrases[0].text,
            [(each.start, each.stop) for each in self.phrases],
            [each.strength for each in self.phrases],
            sorted(self.phrases[each.phrase].start for each in self.sentences),
        )
        return None if node is None else self.phrases[node]

    def to_dict(self) -> dict[str, Any]:
        """What `treenlp explain --json` prints."""
        root = self.phrases[0]
        # A tag with a space would read back as a tag and a word.
        tree = self.with_labels("_".join(each.label.split()) for each in self.phrases)
        return {
            "text": self._indent + root.text,  # The offsets count from the start of what was given.
            **root.answer.to_dict(),
            "tree": str(tree),
            "phrases": [each.to_dict() for each in self.phrases],
            "sentences": [each._asdict() for each in self.sentences],
        }

    def save_html(self, path: PathLike) -> None:
        """Writes one page that needs no other file."""
        write_text(path, draw_page(self.phrases[0].text, self.to_html()))

    def to_html(self, width: int = LINE_WIDTH) -> str:
        """A fragment for a page of your own. Its words wrap at `width` pixels."""
        return draw_html(self, self.phrases, self.sentences, self._scale, width)

    def _repr_html_(self) -> str:
        return self.to_html()

    def _repr_svg_(self) -> str:
        return draw_svg(self, self.phrases, self._scale)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        return draw_lines(self.phrases, self.sentences, self._scale, options.max_width)
