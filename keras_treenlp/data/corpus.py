"""Unlabelled text, split or parsed once and then read from disk in each pass."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from keras_treenlp.data.stream import TreeStream
from keras_treenlp.errors import InputError
from keras_treenlp.text.batches import example_batches
from keras_treenlp.text.flat_tokenizer import split_texts
from keras_treenlp.trees.grouping import node_batches
from keras_treenlp.trees.texts import Example, Text, TooLong
from keras_treenlp.trees.tree import Tree, from_rows, to_rows

_NODES_PER_SHARD = 50_000


class Corpus(TreeStream):
    """Trees without their labels, in temporary files that go when this does."""

    def __init__(self, trees: Iterable[Tree], keeps_single_words: bool = False) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="treenlp-")
        files: list[Path] = []
        fewest, amount = (1, "one") if keeps_single_words else (2, "two")
        worded = (to_rows(tree) for tree in trees if len(tree.tokens()) >= fewest)
        for shard in node_batches(worded, _NODES_PER_SHARD, size_of=len):
            files.append(file := Path(self._folder.name, f"{len(files)}.json"))
            lines = (json.dumps([(None, *row[1:]) for row in rows]) + "\n" for rows in shard)
            file.write_text("".join(lines), encoding="ascii")
        if not files:
            raise InputError(f"The unlabelled text has no sentence of {amount} or more words.")
        super().__init__(files)
        self._read = _read_shard


def _read_shard(file: str) -> Iterator[Tree]:
    with Path(file).open(encoding="ascii") as lines:
        for line in lines:
            yield from_rows(json.loads(line))


def as_word_rows(examples: Iterable[Example], too_long: TooLong) -> Iterator[Tree]:
    """Each example as a root over its words, which needs no parser."""
    for batch in example_batches(examples, too_long):
        texts = [each.text for each in batch if isinstance(each, Text)]
        split = iter(split_texts(texts, reads_escapes=True) if texts else [])
        for each in batch:
            words = next(split).tokens if isinstance(each, Text) else each.tree.tokens()
            yield Tree(children=[Tree(token=word) for word in words])
