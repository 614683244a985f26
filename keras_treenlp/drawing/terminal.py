"""An explanation in the terminal: a line for each phrase."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from keras_treenlp.drawing.phrases import LEVELS, Phrase, Scale
from keras_treenlp.drawing.text import one_line

_NAME_WIDTH = 20
_FLIP = "  <- flips"


def draw_lines(phrases: Sequence[Phrase], scale: Scale, width: int) -> Iterator[Text]:
    """Labels stand in a column on the left, so that depth never pushes them out of sight."""
    names = {phrase.name: one_line(phrase.name, _NAME_WIDTH) for phrase in phrases}
    name_width = max(map(cell_len, names.values()))
    waiting = Counter(phrase.parent for phrase in phrases)
    guides = {-1: ""}
    for node, phrase in enumerate(phrases):
        mark, name = scale.mark(phrase.side, phrase.level), names[phrase.name]
        badge = (
            f" {mark:<{len(LEVELS)}} {set_cell_size(name, name_width)} {phrase.probability:4.0%} "
        )
        style = f"black on {scale.colour(phrase.side, phrase.strength)}" if phrase.level else "dim"
        room = max(width - cell_len(badge) - 1, 20)

        waiting[phrase.parent] -= 1
        own, below = ("├ ", "│ ") if waiting[phrase.parent] else ("└ ", "  ")
        own, below = (own, below) if node else ("", "")
        guides[node] = (guides[phrase.parent] + below)[-room:]
        guide = guides[phrase.parent] + own
        if len(guide) > room // 2:
            guide = "…" + guide[-(room // 2 - 1) :]
        flip = _FLIP * phrase.flips
        words = one_line(phrase.text, room - len(guide) - len(flip))
        yield Text.assemble(
            (badge, style), " ", (guide, "dim"), words, (flip, "bold"), no_wrap=True
        )
