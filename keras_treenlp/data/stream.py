"""Trees that are read anew in each pass, for data larger than memory."""

import glob
import os
import random
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path

import tensorflow as tf

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.io.format_names import Format
from keras_treenlp.io.formats.text_rows import as_forms
from keras_treenlp.io.options import ReadingOptions
from keras_treenlp.io.reading import iter_trees
from keras_treenlp.trees import Tree
from keras_treenlp.trees.texts import IgnoredLabels
from keras_treenlp.trees.tree import Brackets

_OPEN_FILES = 8
_WINDOW_NODES = 200_000


class TreeStream:
    """Stands for a list of trees in `from_trees`, `fit`, `evaluate` and `to_dataset`.

    To shuffle, it reads 8 files at a time, in a new order in each pass, and mixes the trees within
    windows of 200,000 nodes. So a file that is sorted by label must be shuffled beforehand.

    Args:
        source: A path, a pattern such as "shards/*.txt", or a list of those. Or a `tf.data`
            dataset, from TFDS for example, of trees in brackets or of dicts with those as `tree`.
        split: As in `read_trees`, and so are the rest. A dataset takes only `brackets`.
    """

    def __init__(
        self,
        source: PathLike | Iterable[PathLike] | tf.data.Dataset,
        *,
        split: str | None = None,
        format: Format | None = None,
        brackets: Brackets = "label",
        encoding: str = "utf-8",
        ignore_label: IgnoredLabels = (),
    ) -> None:
        self._dataset = _strings_of(source) if isinstance(source, tf.data.Dataset) else None
        if self._dataset is not None and (split or format or as_forms(ignore_label)):
            raise InputError("`split`, `format` and `ignore_label` are for files. Leave them out.")
        self._files = [] if self._dataset is not None else _files_of(source)
        self._brackets = brackets
        options = ReadingOptions(format, brackets, encoding=encoding, ignore_label=ignore_label)
        self._read = lambda file: iter_trees(file, options, split)

    def __iter__(self) -> Iterator[Tree]:
        if self._dataset is None:
            return chain.from_iterable(map(self._read, self._files))
        texts = chain.from_iterable(self._dataset.batch(256).as_numpy_iterator())
        return (Tree.from_string(t.decode(), brackets=self._brackets) for t in texts if t.strip())

    def windows(self, multiple: int, order: random.Random | None) -> Iterator[list[Tree]]:
        """One pass. Each window but the last holds a multiple of so many trees."""
        trees = iter(self) if order is None or not self._files else self._interleaved(order)
        while True:
            window: list[Tree] = []
            nodes = 0
            while nodes < _WINDOW_NODES and (more := list(islice(trees, multiple))):
                window += more
                nodes += sum(len(tree.nodes()) for tree in more)
            if not window:
                return
            if order is not None:
                order.shuffle(window)
            yield window

    def _interleaved(self, order: random.Random) -> Iterator[Tree]:
        waiting = map(self._read, order.sample(self._files, len(self._files)))
        readers = deque(islice(waiting, _OPEN_FILES))
        while readers:
            if (tree := next(readers[0], None)) is None:
                readers.popleft()
                readers.extend(islice(waiting, 1))
            else:
                readers.rotate()
                yield tree


def _files_of(source: PathLike | Iterable[PathLike]) -> list[str]:
    files = []
    for given in [source] if isinstance(source, str | os.PathLike) else source:
        name = str(given)
        found = [name] if Path(name).exists() else sorted(glob.glob(name))  # noqa: PTH207
        if not found:
            raise InputError(f"No file matches {name}. Check the folder and the pattern.")
        files += found
    if not files:
        raise InputError("The list of files is empty.")
    return files


def _strings_of(dataset: tf.data.Dataset) -> tf.data.Dataset:
    if isinstance(dataset.element_spec, Mapping) and "tree" in dataset.element_spec:
        dataset = dataset.map(tf.autograph.experimental.do_not_convert(lambda row: row["tree"]))
    if dataset.element_spec != tf.TensorSpec([], tf.string):
        raise InputError(
            "The dataset must give one tree at a time, as a string of brackets or as a dict with "
            f"that as `tree`. Received: {dataset.element_spec}"
        )
    return dataset
