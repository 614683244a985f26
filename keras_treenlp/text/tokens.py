"""What counts as a list of texts, and the limit on their length."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, get_args

from keras_treenlp.errors import InputError, counted, shorten
from keras_treenlp.io.frames import is_frame, is_series, series_values
from keras_treenlp.io.reading import from_pandas
from keras_treenlp.text.flat_tokenizer import split_texts
from keras_treenlp.trees.other_tasks import FOR_SETS
from keras_treenlp.trees.texts import MAX_CHARACTERS, MAX_TOKENS, Example, Place, Text, TooLong


def as_texts(items: Any, labels: Any = None) -> list[Text]:
    """Texts from a list, array, series or tensor, each with its index as its place.

    A DataFrame is read as a table is.
    """
    items = _as_list(from_pandas(items, "optional" if labels is None else "ignored"), "texts")
    if labels is not None and len(labels := _as_list(labels, "labels")) != len(items):
        raise InputError(f"There are {len(items):,} texts, but {len(labels):,} labels.")
    texts = []
    for index, item in enumerate(items):
        if not isinstance(item, str | Text):
            raise InputError(f"texts[{index}] is not a string. Received: {shorten(repr(item))}")
        text = Text(item) if isinstance(item, str) else item
        label = text.label if labels is None else labels[index]
        phrases = tuple((words, _as_label(own)) for words, own in text.phrases)
        texts.append(
            Text(text.text, _as_label(label), phrases, text.place or Place(f"texts[{index}]"))
        )
    return texts


def _as_list(values: Any, noun: str) -> list[Any]:
    if is_frame(values):
        if (width := len(values.columns)) != 1:
            raise InputError(f"Pass one column of {noun}. Received: a DataFrame with {width}")
        values = values.iloc[:, 0]
    values = series_values(values) if is_series(values) else values
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"Pass a list of {noun}. Received: {type(values).__name__}")
    values = values.numpy() if hasattr(values, "numpy") else values
    values = values.tolist() if hasattr(values, "tolist") else values
    try:
        return [value.decode() if isinstance(value, bytes) else value for value in values]
    except UnicodeDecodeError as error:
        raise InputError(f"One of the {noun} is not valid UTF-8. Decode them first.") from error


def _as_label(label: Any) -> str | None:
    if isinstance(label, list | tuple):
        raise InputError(
            f"A label is one string or number. For several, {FOR_SETS}. "
            f"Received: {shorten(repr(label))}"
        )
    # A column of numbers with a gap holds floats, and NaN for the gap.
    if isinstance(label, float):
        return None if label != label else str(label).removesuffix(".0")
    return None if label is None else str(label) or None


def checked_texts(texts: Any, labels: Any = None) -> list[Text]:
    """Refuses a text past the limit before any work is done on the others."""
    return [each for each in within_limit(as_texts(texts, labels)) if isinstance(each, Text)]


def within_limit(
    examples: Iterable[Example],
    too_long: TooLong = "refuse",
    skipped: Callable[[Place], None] | None = None,
) -> Iterator[Example]:
    """Passes examples on, but for texts past the limit. `skipped` hears of each one left out."""
    if too_long not in get_args(TooLong):
        raise InputError(f"`too_long` is one of {get_args(TooLong)}. Received: {too_long!r}")
    limit = f"the limit of {MAX_TOKENS:,} tokens or {MAX_CHARACTERS:,} characters"
    places = []
    for example in examples:
        if not isinstance(example, Text) or (part := _part_that_fits(example.text)) == example.text:
            yield example
            continue
        if too_long == "refuse":
            raise InputError(
                f"{example.place}: the text is past {limit}. Shorten it, or pass --too-long skip "
                "or --too-long truncate (in Python, `too_long` of `tn.parse`)."
            )
        places.append(example.place)
        if too_long == "truncate":
            letters = "".join(part.casefold().split())
            kept = (
                each for each in example.phrases if "".join(each[0].casefold().split()) in letters
            )
            yield replace(example, text=part, phrases=tuple(kept))
        elif skipped and example.place:
            skipped(example.place)
    if places:
        done = "Skipped" if too_long == "skip" else "Truncated"
        count = counted(len(places), "text")
        warnings.warn(f"{done} {count} past {limit}, the first at {places[0]}.", stacklevel=2)


def _part_that_fits(text: str) -> str:
    text = text[:MAX_CHARACTERS]
    while len(text) > MAX_TOKENS and len(stops := split_texts([text])[0].stops) > MAX_TOKENS:
        text = text[: stops[MAX_TOKENS - 1]]
    return text
