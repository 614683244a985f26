"""An explanation in the terminal: a line for each phrase, or for each sentence of a long text."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from keras_treenlp.drawing.document import Sentence, phrases_alone
from keras_treenlp.drawing.phrases import LEVELS, Phrase, Scale
from keras_treenlp.drawing.text import one_line

_NAME_WIDTH = 20
_FLIP, _DECISIVE = "  <- flips", "  <- decisive"
_MOST_LINES = 200


def draw_lines(
    phrases: Sequence[Phrase], sentences: Sequence[Sentence], scale: Scale, width: int
) -> Iterator[Text]:
    if len(phrases) <= _MOST_LINES or len(sentences) == 1:
        yield from _draw_tree(phrases, scale, width, {})
        return
    shown, notes = [phrases[0]._replace(overturns=None)], {}
    for node, rank in sentences:
        if rank:
            notes[len(shown)] = _DECISIVE
        first = len(shown)
        shown.append(phrases[node]._replace(parent=0, overturns=None))
        if rank == 1:
            within = phrases_alone(phrases, node)[1:]
            shown += [each._replace(parent=each.parent + first) for each in within]
    yield from _draw_tree(shown, scale, width, notes)
    yield Text("A line for each sentence. --html and --json have all their phrases.", "dim")


def _draw_tree(
    phrases: Sequence[Phrase], scale: Scale, width: int, notes: Mapping[int, str]
) -> Iterator[Text]:
    """Labels stand in a column on the left, so that depth never pushes them out of sight."""
    names = {phrase.name: one_line(phrase.name, _NAME_WIDTH) for phrase in phrases}
    name_width = max(map(cell_len, names.values()))
    waiting = Counter(phrase.parent for phrase in phrases)
    guides = {-1: ""}
    for node, phrase in enumerate(phrases):
        mark, name = scale.mark(phrase.side, phrase.level), names[phrase.name]
        if phrase.score is None:
            name = f"{set_cell_size(name, name_width)} {phrase.percent:>4}"
        badge = f" {mark:<{len(LEVELS)}} {name:>{name_width}} "
        if node and not phrase.has_caption:  # The root's class is the model's answer, however weak.
            badge = " " * cell_len(badge)
        style = f"black on {scale.colour(phrase.side, phrase.strength)}" if phrase.level else "dim"
        room = max(width - cell_len(badge) - 1, 20)

        waiting[phrase.parent] -= 1
        own, below = ("├ ", "│ ") if waiting[phrase.parent] else ("└ ", "  ")
        own, below = (own, below) if node else ("", "")
        guides[node] = (guides[phrase.parent] + below)[-room:]
        guide = guides[phrase.parent] + own
        if len(guide) > room // 2:
            guide = "…" + guide[-(room // 2 - 1) :]
        note = notes.get(node, _FLIP * phrase.flips)
        if phrase.further_labels and (phrase.level or not node):
            note = f"  {one_line(phrase.further_labels, room // 2)}{note}"
        words = one_line(phrase.text, room - len(guide) - len(note))
        yield Text.assemble(
            (badge, style), " ", (guide, "dim"), words, (note, "bold"), no_wrap=True
        )
