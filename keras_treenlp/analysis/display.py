"""How the terminal and the page put the figures of `drivers` and `suspects`."""

import copy
import re
from pathlib import Path

from keras_treenlp.analysis.figures import Figures
from keras_treenlp.drawing.phrases import Scale
from keras_treenlp.drawing.text import printable
from keras_treenlp.trees.labels import are_numbers

NO_PHRASE = "No phrase occurs in enough rows."


def subject_of(source: str) -> str:
    """What a title calls the data. A page that is passed on should not show the user's folders."""
    return "standard input" if source == "-" else Path(source).name or source


def with_side_ranges(scale: Scale) -> Scale:
    """Where classes are bare numbers such as stars, the sides are called "1 to 2" and "4 to 5"."""
    half = len(scale.names) // 2
    if not (scale.two_sided and half > 1 and are_numbers(scale.names)):
        return scale
    renamed = copy.copy(scale)
    renamed.side_names = [
        f"{own[0]} to {own[-1]}" for own in (scale.names[:half], scale.names[-half:])
    ]
    return renamed


def shown_classes(figures: Figures, scale: Scale) -> list[tuple[int, Figures]]:
    """With their indices: both sides in their order, or the classes that occur, largest first."""
    classes = list(enumerate(figures["classes"]))
    if scale.two_sided:
        return classes
    return sorted((each for each in classes if each[1]["count"]), key=lambda at: -at[1]["count"])


def percent(part: float, whole: float = 1) -> str:
    if not whole:
        return "-"
    return f"{part / whole:.1%}" if 0 < part / whole < 0.0095 else f"{part / whole:.0%}"


def row_name(example: Figures) -> str:
    """Such as "row 12", without the file."""
    return printable(example["place"].rpartition(", ")[2])


def excerpt(example: Figures, width: int) -> tuple[str, str, str]:
    """What stands before the phrase, the phrase, and what follows: about `width` in whole words."""
    text, start, stop = example["text"], example["start"], example["stop"]
    before, phrase, after = (
        re.sub(r"\s+", " ", part) for part in (text[:start], text[start:stop], text[stop:])
    )
    if len(phrase) > 2 * width:
        phrase, after = phrase[: 2 * width] + "…", ""
    room = max(width - len(phrase), 0)
    if len(before) > (room_before := max(room // 2, room - len(after))):
        before = "…" + before[len(before) - room_before :].partition(" ")[2]
    if len(after) > (room_after := max(room - len(before), 1)):
        after = after[:room_after].rpartition(" ")[0] + "…"
    return printable(before), printable(phrase), printable(after)
