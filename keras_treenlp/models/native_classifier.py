"""A classifier's steps of `fit` and `evaluate`, whole in native code."""

import abc
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.compat.variable_memory import VariableMemory
from keras_treenlp.data.batch_order import BatchOrder
from keras_treenlp.data.flat_trees import FlatTrees
from keras_treenlp.data.stream import TreeStream
from keras_treenlp.models.base import TaskModel
from keras_treenlp.models.class_labels import NO_LABEL
from keras_treenlp.models.native_backbone import Arrays, BadTree, as_ragged
from keras_treenlp.models.native_sparsity import Sparsity
from keras_treenlp.models.node_head import ArrayNodes
from keras_treenlp.models.node_model import NodeModel
from keras_treenlp.native import heads
from keras_treenlp.native.building import Unsupported
from keras_treenlp.native.forest import Forest
from keras_treenlp.native.gradients import with_gradients
from keras_treenlp.native.program import Program
from keras_treenlp.native.walker import Walker
from keras_treenlp.training.losses import NodeLoss, weights_per_node
from keras_treenlp.training.native_logs import NativeLogs
from keras_treenlp.training.native_loop import (
    ArrivingTrees,
    Batch,
    HeldTrees,
    NativeData,
    NativeSteps,
    Step,
)
from keras_treenlp.training.native_update import WORDS, NativeUpdate, penalties
from keras_treenlp.trees.examples import require_trees

_MOST_HELD_EVIDENCE = 2**25  # floats


def program_weights(model: TaskModel) -> dict[str, keras.Variable]:
    output = {heads.KERNEL: model.output_layer.kernel, heads.BIAS: model.output_layer.bias}
    return model.encoder.program_weights() | output


class NativeNodeSteps(NativeSteps):
    """Serves one call of `fit` or `evaluate`, for a model with an output layer on every node."""

    def __init__(self, model: Any, metrics: Sequence[keras.Metric] = ()) -> None:
        self._model, self._backbone = model, model.native_backbone()
        self._logs = NativeLogs([model.metrics[0], *metrics])
        self._weights, self._scale = program_weights(model), np.ones((), np.float32)

    @abc.abstractmethod
    def _with_loss(self, encoder: Program, dropout: float) -> Program:
        """Completes the encoder's program with the output layer and the loss."""

    def _for_metrics(self, batch: Batch, outputs: np.ndarray, counts: np.ndarray) -> Any:
        """What `NativeLogs` counts."""
        return counts

    def _bind(
        self, walker: Walker, memory: VariableMemory, trained: set[int], **more: np.ndarray
    ) -> None:
        def read(variable: keras.Variable) -> np.ndarray:
            return memory.array(
                variable, writable=id(variable) in trained and 0 not in variable.shape
            )

        arrays = {name: read(weight) for name, weight in self._weights.items()}
        words = self._backbone.words(read, training=bool(trained))
        walker.use_weights(arrays | {heads.LOSS_SCALE: self._scale} | more, words)

    def _start_compiling(self) -> None:
        """LLVM needs no interpreter lock, so it works while Python flattens the trees."""
        model, backbone = self._model, self._backbone
        trainable = set(map(id, model.trainable_weights))
        named = self._weights | {WORDS: backbone.embedding.words}
        self._trained = {name: weight for name, weight in named.items() if id(weight) in trainable}
        encoder = backbone.program(training=True)
        program = self._with_loss(encoder, model.output_dropout.rate)
        program = heads.with_activation_cost(program) if model.recipe.sparsity else program
        program = with_gradients(program, self._trained, WORDS in self._trained)
        compiler = ThreadPoolExecutor(1)
        self._walker = compiler.submit(Walker, program, backbone.is_binary)
        compiler.shutdown(wait=False)

    @contextmanager
    def training(self) -> Iterator[Step]:
        model, backbone, recipe = self._model, self._backbone, self._model.recipe
        trainable, trained = set(map(id, model.trainable_weights)), self._trained
        sparsity = None
        if recipe.sparsity:
            sparsity = Sparsity(backbone, recipe.sparsity, recipe.sparsity_target)
        walker = self._walker.result()
        update = NativeUpdate(
            walker, trained, backbone.embedding.regularizer, model.optimizer, model.average
        )
        seeds = backbone.embedding.seed_generator.state

        def step(batch: Batch) -> dict[str, float]:
            forest, trees = batch
            if memory.is_outdated:
                for each in (walker, sparsity.walker) if sparsity else (walker,):
                    self._bind(each, memory, trainable, **(sparsity.weights if sparsity else {}))
                self._logs.use(memory)
                self._seeds = memory.array(seeds)
                update.use(memory)
            seed = _next_seed(self._seeds)
            correction = sparsity.prepare(batch, seed) if sparsity else 0.0
            self._scale[()] = 1 / max(len(trees), 1)
            outputs = walker.use_forest(forest)
            loss, counts = walker.run(trees, seed, then=update)
            seen = self._for_metrics(batch, outputs, counts)
            return self._logs.add(loss + correction + update.penalty, len(trees), seen)

        with VariableMemory() as memory:
            yield step

    @contextmanager
    def testing(self) -> Iterator[Step]:
        backbone = self._backbone
        program = self._with_loss(backbone.program(training=False), 0.0)
        penalty = 0.0

        def step(batch: Batch) -> dict[str, float]:
            nonlocal penalty
            forest, trees = batch
            if memory.is_outdated:
                self._bind(walker, memory, trained=set())
                self._logs.use(memory)
                weights = [each for each in self._model.trainable_weights if each.regularizer]
                penalty = sum(_penalty(w.regularizer, memory.array(w, False)) for w in weights)
                memory.is_outdated = False
            self._scale[()] = 1 / max(len(trees), 1)
            outputs = walker.use_forest(forest)
            loss, counts = walker.run(trees, backbone.seed_for(program))
            seen = self._for_metrics(batch, outputs, counts)
            return self._logs.add(loss + penalty, len(trees), seen)

        with VariableMemory() as memory, backbone.walkers(program).lend() as walker:
            yield step


class NativeLabelSteps(NativeNodeSteps):
    """For a model whose `PhraseHead` makes targets of the labels of trees."""

    def __init__(self, model: NodeModel) -> None:
        own, self._head = model.metrics[1], model.head
        if not own.built:  # Keras builds them from a first batch: this one has no label.
            splits, outputs = np.arange(2), np.ones((1, *self._head.shape), np.float32)
            unlabelled = as_ragged(self._head.numbers([""]), splits)
            model.compute_metrics(None, unlabelled, as_ragged(outputs, splits))
        super().__init__(model, own.metrics)
        self._has_evidence = model.ngrams is not None

    @staticmethod
    @abc.abstractmethod
    def check_loss(loss: Any, head: Any) -> None:
        """Raises `Unsupported`, unless it is the one that `_with_loss` writes."""

    @abc.abstractmethod
    def _forest(
        self, arrays: Arrays, targets: np.ndarray, weights: Any, class_weight: Any, training: bool
    ) -> Forest:
        """From the head's `numbers` and any sample weight, for each node."""

    def _held_floats(self) -> int:
        """Those for the head, per node of a forest."""
        return self._head.width * self._has_evidence

    def labelled(
        self,
        data: Any,
        batch_size: int,
        seed: int | None,
        sample_weight: Any,
        class_weight: Any,
        training: bool,
    ) -> NativeData:
        model = self._model
        if training:
            self._start_compiling()
        if isinstance(data, tf.data.Dataset | TreeStream) or self._is_too_much_to_hold(data):
            batches = model.labelled_batches(data, batch_size, seed, sample_weight, class_weight)
            flatten = tf.autograph.experimental.do_not_convert(self._flatten)

            def to_forest(element: tuple[Arrays, np.ndarray, np.ndarray]) -> Forest:
                if len(element[1]) != len(element[0]["parents"]):
                    raise BadTree("Inputs differ in their nodes.")
                return self._forest(*element, class_weight=None, training=training)

            return ArrivingTrees(batches.map(flatten, synchronous=True).prefetch(2), to_forest)
        examples, sample_weight = model.usable_with_weights(data, sample_weight)
        trees = FlatTrees(examples)
        targets = self._head.numbers(trees.labels.values.tolist())[trees.labels.rows]
        arrays, weights = self._backbone.arrays_of_trees(trees), trees.node_weights(sample_weight)
        forest = self._forest(arrays, targets, weights, class_weight, training)
        return HeldTrees(forest, BatchOrder(trees.sizes, batch_size, seed))

    def _is_too_much_to_hold(self, trees: Any) -> bool:
        """Then the head's inputs for each batch are worked out when its turn comes."""
        if not (self._held_floats() and isinstance(trees, list)):
            return False
        nodes = sum(len(tree.nodes()) for tree in require_trees(trees))
        return nodes * self._held_floats() > _MOST_HELD_EVIDENCE

    def _flatten(
        self, inputs: Any, targets: tf.RaggedTensor, weights: Any = None
    ) -> tuple[Any, ...]:
        weights = weights_per_node(targets, weights, tf.float32)
        return self._backbone.arrays_of_batch(inputs), targets.values, weights


class NativeClassifier(NativeLabelSteps):
    """The loss is the cross-entropy of each node's label."""

    @staticmethod
    def check_loss(loss: Any, head: Any) -> None:
        if type(loss) is not NodeLoss or not _is_cross_entropy(loss.loss):
            raise Unsupported("the loss is not the sparse cross-entropy")

    def _with_loss(self, encoder: Program, dropout: float) -> Program:
        return heads.with_cross_entropy(encoder, self._head.width, dropout, self._has_evidence)

    def _forest(
        self, arrays: Arrays, targets: np.ndarray, weights: Any, class_weight: Any, training: bool
    ) -> Forest:
        head, sizes = self._model.head, np.diff(arrays["splits"])
        labels = head.scored_columns(targets, ArrayNodes(sizes)).clip(NO_LABEL)
        weights = np.ones(len(targets), np.float32) if weights is None else weights
        targets, weights = head.array_terms(targets, weights, sizes, class_weight, training)
        sees_all = training and bool(self._model.recipe.sparsity)
        return self._backbone.forest(
            arrays,
            labels=labels,
            columns={heads.TARGETS: targets, heads.WEIGHTS: weights},
            scored=(targets >= 0) | sees_all,
        )


def _is_cross_entropy(loss: Any) -> bool:
    if type(loss) is keras.losses.SparseCategoricalCrossentropy:
        return loss.get_config()["ignore_class"] is None
    return loss is keras.losses.sparse_categorical_crossentropy


def _penalty(regularizer: keras.Regularizer, values: np.ndarray) -> float:
    l1, l2 = penalties(regularizer)
    with np.errstate(all="ignore"):
        return float(l1 * np.abs(values).sum() + l2 * np.square(values).sum())


def _next_seed(state: np.ndarray) -> int:
    """Moves the state of a `SeedGenerator` on, as Keras does."""
    seed, count = state.tolist()
    state[1] = count + 1
    return (seed * 0x9E3779B1 + count * 0x85EBCA77) % 2**31
