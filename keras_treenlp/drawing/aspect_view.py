"""An explanation together with the opinion toward some aspects, for `treenlp explain --aspect`."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from rich.console import Console, ConsoleOptions, RenderableType
from rich.text import Text

from keras_treenlp.drawing.explanation import Explanation
from keras_treenlp.drawing.page import draw_page
from keras_treenlp.drawing.phrases import NO_OPINION, Phrase, Scale
from keras_treenlp.drawing.text import one_line
from keras_treenlp.files import PathLike, write_text

_NOT_NAMED = "The text does not name it."
_QUOTED = 300


class AspectView:
    def __init__(self, explanation: Explanation, aspects: Sequence[str], scale: Scale) -> None:
        self._explanation, self._scale = explanation, scale
        self._found = {aspect: explanation.toward(aspect) for aspect in aspects}

    def to_dict(self) -> dict[str, Any]:
        """Under `aspects`, each has its phrase as in `phrases`, or None."""
        found = {aspect: phrase and phrase.to_dict() for aspect, phrase in self._found.items()}
        return self._explanation.to_dict() | {"aspects": found}

    def save_html(self, path: PathLike) -> None:
        quotes = []
        for aspect, phrase in self._found.items():
            verdict, colour, words = self._parts(phrase)
            quotes.append(
                f'<h2>Toward {escape(one_line(aspect))}</h2><blockquote style="border-color: '
                f'{colour}"><p dir="auto">{escape(words)}</p><small><span style="background: '
                f'{colour}">{escape(verdict)}</span></small></blockquote>'
            )
        fragment = f'<div class="treenlp-tree">{"".join(quotes)}</div>{self._explanation.to_html()}'
        write_text(path, draw_page(self._explanation.phrases[0].text, fragment))

    def __rich_console__(
        self, console: Console, options: ConsoleOptions
    ) -> Iterator[RenderableType]:
        yield self._explanation
        yield Text()
        for aspect, phrase in self._found.items():
            verdict, colour, words = self._parts(phrase)
            yield Text.assemble(
                (f"Toward {one_line(aspect)}: ", "bold"),
                (f" {verdict} ", f"black on {colour}"),
                f" {words}",
            )

    def _parts(self, phrase: Phrase | None) -> tuple[str, str, str]:
        """The verdict, its colour, and the words that it rests on."""
        words = _NOT_NAMED if phrase is None else f"“{one_line(phrase.text, _QUOTED)}”"
        if phrase is None or not phrase.level:
            return NO_OPINION, self._scale.colour(0, 0), words
        verdict = one_line(f"{self._scale.mark(phrase.side, phrase.level)} {phrase.verdict}")
        return verdict, self._scale.colour(phrase.side, phrase.strength), words
