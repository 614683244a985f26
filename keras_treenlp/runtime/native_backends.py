"""Runs the programs of a description, for each kind of model that `models.description` writes."""

from collections.abc import Iterable, Sequence
from itertools import filterfalse
from typing import Any, NoReturn

import numpy as np

from keras_treenlp.data.flat_trees import FlatTrees, nodes_and_parents
from keras_treenlp.engine_names import NATIVE
from keras_treenlp.native import ports
from keras_treenlp.native.forest import Forest
from keras_treenlp.runtime.backend import Backend
from keras_treenlp.stored.network import Network
from keras_treenlp.stored.record import BadRecord, Record
from keras_treenlp.text.batches import parse_flat
from keras_treenlp.text.flat_ngrams import FlatNgrams
from keras_treenlp.text.flat_parser import FlatParser
from keras_treenlp.text.lexicon import Lexicon, Spelling, read_spelling
from keras_treenlp.trees import Text, Tree
from keras_treenlp.trees.examples import TaggedSentence
from keras_treenlp.trees.grouping import node_batches

_FLOATS_PER_BATCH = 2**22


class NativeBackend(Backend):
    """Reads and checks all of its record at once. `head` gives the predictions, if any."""

    engine = NATIVE
    head: Network | None = None

    def __init__(self, record: Record, parser: FlatParser | None) -> None:
        self._parser = parser
        self._lexicon = Lexicon(record.part("embedding"))

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "A predictor holds machine code, so it cannot be pickled or sent to another process. "
            "Call `tn.load_predictor` in each process, or share this one between threads."
        )

    @property
    def parser(self) -> FlatParser | None:
        return self._parser

    def unknown(self, words: Iterable[str]) -> set[str]:
        return {word for word in words if not self._lexicon.look_up(word)}


class OnTrees(NativeBackend):
    """A cell, with the head in the same walk."""

    def __init__(self, record: Record, parser: FlatParser | None) -> None:
        super().__init__(record, parser)
        self._is_binary = record.flag("is_binary")
        self._has_categories = bool(record.part("embedding").strings("categories"))
        self._encoder = Network(record.equations("vectors"), self._is_binary, self._lexicon.words)
        self._ngrams = FlatNgrams(record.part("ngrams")) if record.has("ngrams") else None
        if record.has("walk"):
            columns = {ports.EVIDENCE: (self._ngrams.classes,)} if self._ngrams else None
            walk = record.equations("walk")
            self.head = Network(walk, self._is_binary, self._lexicon.words, columns)

    def unknown(self, words: Iterable[str]) -> set[str]:
        found = super().unknown(words)
        return set(filterfalse(self._ngrams.knows, found)) if self._ngrams else found

    def outputs(self, batch: Sequence[Tree], roots_only: bool) -> np.ndarray:
        return self._walk(self.head or self._encoder, batch, roots_only)

    def vectors(self, trees: Sequence[Tree], roots_only: bool) -> np.ndarray:
        return self._walk(self._encoder, trees, roots_only)

    def outputs_of_texts(self, texts: Sequence[Text], parser: FlatParser, warn: bool) -> np.ndarray:
        parsed = parse_flat(texts, parser, warn)
        words = np.append(self._lexicon.ids(parsed.tokens), -1)[parsed.leaves]
        network, columns = self.head or self._encoder, {}
        if self._ngrams and network is self.head:
            roots = parsed.splits[:-1]
            stops = (parsed.last[roots] + 1).cumsum()
            evidence = np.zeros((len(words), self._ngrams.classes), np.float32)
            evidence[roots] = self._ngrams.of_spans(parsed.tokens, np.append(0, stops[:-1]), stops)
            columns[ports.EVIDENCE] = evidence
        return self._run(network, parsed.splits, parsed.parents, words, True, columns=columns)

    def _walk(self, network: Network, trees: Sequence[Tree], roots_only: bool) -> np.ndarray:
        # `FlatTrees` would also list the labels, and takes longer than the walk of one small tree.
        nodes: list[Tree] = []
        parents: list[int] = []
        splits = [0]
        for tree in trees:
            nodes += nodes_and_parents(tree, parents)
            splits.append(len(nodes))
        more: dict[str, Any] = {}
        if {node.position for node in nodes} != {None}:
            more["positions"] = [position for tree in trees for position in tree.positions()]
        if self._has_categories:
            more["categories"] = self._lexicon.category_ids(node.category or "" for node in nodes)
        tokens = [node.token or "" for node in nodes]
        if self._ngrams and network is self.head:
            arrays = splits, parents, more.get("positions", range(len(nodes)))
            more["columns"] = {
                ports.EVIDENCE: self._ngrams.of_nodes(tokens, *map(np.array, arrays))
            }
        words = self._lexicon.ids(tokens)
        return self._run(network, splits, np.array(parents, np.int32), words, roots_only, **more)

    def _run(
        self, network: Network, splits: Any, parents: np.ndarray, words: np.ndarray,
        roots_only: bool, **more: Any,
    ) -> np.ndarray:  # fmt: skip
        scored = parents < 0 if roots_only else None
        rows = network.run(Forest(splits, parents, words, self._is_binary, scored=scored, **more))
        return rows if scored is None else rows[scored]


class OnPairs(OnTrees):
    """A cell, and a head on the roots of two trees."""

    head: Network

    def __init__(self, record: Record, parser: FlatParser | None) -> None:
        super().__init__(record, parser)
        columns = {ports.INPUTS: (2, *self._encoder.shape)}
        self.head = Network(record.equations("head"), columns=columns)

    def outputs(self, batch: Sequence[Tree], roots_only: bool) -> np.ndarray:
        roots = self.vectors(batch, roots_only=True)
        return self.head.on_rows({ports.INPUTS: roots.reshape(len(batch) // 2, -1)})


class OnWords(NativeBackend):
    """A head on a window of words."""

    head: Network

    def __init__(self, record: Record, parser: FlatParser | None) -> None:
        super().__init__(record, parser)
        self._window = record.integer("window", 1, 2**24)
        if not self._window % 2:
            raise BadRecord("its window has no middle")
        self._tables: list[Lexicon | Spelling] = [self._lexicon]
        if spelling := read_spelling(record):
            self._tables.append(spelling)
        self._width = self._window * sum(table.width for table in self._tables)
        self.head = Network(record.equations("head"), columns={ports.INPUTS: (self._width,)})

    def outputs(self, batch: Sequence[TaggedSentence], roots_only: bool) -> np.ndarray:
        sentences = [sentence.words for sentence in batch]
        parts = node_batches(sentences, _FLOATS_PER_BATCH // self._width, size_of=len)
        return np.concatenate([self.head.on_rows({ports.INPUTS: self._windows(p)}) for p in parts])

    def _windows(self, sentences: list[Sequence[str]]) -> np.ndarray:
        """Gives `[word, window * width]`, with zeros beyond each sentence."""
        words = [word for sentence in sentences for word in sentence]
        vectors = np.concatenate([table.vectors(words) for table in self._tables], axis=1)
        reach, sizes = self._window // 2, [*map(len, sentences)]
        places = np.arange(len(words)) + reach * np.repeat(np.arange(len(sizes)) + 1, sizes)
        spaced = np.zeros((len(words) + reach * (len(sizes) + 1), vectors.shape[1]), np.float32)
        spaced[places] = vectors
        return spaced[places[:, None] + np.arange(-reach, reach + 1)].reshape(-1, self._width)

    def vectors(self, trees: Sequence[Tree], roots_only: bool) -> np.ndarray:
        """Nothing composes phrases here, so a node's vector is the mean of its words'."""
        flat = FlatTrees(trees)
        counts = (flat.tokens.rows > 0).astype(np.float32)[:, None]
        sums = self._lexicon.vectors(flat.tokens.values)[flat.tokens.rows] * counts
        parents = flat.parents + flat.splits[:-1].repeat(flat.sizes)
        for node in np.flatnonzero(flat.parents >= 0)[::-1]:
            sums[parents[node]] += sums[node]
            counts[parents[node]] += counts[node]
        means = sums / counts.clip(1)
        return means[flat.splits[:-1]] if roots_only else means
