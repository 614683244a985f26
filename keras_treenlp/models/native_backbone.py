"""An embedding and an encoder, as the native engine sees them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import FunctionType, NoneType
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.compat.keras_internals import layers_of
from keras_treenlp.compat.variable_memory import read_in_place
from keras_treenlp.data.batch_order import BatchOrder
from keras_treenlp.data.flat_trees import FlatTrees
from keras_treenlp.engine.forest import check_aligned, check_ragged
from keras_treenlp.engine.programs import require_float32
from keras_treenlp.errors import InputError
from keras_treenlp.layers import TreeEmbedding, TreeEncoder
from keras_treenlp.layers.ngrams import NgramScores
from keras_treenlp.models.backbone import Backbone
from keras_treenlp.native import ports
from keras_treenlp.native.building import Unsupported
from keras_treenlp.native.forest import Forest
from keras_treenlp.native.program import Program
from keras_treenlp.native.walker import Walkers, Words
from keras_treenlp.training.native_loop import ArrivingTrees, Batch, HeldTrees, NativeData, Step

Arrays = dict[str, Any]
"""Flat arrays for a batch, by the names of the arguments of `native.forest.Forest`.

"evidence" stands for the column `ports.EVIDENCE`.
"""
_PLAIN = (int, float, str, np.number, FunctionType, NoneType)


class _Trace(NamedTuple):
    program: Program | str
    """Or why there is none."""
    settings: list[Any]


class BadTree(InputError, tf.errors.InvalidArgumentError):
    """Of the type that the TensorFlow engine raises too."""

    def __init__(self, message: str) -> None:
        tf.errors.InvalidArgumentError.__init__(self, None, None, message)


def as_ragged(values: np.ndarray, splits: np.ndarray) -> tf.RaggedTensor:
    return tf.RaggedTensor.from_row_splits(values, splits.astype(np.int64), validate=False)


class NativeBackbone:
    """Raises `Unsupported` with the reason, if the cell cannot be compiled."""

    def __init__(self, backbone: Backbone, ngrams: NgramScores | None = None) -> None:
        embedding, encoder = backbone.embedding, backbone.encoder
        if backbone.top_down is not None:
            raise Unsupported("the model has a top-down pass")
        if type(embedding) is not TreeEmbedding or type(encoder) is not TreeEncoder:
            raise Unsupported("the embedding or the encoder is of a subclass")
        require_float32(embedding, "model")
        self.embedding, self.encoder, self.ngrams = embedding, encoder, ngrams
        self.is_binary = encoder.cell.arity == 2
        self._traces: dict[bool, _Trace] = {}
        self._walkers: dict[Program, Walkers] = {}

    def program(self, training: bool) -> Program:
        trace = self._traces.get(training)
        if trace is None or trace.settings != self._settings():
            trace = self._traces[training] = _Trace(self._traced(training), self._settings())
            self._walkers = {}
        if isinstance(trace.program, str):
            raise Unsupported(trace.program)
        return trace.program

    def _traced(self, training: bool) -> Program | str:
        dropout = self.embedding.dropout if training else 0.0
        try:
            return self.encoder.program(bool(self.embedding.num_categories), training, dropout)
        except Unsupported as reason:
            return str(reason)

    def _settings(self) -> list[Any]:
        """The layers' plain attributes, such as a rate, which a program holds as constants."""
        layers = [self.embedding, *layers_of(self.encoder)]
        values = [value for layer in layers for value in list(vars(layer).values())]
        return [value for value in values if isinstance(value, _PLAIN)]

    def seed_for(self, program: Program) -> int:
        """Outside training. A cell may draw there too, as for Monte Carlo dropout."""
        return int(self.encoder.draw_seed()) if program.is_random() else 0

    def words(self, read: Callable[[keras.Variable], np.ndarray], training: bool) -> Words:
        embedding = self.embedding
        words = Words(read(embedding.words), embedding.fixed and read(embedding.fixed.words))
        if training and embedding.word_dropout:
            return words._replace(
                counts=read(embedding.word_counts), dropout=embedding.word_dropout
            )
        return words

    def arrays_of_trees(self, trees: FlatTrees, has_head: bool = True) -> Arrays:
        embedding = self.embedding
        words = embedding.number_tokens(tf.constant(trees.tokens.values)).numpy()
        arrays = {"splits": trees.splits, "parents": trees.parents, "positions": trees.positions}
        if embedding.num_categories:
            ids = embedding.category_ids.lookup(tf.constant(trees.categories.values))
            arrays["categories"] = ids.numpy()[trees.categories.rows]
        if self.ngrams is not None and has_head:
            tokens = tf.gather(tf.constant(trees.tokens.values), trees.tokens.rows)
            arrays["evidence"] = self.evidence(arrays, tokens)
        return arrays | {"words": words[trees.tokens.rows]}

    def evidence(self, arrays: Arrays, tokens: tf.Tensor) -> np.ndarray:
        """The n-gram scores of the nodes, each of which has one of `tokens`."""
        assert self.ngrams is not None
        columns: Arrays = {key: arrays[key] for key in ("parents", "positions") if key in arrays}
        columns["tokens"] = tokens
        trees = {key: as_ragged(values, arrays["splits"]) for key, values in columns.items()}
        return self.ngrams.of_nodes(trees).numpy()

    def arrays_of_batch(self, inputs: Mapping[str, tf.RaggedTensor]) -> Arrays:
        """Works in a graph."""
        check_ragged(inputs, "parents", "tokens")
        tokens = inputs["tokens"].flat_values
        words = (
            tf.maximum(tokens, -1)
            if tokens.dtype.is_integer
            else self.embedding.number_tokens(tokens)
        )
        arrays = {"splits": inputs["parents"].row_splits, "parents": inputs["parents"].flat_values}
        if "positions" in inputs:
            arrays["positions"] = inputs["positions"].flat_values
        if self.embedding.num_categories:
            arrays["categories"] = self.embedding.look_up_categories(inputs)
        if self.ngrams is not None:
            arrays["evidence"] = self.ngrams.of_nodes(inputs)
        with tf.control_dependencies([check_aligned(inputs, "tokens")]):
            return arrays | {"words": tf.identity(words)}

    def forest(self, arrays: Arrays, **of_head: Any) -> Forest:
        if "evidence" in arrays:
            arrays = dict(arrays)
            evidence = {ports.EVIDENCE: arrays.pop("evidence")}
            of_head["columns"] = of_head.get("columns", {}) | evidence
        try:
            forest = Forest(**arrays, is_binary=self.is_binary, **of_head)
        except InputError as error:
            raise BadTree(str(error)) from None
        if 0 < (count := self.encoder.num_categories) < forest.limits["categories"]:
            raise BadTree(f"A category id is not below {count}.")
        return forest

    def unlabelled(self, data: Any, batch_size: int, has_head: bool = True) -> NativeData:
        """From trees, or from batches of them."""
        if not isinstance(data, tf.data.Dataset):
            trees = FlatTrees(data)
            return HeldTrees(
                self.forest(self.arrays_of_trees(trees, has_head)),
                BatchOrder(trees.sizes, batch_size),
            )

        @tf.autograph.experimental.do_not_convert
        def flatten(inputs: Any, *_: Any) -> Arrays:
            return self.arrays_of_batch(inputs)

        return ArrivingTrees(data.map(flatten, synchronous=True), self.forest)

    def walkers(self, program: Program) -> Walkers:
        return self._walkers.setdefault(program, Walkers(program, self.is_binary))

    @contextmanager
    def predicting(self, program: Program, weights: Mapping[str, keras.Variable]) -> Iterator[Step]:
        """A step that gives a batch's output per node, and where each tree's rows begin.

        The trees of a batch must follow each other in their forest.
        """
        arrays = {name: read_in_place(weight) for name, weight in weights.items()}
        with self.walkers(program).lend() as walker:
            walker.use_weights(arrays, self.words(read_in_place, training=False))

            def step(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
                forest, trees = batch
                outputs = walker.use_forest(forest)
                walker.run(trees, self.seed_for(program))
                splits = forest.splits[trees[0] : trees[-1] + 2] if len(trees) else forest.splits
                return outputs[splits[0] : splits[-1]], splits - splits[0]

            yield step
