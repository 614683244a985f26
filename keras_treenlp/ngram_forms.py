"""What the n-grams of a phrase are called, without TensorFlow. `layers.ngrams` makes the same."""

WORD_MARK = "\t"
"""Stands before a whole word. The name of a pair is that of its two words, joined."""
RUN_LENGTHS = (2, 3, 4, 5)
_TELLING_LENGTH = 4
DAMPING = 8.0
"""A sum over n words is scaled as if there were this many more, so one word is no whole text."""


def word_name(word: str) -> str:
    return WORD_MARK + word


def letter_runs(word: str) -> list[str]:
    """Spaces mark the ends: "at" gives " a", "at", "t ", " at", "at " and " at "."""
    spaced = f" {word} "
    return [spaced[at : at + size] for size in RUN_LENGTHS for at in range(len(spaced) - size + 1)]


def telling_runs(word: str) -> list[str]:
    """Those of `letter_runs` that seldom occur by chance. A model with one knows the word a bit."""
    return [run for run in letter_runs(word) if len(run) >= _TELLING_LENGTH]
