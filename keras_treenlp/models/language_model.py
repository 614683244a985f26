"""The recurrent language model. `tn.pretrain(corpus, "language_model")` makes it."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.cells import ChildSumLSTMCell
from keras_treenlp.data.corpus import as_word_rows
from keras_treenlp.data.dataset import as_batch
from keras_treenlp.data.nbest import Ranking, best_first
from keras_treenlp.data.stream import TreeStream
from keras_treenlp.data.vocabulary import count_words
from keras_treenlp.engine.forest import Forest, indices_of
from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.layers import TreeEmbedding, TreeEncoder
from keras_treenlp.layers.lookup import normalize_words
from keras_treenlp.layers.word_softmax import WordSoftmax
from keras_treenlp.models.base import Inputs
from keras_treenlp.models.heads import NoLabelsHead
from keras_treenlp.models.text_input import listed
from keras_treenlp.models.unsupervised import WordModel
from keras_treenlp.text.tokens import checked_texts
from keras_treenlp.text.unknown_words import UnknownWords
from keras_treenlp.training.recipe import RecipeLike
from keras_treenlp.training.task_metrics import Perplexity
from keras_treenlp.trees import Tree
from keras_treenlp.trees.grouping import BATCH_NODES, node_batches
from keras_treenlp.trees.texts import Example, LocatedTree

_as_written = tf.autograph.experimental.do_not_convert


class NextWordHead(NoLabelsHead):
    monitors = ("perplexity", "loss")

    def own_metrics(self) -> list[keras.metrics.Metric]:
        return [Perplexity()]

    def adapt_metric(self, metric: Any) -> Any:
        """A saved file lists the head's own metric as one that was given."""
        return metric if isinstance(metric, Perplexity) else super().adapt_metric(metric)


@keras.saving.register_keras_serializable("keras_treenlp")
class LanguageModel(WordModel):
    """Predicts each word of a text, and then its end, from all the words before.

    That is the model of Mikolov et al. (2011), with an LSTM, and with one vector per word for
    input and output. Calling it gives ragged log-probabilities, `[text, (word or end)]`.
    """

    own_layers = ("lstm", "projection", "softmax")

    def __init__(self, embedding: TreeEmbedding, recipe: RecipeLike, **kwargs: Any) -> None:
        super().__init__(embedding, recipe, **kwargs)
        units, width = self.recipe.units, self.recipe.embedding_dim
        remedy = "A language model's loss is the log-probability of its texts."
        self.head = NextWordHead(self.recipe, self.variable_dtype, remedy)
        # On a chain of words a Tree-LSTM is an LSTM, which needs no padding and runs natively.
        cell = ChildSumLSTMCell(units, dtype=self.dtype_policy)
        self.lstm = TreeEncoder(cell, dropout=self.recipe.composition_dropout, name="lstm")
        self.lstm.walks_chains = True
        self.lstm.build({"vectors": (None, width)})
        self.output_dropout = keras.layers.Dropout(self.recipe.dropout, dtype=self.dtype_policy)
        self.projection = keras.layers.Dense(width, dtype=self.variable_dtype, name="projection")
        self.projection.build((None, units + 1))
        self.softmax = WordSoftmax(dtype=self.variable_dtype, name="softmax")
        self.softmax.build((None, width))
        self.finish()

    def start_bias(self, tokens: Counter[str]) -> None:
        """Starts out predicting how often each word occurs among `tokens`."""
        counts = count_words(tokens, self.recipe.lowercase)
        known = [counts[word] for word in self.embedding.vocabulary]
        rows = np.array([counts.total() - sum(known), *known]) + 1
        table = self.embedding.words.numpy()
        # The end has a bias of 0, and so starts as likely as the most frequent word.
        table[:, -1] = np.log(rows / rows.max())
        self.embedding.words.assign(table)

    def call(self, inputs: Inputs, training: bool = False) -> tf.RaggedTensor:
        words, table = self._word_ids(inputs), self.embedding.words.value
        states = self.output_dropout(self._read(words, bool(training)), training=training)
        # Each word follows the state before it. The first follows zeros, flagged in one more unit.
        states = tf.pad(tf.cast(states, self.variable_dtype), [[0, 0], [0, 1]])
        width, texts = states.shape[1], words.nrows()
        starts = tf.one_hot(tf.fill([texts, 1], width - 1), width, dtype=states.dtype)
        contexts = self.projection(tf.concat([starts, words.with_values(states)], axis=1).values)
        targets = tf.concat([words, tf.fill([texts, 1], table.shape[0])], axis=1)
        log_softmax = self.softmax.sampled if training else self.softmax.exact
        return targets.with_values(log_softmax(contexts, targets.values, table))

    def _word_ids(self, trees: Inputs) -> tf.RaggedTensor:
        """In the order of the text. A drawn-out word is unknown, or it would score as another."""
        has_word = tf.not_equal(trees["tokens"], "")
        words = tf.ragged.boolean_mask(trees["tokens"], has_word)
        positions = tf.cast(tf.ragged.boolean_mask(trees["positions"], has_word).values, tf.int64)
        order = tf.argsort(tf.cast(words.value_rowids(), tf.int64) * 2**32 + positions)
        forms = normalize_words(tf.gather(words.values, order), self.recipe.lowercase)
        return words.with_values(self.embedding.word_ids.lookup(forms))

    def _read(self, words: tf.RaggedTensor, training: bool) -> tf.Tensor:
        """Gives (words, units): the state after each word."""
        vectors, rows = self.embedding.distinct_words(words.values, training)
        nodes = tf.range(tf.size(rows))
        ends = tf.cast(tf.gather(words.row_limits(), words.value_rowids()), tf.int32)
        chains = Forest(tf.where(nodes + 1 < ends, nodes + 1, -1), nodes >= 0, nodes)
        return self.lstm.encode(chains, vectors[:, :-1], rows, None, training)

    def compute_loss(
        self, x: Any = None, y: Any = None, y_pred: Any = None, sample_weight: Any = None,
        training: bool = True,
    ) -> tf.Tensor:  # fmt: skip
        return self.with_penalties(-tf.reduce_mean(y_pred.values))

    def as_examples(self, x: Any, y: Any) -> Any:
        if isinstance(x := super().as_examples(x, y), tf.data.Dataset | TreeStream):
            return x
        return list(as_word_rows(_as_examples(x), "refuse"))

    def batch_stream(
        self, stream: TreeStream, batch_size: int, seed: int | None
    ) -> tf.data.Dataset:
        return super().batch_stream(stream, batch_size, seed).flat_map(_as_written(_in_parts))

    @functools.cached_property
    def unknown_words(self) -> UnknownWords:
        return UnknownWords(self.embedding.vocabulary, self.recipe.lowercase)

    def score(self, texts: Iterable[Any]) -> np.ndarray:
        """The natural logarithm of the probability of each text, or of each tree's words.

        An unknown word also pays for its spelling, so that nonsense is unlikely.
        """
        return self.score_examples(_as_examples(texts))

    def score_examples(self, examples: Iterable[Example]) -> np.ndarray:
        """As `score`, for what a reader gives."""
        spelling, found = self.unknown_words.score, self.score_words(examples)
        return np.array([scores.sum() + spelling(words) for words, scores in found])

    def score_words(self, examples: Iterable[Example]) -> Iterator[tuple[list[str], np.ndarray]]:
        """Yields each example's words, and the log-probability of each word and then of the end.

        As in a perplexity, all unknown words count as one and the same word here.
        """
        self.make_predict_function()
        for trees in node_batches(as_word_rows(examples, "refuse")):
            found = self.predict_function([(as_batch(trees),)])
            scores = np.split(found.values.numpy().astype(float), found.row_splits.numpy()[1:-1])
            yield from zip((tree.tokens() for tree in trees), scores, strict=True)

    def rerank(
        self,
        hypotheses: Iterable[str],
        scores: Sequence[float] | None = None,
        weight: float = 1.0,
        word_bonus: float = 0.0,
    ) -> list[str]:
        """Sorts one n-best list, best first, by `scores + weight * self.score(hypotheses)`.

        `scores` are the recognizer's own, if it has any, and higher is better. `word_bonus` is
        added for each word, since a language model favours short hypotheses.
        """
        ranking, texts = Ranking(weight, word_bonus), [h.text for h in checked_texts(hypotheses)]
        totals = ranking.totals(texts, self.score(texts), scores)
        return [texts[index] for index in best_first(totals)]

    def embed(self, *args: Any, **kwargs: Any) -> Any:
        """The means of the word vectors, without the bias that ends each word's row."""
        return super().embed(*args, **kwargs)[..., :-1]

    def predict(self, x: Iterable[Any], *args: Any, **kwargs: Any) -> np.ndarray:
        """The same as `score`."""
        return self.score(x)

    def export(self, filepath: PathLike, *args: Any, **kwargs: Any) -> None:
        raise InputError("A language model has no export. Use `score`, or `treenlp predict`.")


def _as_examples(texts: Iterable[Any]) -> Sequence[Example]:
    items = listed(texts)
    if isinstance(items, list) and all(isinstance(each, Tree) for each in items):
        return [LocatedTree(tree, "trees", index) for index, tree in enumerate(items)]
    return checked_texts(items)


def _in_parts(inputs: Inputs, labels: tf.RaggedTensor) -> tf.data.Dataset:
    """Cuts a batch of long texts into several, which bounds the memory of a step."""
    parts = labels.row_starts() // BATCH_NODES

    def take(part: tf.Tensor) -> Any:
        texts = indices_of(tf.equal(parts, part))
        return tf.nest.map_structure(lambda each: tf.gather(each, texts), (inputs, labels))

    return tf.data.Dataset.from_tensor_slices(tf.unique(parts).y).map(_as_written(take))
