"""A classifier's whole steps in native code."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.compat.keras_internals import compile_arguments, layers_of
from keras_treenlp.compat.variable_memory import VariableMemory
from keras_treenlp.data.batch_order import BatchOrder
from keras_treenlp.data.flat_trees import FlatTrees
from keras_treenlp.data.stream import TreeStream
from keras_treenlp.errors import InputError
from keras_treenlp.models.class_labels import NO_LABEL
from keras_treenlp.models.native_backbone import Arrays, BadTree, NativeBackbone, as_ragged
from keras_treenlp.models.native_texts import HeldTexts
from keras_treenlp.models.node_head import ArrayNodes, NodeHead
from keras_treenlp.models.node_model import NodeModel
from keras_treenlp.native import heads
from keras_treenlp.native.building import Unsupported
from keras_treenlp.native.forest import Forest
from keras_treenlp.native.gradients import with_gradients
from keras_treenlp.native.walker import Walker
from keras_treenlp.training.losses import NodeLoss, weights_per_node
from keras_treenlp.training.native_logs import NativeLogs, check_metrics
from keras_treenlp.training.native_loop import (
    ArrivingTrees,
    Batch,
    HeldTrees,
    NativeData,
    NativeSteps,
    Step,
    predict_natively,
)
from keras_treenlp.training.native_update import WORDS, NativeUpdate, check_optimizer, penalties
from keras_treenlp.training.regularizers import KLSparsity
from keras_treenlp.trees import Text


def program_weights(model: NodeModel) -> dict[str, keras.Variable]:
    output = {heads.KERNEL: model.output_layer.kernel, heads.BIAS: model.output_layer.bias}
    return model.encoder.program_weights() | output


def check_layers(model: NodeModel) -> None:
    """This and the next raise `Unsupported` with the reason, unless native code can stand in."""
    output = model.output_layer
    is_plain = type(output) is keras.layers.Dense and output.activation is keras.activations.linear
    if type(model.head) is not NodeHead or not is_plain or len(output.weights) != 2:
        raise Unsupported("the model has a head of its own")
    if any(layer.activity_regularizer for layer in layers_of(model)):
        raise Unsupported("a layer has an activity regularizer")


def check_training(model: NodeModel) -> None:
    known = {id(weight) for weight in (*program_weights(model).values(), model.embedding.words)}
    for weight in model.trainable_weights:
        penalties(weight.regularizer)
        if id(weight) not in known or weight.constraint:
            raise Unsupported(f"the weight `{weight.name}` is a further one, or has a constraint")
    penalties(model.embedding.regularizer)
    if model.embedding.words.regularizer:
        raise Unsupported("the whole table of word vectors has a regularizer")
    if not model.compiled:
        return
    check_optimizer(model.optimizer)
    given = compile_arguments(model)
    if given["weighted_metrics"] or given["loss_weights"] is not None:
        raise Unsupported("`weighted_metrics` or `loss_weights` are given")
    check_metrics(given["metrics"])
    if type(model.loss) is not NodeLoss or not _is_cross_entropy(model.loss.loss):
        raise Unsupported("the loss is not the sparse cross-entropy")


def _is_cross_entropy(loss: Any) -> bool:
    if type(loss) is keras.losses.SparseCategoricalCrossentropy:
        return loss.get_config()["ignore_class"] is None
    return loss is keras.losses.sparse_categorical_crossentropy


def predict_nodes(
    model: NodeModel, x: Any, batch_size: int, verbose: Any, **options: Any
) -> tf.RaggedTensor | np.ndarray:
    """As `model.predict` on trees, or on a list of `Text`s."""
    if isinstance(x, tf.data.Dataset):
        inputs = x.element_spec[0] if isinstance(x.element_spec, tuple) else x.element_spec
        if not isinstance(inputs, Mapping):
            raise Unsupported("a dataset of texts is parsed inside the graph")
    backbone = model.native_backbone()
    program = heads.with_probabilities(backbone.program(training=False), len(model.classes))
    are_texts = isinstance(x, list) and bool(x) and isinstance(x[0], Text)
    if are_texts:
        data: NativeData = HeldTexts(x, batch_size, model.text_parser(), backbone)
    else:
        data = backbone.unlabelled(x, batch_size)
    with backbone.predicting(program, program_weights(model)) as step:

        def outputs(batch: Batch) -> tf.RaggedTensor | np.ndarray:
            rows, splits = step(batch)
            return rows[splits[:-1]] if are_texts else as_ragged(rows, splits)

        batches = predict_natively(model, outputs, data, verbose, **options)
    if not batches:
        raise InputError("The dataset is empty.")
    if are_texts:
        return np.concatenate(batches)
    return batches[0] if len(batches) == 1 else tf.concat(batches, axis=0)


class NativeClassifier(NativeSteps):
    """Serves one call of `fit` or `evaluate`."""

    def __init__(self, model: NodeModel) -> None:
        self._model, self._backbone = model, model.native_backbone()
        loss, own = model.metrics[:2]
        if not own.built:  # Keras builds them from a first batch: this one has no label.
            unlabelled = as_ragged(np.array([NO_LABEL]), np.arange(2))
            model.compute_metrics(
                None,
                unlabelled,
                as_ragged(np.ones((1, len(model.classes)), np.float32), np.arange(2)),
            )
        self._logs = NativeLogs([loss, *own.metrics])
        self._weights, self._classes = program_weights(model), len(model.classes)
        self._scale = np.ones((), np.float32)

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
        if isinstance(data, tf.data.Dataset | TreeStream):
            batches = model.labelled_batches(data, batch_size, seed, sample_weight, class_weight)
            flatten = tf.autograph.experimental.do_not_convert(self._flatten)
            return ArrivingTrees(
                batches.map(flatten, synchronous=True).prefetch(2),
                lambda element: self._forest(*element, None, training),
            )
        examples, sample_weight = model.usable_with_weights(data, sample_weight)
        trees = FlatTrees(examples)
        ids = [model.labels.ids.get(label, NO_LABEL) for label in trees.labels.values]
        columns, weights = np.array(ids)[trees.labels.rows], trees.node_weights(sample_weight)
        forest = self._forest(
            self._backbone.arrays_of_trees(trees), columns, weights, class_weight, training
        )
        return HeldTrees(forest, BatchOrder(trees.sizes, batch_size, seed))

    def _flatten(
        self, inputs: Any, targets: tf.RaggedTensor, weights: Any = None
    ) -> tuple[Any, ...]:
        weights = weights_per_node(targets, weights, tf.float32)
        return self._backbone.arrays_of_batch(inputs), targets.values, weights

    def _forest(
        self, arrays: Arrays, columns: np.ndarray, weights: Any, class_weight: Any, training: bool
    ) -> Forest:
        head, sizes = self._model.head, np.diff(arrays["splits"])
        if len(columns) != len(arrays["parents"]):
            raise BadTree("Inputs differ in their nodes.")
        labels = head.scored_columns(columns, ArrayNodes(sizes)).clip(NO_LABEL)
        weights = np.ones(len(columns), np.float32) if weights is None else weights
        targets, weights = head.array_terms(columns, weights, sizes, class_weight, training)
        sees_all = training and bool(self._model.recipe.sparsity)
        return self._backbone.forest(
            arrays,
            labels=labels,
            columns={heads.TARGETS: targets, heads.WEIGHTS: weights},
            scored=(targets >= 0) | sees_all,
        )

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
        program = heads.with_cross_entropy(encoder, self._classes, model.output_dropout.rate)
        program = heads.with_activation_cost(program) if model.recipe.sparsity else program
        program = with_gradients(program, self._trained, WORDS in self._trained)
        compiler = ThreadPoolExecutor(1)
        self._walker = compiler.submit(Walker, program, backbone.is_binary)
        compiler.shutdown(wait=False)

    @contextmanager
    def training(self) -> Iterator[Step]:
        model, backbone, recipe = self._model, self._backbone, self._model.recipe
        trainable, trained = set(map(id, model.trainable_weights)), self._trained
        sparsity = (
            _Sparsity(backbone, recipe.sparsity, recipe.sparsity_target)
            if recipe.sparsity
            else None
        )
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
            walker.use_forest(forest)
            loss, counts = walker.run(trees, seed, then=update)
            return self._logs.add(loss + correction + update.penalty, len(trees), counts)

        with VariableMemory() as memory:
            yield step

    @contextmanager
    def testing(self) -> Iterator[Step]:
        backbone = self._backbone
        program = heads.with_cross_entropy(backbone.program(training=False), self._classes)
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
            walker.use_forest(forest)
            loss, counts = walker.run(trees)
            return self._logs.add(loss + penalty, len(trees), counts)

        with VariableMemory() as memory, backbone.walkers(program).lend() as walker:
            yield step


def _penalty(regularizer: keras.Regularizer, values: np.ndarray) -> float:
    l1, l2 = penalties(regularizer)
    with np.errstate(all="ignore"):
        return float(l1 * np.abs(values).sum() + l2 * np.square(values).sum())


def _next_seed(state: np.ndarray) -> int:
    """Moves the state of a `SeedGenerator` on, as Keras does."""
    seed, count = state.tolist()
    state[1] = count + 1
    return (seed * 0x9E3779B1 + count * 0x85EBCA77) % 2**31


class _Sparsity:
    """The KL penalty needs each unit's mean over the batch, so a first walk finds those.

    The main walk then takes the penalty's slope at the means as a cost per activation.
    """

    def __init__(self, backbone: NativeBackbone, weight: float, target: float) -> None:
        self.walker = Walker(heads.with_activation_sums(backbone.program(True)), backbone.is_binary)
        self._costs = np.zeros(backbone.encoder.units, np.float32)
        self.weights, self._penalty = (
            {heads.ACTIVATION_COSTS: self._costs},
            KLSparsity(weight, target),
        )

    def prepare(self, batch: Batch, seed: int) -> float:
        """Sets the costs, and gives what the main walk's loss then lacks of the true one."""
        forest, trees = batch
        self.walker.use_forest(forest)
        self.walker.run(trees, seed, then=lambda *_: None)  # The weights are about to change.
        sums = self.walker.gradient(heads.ACTIVATION_COSTS)
        nodes = (forest.splits[trees + 1] - forest.splits[trees]).sum()
        penalty, slopes = self._penalty.with_slopes(sums / nodes)
        self._costs[:] = slopes / nodes
        return penalty - float(self._costs @ sums)
