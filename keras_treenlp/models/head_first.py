"""Fits a model's output layer and n-gram scores in one go, on a cell that stays as it is.

Each kind of evidence gets a linear model of its own: the cell's vectors, the word vectors, the
n-grams, and any vectors from pre-training. Their shares in the logits follow from how each does on
texts that it has not seen, so one that knows nothing of the task gets none.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from keras_treenlp.cells.pooled import PooledCell
from keras_treenlp.data.ngram_features import count_matrix, damped, ngram_features
from keras_treenlp.data.vectors import WordVectors
from keras_treenlp.layers.ngrams import NgramScores
from keras_treenlp.models.node_head import PhraseHead
from keras_treenlp.models.phrase_vectors import root_features
from keras_treenlp.ngram_forms import word_name
from keras_treenlp.stored.record import Record
from keras_treenlp.text.flat_ngrams import FlatNgrams
from keras_treenlp.training.linear import fit_ridge
from keras_treenlp.trees import Tree
from keras_treenlp.trees.grouping import node_batches
from keras_treenlp.word_forms import normal_form

_MOST_NGRAMS, _MOST_SCORES = 150_000, 4_000_000
_MOST_WORDS = 2_000_000  # Of a larger corpus, a sample bounds the memory.
_MOST_MIXED_ROWS = 5000
# The variance that features are scaled to: the more, the less the penalty holds them back.
_CELL_VARIANCE, _WORD_VARIANCE = 0.1, 1.0
_MOST_SCALE = 4.0
_USUAL_SHARE = 1.0
_MOST_ANCHORS, _ANCHOR_WEIGHT = 60, 10.0
_LEAST_LEANING = 0.2


class _Voice(NamedTuple):
    """One linear model: its answers for unseen rows, and what it adds to the model."""

    held_out: np.ndarray
    usual_share: float
    kernel: np.ndarray | float = 0.0
    ngrams: Sequence[str] = ()
    scores: np.ndarray | None = None


class HeadFit:
    """Takes two steps, since a model must know its n-grams when it is made, and then gives vectors.

    Args:
        trees: Each labelled node is a row to learn from.
        head: One like the model's. It says what the linear models are fitted to.
        pretrained: Word vectors from unlabelled text.
        earlier: A model with the same cell, to learn from too if its head is of the same kind.

    Attributes:
        rows: Those nodes, in random order.
        ngrams: The layer for the model, whose scores `fit` sets.
    """

    def __init__(
        self,
        trees: Iterable[Tree],
        head: PhraseHead,
        pretrained: Sequence[WordVectors] = (),
        earlier: Any = None,
    ) -> None:
        if not head.answers_like(getattr(earlier, "head", None)):
            earlier = None
        recipe = head.recipe
        self._head, self._recipe, self._earlier = head, recipe, earlier
        self.rows = _labelled_nodes(trees, head, recipe.seed or 0)
        self._problem = head.problem(self._truth(self.rows))
        self._on_ngrams = list(self._fit_ngrams(pretrained)) if recipe.ngrams else []
        names = [name for voice in self._on_ngrams for name in voice.ngrams]
        if recipe.ngrams and earlier is not None and earlier.ngrams is not None:
            names += earlier.ngrams.vocabulary.names
        self.ngrams = None
        if recipe.ngrams:
            distinct = list(dict.fromkeys(names))
            self.ngrams = NgramScores(distinct, head.width, recipe.lowercase, name="ngrams")

    def _truth(self, rows: Sequence[Tree]) -> np.ndarray:
        return self._head.numbers([row.label or "" for row in rows])

    def _targets(self, rows: Sequence[Tree]) -> np.ndarray:
        return self._problem.targets(self._truth(rows))

    def _anchors(self) -> list[Tree]:
        """The commonest words that stand in texts of every class alike, such as "the".

        Each is taught to say nothing. Fitted on long texts alone, a head would misread them.
        """
        words, holders = count_matrix(dict.fromkeys(row.tokens()) for row in self.rows)
        counts = holders.sum(axis=0)
        leanings = np.abs(holders.T @ self._targets(self.rows)).max(axis=1) / counts
        common = np.argsort(-counts, kind="stable")[:_MOST_ANCHORS]
        return [Tree(token=words[at]) for at in common if leanings[at] < _LEAST_LEANING]

    def _fit_ngrams(self, pretrained: Sequence[WordVectors]) -> Iterator[_Voice]:
        spelt = [row.tokens() for row in self.rows]
        forms = {word: normal_form(word, self._recipe.lowercase) for word in set().union(*spelt)}
        texts = [[forms[word] for word in words] for words in spelt]
        most = min(_MOST_NGRAMS, _MOST_SCORES // self._head.width)
        names, matrix, scales = ngram_features(texts, most)
        weights, held_out = self._problem.fit_sparse(matrix)
        yield _Voice(held_out, _USUAL_SHARE, ngrams=names, scores=weights * scales[:, None])
        for vectors in pretrained:
            known, table = vectors.words[:most], vectors.matrix[:most]
            table, places = table - table.mean(axis=0), {w: at for at, w in enumerate(known)}
            words, uses = count_matrix([word for word in text if word in places] for text in texts)
            features = damped(uses, texts) @ table[[places[word] for word in words]]
            scale = _scale(features, _WORD_VARIANCE)
            weights, held_out = fit_ridge(scale * features, self._targets(self.rows))
            yield _Voice(held_out, 0.0, 0.0, [*map(word_name, known)], scale * table @ weights)

    def fit(self, model: Any, rehearsal: Sequence[Tree] = ()) -> None:
        """The model's vectors learn the labels of `rehearsal` too."""
        rows, anchors = [*self.rows, *rehearsal], self._anchors()
        features = root_features(model, [*rows, *anchors])
        features[len(rows) :] *= _ANCHOR_WEIGHT**0.5
        targets = np.pad(self._targets(rows), [(0, len(anchors)), (0, 0)])
        voices = [*self._on_ngrams, *self._fit_vectors(model, features, targets)]
        if self._earlier is not None:
            voices.append(self._earlier_voice(features))
        count = min(_MOST_MIXED_ROWS, len(self.rows), *(len(each.held_out) for each in voices))
        shares, bias = self._problem.mix(
            np.stack([voice.held_out[:count] for voice in voices]),
            [voice.usual_share for voice in voices],
        )
        kernel = sum(share * voice.kernel for share, voice in zip(shares, voices, strict=True))
        model.output_layer.set_weights([kernel, bias])
        if model.ngrams is not None:
            _set_scores(model.ngrams, voices, shares)

    def _fit_vectors(
        self, model: Any, features: np.ndarray, targets: np.ndarray
    ) -> Iterator[_Voice]:
        width, classes, cell = features.shape[1], self._head.width, model.encoder.cell
        groups = [([slice(0, width)], _CELL_VARIANCE)]
        if isinstance(cell, PooledCell):
            own, of_nodes, of_words = cell.blocks(width)
            groups = [([own, of_nodes], _CELL_VARIANCE), ([of_words], _WORD_VARIANCE)]
        for blocks, variance in groups:
            scales = np.zeros(width)
            for block in blocks:
                scales[block] = _scale(features[: len(self.rows), block], variance)
            part = slice(blocks[0].start, blocks[-1].stop)
            weights, held_out = fit_ridge(features[:, part] * scales[part], targets)
            kernel = np.zeros((width, classes))
            kernel[part] = weights * scales[part, None]
            yield _Voice(held_out, _USUAL_SHARE, kernel)

    def _earlier_voice(self, features: np.ndarray) -> _Voice:
        """A cell's own output comes first among the features, with or without pooling."""
        earlier, rows = self._earlier, self.rows[:_MOST_MIXED_ROWS]
        old = earlier.output_layer.kernel.numpy()[: features.shape[1]]
        kernel = np.pad(old, [(0, features.shape[1] - len(old)), (0, 0)])
        answers = features[: len(rows)] @ kernel
        if earlier.ngrams is None or self.ngrams is None:
            return _Voice(answers, 1.0, kernel)
        answers += _root_evidence(earlier.ngrams, rows)
        scores = earlier.ngrams.scores.numpy()[1:]
        return _Voice(answers, 1.0, kernel, earlier.ngrams.vocabulary.names, scores)


def _root_evidence(ngrams: NgramScores, trees: Sequence[Tree]) -> np.ndarray:
    texts = [tree.tokens() for tree in trees]
    splits = np.cumsum([0, *map(len, texts)])
    flat = FlatNgrams(Record.of(ngrams.describe()))
    return flat.of_spans([word for text in texts for word in text], splits[:-1], splits[1:])


def _labelled_nodes(trees: Iterable[Tree], head: PhraseHead, seed: int) -> list[Tree]:
    nodes = (node for tree in trees for node in tree.nodes())
    rows = [node for node in nodes if node.label and not head.leaves_out(node.label)]
    random.Random(seed).shuffle(rows)
    return next(node_batches(rows, _MOST_WORDS, size_of=lambda row: len(row.tokens())))


def _scale(features: np.ndarray, variance: float) -> float:
    """Features that hardly vary, as a new cell's, are not blown up: that would fit their noise."""
    found = float(features.var(axis=0).sum())
    return (variance / max(found, variance / _MOST_SCALE**2)) ** 0.5


def _set_scores(ngrams: NgramScores, voices: Sequence[_Voice], shares: np.ndarray) -> None:
    rows = {name: row for row, name in enumerate(ngrams.vocabulary.names, 1)}
    table = np.zeros(ngrams.scores.shape, np.float32)
    for share, voice in zip(shares, voices, strict=True):
        if voice.scores is not None:
            places = np.array([rows.get(name, 0) for name in voice.ngrams], int)
            np.add.at(table, places, share * voice.scores)
    table[0] = 0  # for the n-grams that the layer lacks
    ngrams.scores.assign(table)
