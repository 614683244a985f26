"""What the commands' DATA argument stands for when the examples are pairs or tagged sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from keras_treenlp.data.hold_out import split_off_dev
from keras_treenlp.data.pairs import Pair, Target, iter_unlabelled_pairs, read_pairs
from keras_treenlp.data.tagged import TaggedSentence, iter_tagged
from keras_treenlp.errors import InputError, shorten
from keras_treenlp.io.format_names import Format
from keras_treenlp.io.splits import available_splits
from keras_treenlp.trees.texts import IgnoredLabels


@dataclass(frozen=True)
class PairSource:
    """The fields are as in `read_pairs`, with commas between `columns`."""

    data: str
    format: Format | None = None
    columns: str | None = None
    encoding: str = "utf-8"
    target: Target | None = None
    classes: Sequence[str] = ()
    ignore_label: IgnoredLabels = ()

    def _options(self, split: str | None, default: str) -> dict[str, Any]:
        names = None if self.columns is None else [*map(str.strip, self.columns.split(","))]
        split = _split_of(self.data, split, default)
        return {"split": split, "format": self.format, "columns": names, "encoding": self.encoding}

    def read(self, split: str | None = None, *, default: str = "train") -> list[Pair]:
        """The labelled pairs of `split` or, without one, of `default` if the data is divided."""
        options = self._options(split, default)
        return read_pairs(
            self.data,
            target=self.target,
            classes=self.classes,
            ignore_label=self.ignore_label,
            **options,
        )

    def stream(self, split: str | None = None, *, default: str = "train") -> Iterator[Pair]:
        """All pairs, without their labels."""
        return iter_unlabelled_pairs(self.data, **self._options(split, default))

    def train_and_dev(self, dev: str | None = None) -> tuple[list[Pair], list[Pair]]:
        """As in `Source`."""
        train = self.read()
        if dev is None and "dev" not in available_splits(self.data):
            return split_off_dev(train, _class_of)
        known = sorted({name for pair in train for name in _class_of(pair)})
        target: Target = "class" if known else "score"
        source = replace(self, data=dev or self.data, target=target, classes=known)
        return train, source.read(default="dev")


@dataclass(frozen=True)
class TagSource:
    """The fields are as in `read_tagged`, with a comma between `columns`."""

    data: str
    format: Format | None = None
    columns: str | None = None
    encoding: str = "utf-8"

    def stream(
        self, split: str | None = None, *, default: str = "train"
    ) -> Iterator[TaggedSentence]:
        """The sentences of `split` or, without one, of `default` if the data is divided."""
        try:
            numbers = None if self.columns is None else [*map(int, self.columns.split(","))]
        except ValueError:
            raise InputError(
                "For a tagger, --columns takes the numbers of the word's and the tag's columns, "
                f"such as 1,3. Received: {shorten(self.columns or '')}"
            ) from None
        split = _split_of(self.data, split, default)
        return iter_tagged(
            self.data, split=split, format=self.format, columns=numbers, encoding=self.encoding
        )

    def read(self, split: str | None = None, *, default: str = "train") -> list[TaggedSentence]:
        """The sentences of `stream` that have a tag."""
        if tagged := [each for each in self.stream(split, default=default) if any(each.tags)]:
            return tagged
        raise InputError(f"{self.data} has words but no tags. Write each word's tag after it.")

    def train_and_dev(
        self, dev: str | None = None
    ) -> tuple[list[TaggedSentence], list[TaggedSentence]]:
        """As in `Source`."""
        train = self.read()
        if dev is None and "dev" not in available_splits(self.data):
            return split_off_dev(train, lambda sentence: [None, *sentence.tags])
        return train, replace(self, data=dev or self.data).read(default="dev")


def _split_of(data: str, split: str | None, default: str) -> str | None:
    return split or (default if available_splits(data) else None)


def _class_of(pair: Pair) -> list[str]:
    return [pair.label] if isinstance(pair.label, str) else []
