"""The whole contract of a cell, as one check."""

import json
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.cells import Cell
from keras_treenlp.checks.copies import clone, in_float64, seeded
from keras_treenlp.checks.differences import Objective, jitter, layer_objective, named_weights
from keras_treenlp.checks.engines import compare_engines
from keras_treenlp.checks.gradients import FLOAT64_ADVICE
from keras_treenlp.checks.recursion import NodeByNode
from keras_treenlp.checks.result import CheckResult, Finding, describe_error
from keras_treenlp.checks.samples import encoder_inputs
from keras_treenlp.checks.trial_encoder import trial_encoder, trial_trees, word_width
from keras_treenlp.data.dataset import as_batch
from keras_treenlp.engine_names import NATIVE
from keras_treenlp.errors import InputError
from keras_treenlp.models.classifier import TreeClassifier
from keras_treenlp.models.loading import load_model

_OWN_ROWS = (
    "A row of the result may depend on that node's rows only. Look for a sum, mean, softmax or "
    "norm over axis 0, and for dropout that ignores `training`."
)
_ADVICE = {
    "config": "Pass `**kwargs` on to `super().__init__`. If you define `get_config`, put every "
    "argument of `__init__` in it.",
    "shapes": "`leaf` and `compose` must return tuples of the same shapes, with a row per node and "
    f"the first (nodes, units). Make weights in `build`. {FLOAT64_ADVICE}",
    "naive recursion": _OWN_ROWS,
    "batch independence": _OWN_ROWS,
    "one trace": "The number of rows is not known while tracing, and may be 0. Use "
    "`tf.shape(x)[0]`, not `x.shape[0]` or `len(x)`, and TensorFlow's ops, not NumPy's.",
    "training gradients": FLOAT64_ADVICE,
    "autodiff gradients": FLOAT64_ADVICE,
    "all weights used": "Use the weight in `leaf` or `compose`, or remove it.",
    "training step": "`categories` is None on trees without any, unless the class sets "
    "`needs_categories = True`. A word vector may be all zeros, so keep roots and logs off 0.",
    "save and reload": "Make every weight with `add_weight`, or in a layer that the cell holds. "
    "Random constants are not saved.",
}


class _Broken(Exception):
    """A term of the contract does not hold."""


def check_cell(cell: Cell, *, seed: int = 0) -> CheckResult:
    """Tests everything that the encoder, training and saving expect of a cell, on new copies.

    Returns:
        A finding for each term of the contract, and two remarks with a `value` of 1 or 0: "engine",
        for whether the cell trains in native code, and "fast path", for whether it takes that
        when it trains on TensorFlow.
    """
    if not isinstance(cell, Cell):
        raise InputError(f"Pass a cell object, such as `MyCell(units=4)`. Received: {cell!r}")
    if cell.built and cell.needs_categories:
        raise InputError("This cell is tied to the categories of its model. Pass a new one.")
    with seeded(seed) as generator:
        trial = _Trial(cell, generator)
        with in_float64():
            findings = trial.run({"config": trial.config})
            if trial.sound:
                findings += trial.run({"shapes": trial.shapes})
            if trial.sound:
                findings += trial.run({"one trace": trial.one_trace})
            if not trial.sound:
                remark = Finding("the rest", None, "cannot be checked until that is mended")
                return CheckResult(type(cell).__name__, [*findings, remark])
            findings += trial.run(
                {
                    "naive recursion": trial.naive_recursion,
                    "batch independence": trial.batch_independence,
                    "training gradients": lambda: trial.gradients(training=True),
                    "autodiff gradients": lambda: trial.gradients(training=False),
                    "all weights used": trial.all_weights_used,
                }
            )
        findings += trial.run(
            {"training step": trial.training_step, "save and reload": trial.save_and_reload}
        )
        findings += trial.engine()
    return CheckResult(type(cell).__name__, findings + trial.fast_path())


class _Trial:
    """The terms of the contract. Each returns what it saw, or raises."""

    def __init__(self, cell: Cell, generator: np.random.Generator) -> None:
        self.cell, self.generator = cell, generator
        self.sound = True
        self.objectives: dict[bool, Objective] = {}
        self.compared: dict[bool, list[Finding]] = {}

    def run(self, terms: dict[str, Callable[[], str]]) -> list[Finding]:
        findings = []
        for name, term in terms.items():
            try:
                findings.append(Finding(name, True, term()))
            except Exception as error:  # The user's code may raise anything.
                self.sound = False
                text, *advice = error.args if type(error) is _Broken else [describe_error(error)]
                advice.append(_ADVICE.get(name, ""))
                findings.append(Finding(name, False, text, advice=advice[0]))
        return findings

    def config(self) -> str:
        json.dumps(keras.saving.serialize_keras_object(self.cell))
        copy = clone(self.cell, built=False)
        lost = [
            f"{name}={value!r} comes back as {vars(copy)[name]!r}"
            for name, value in vars(self.cell).items()
            if isinstance(value, int | float | str)
            and name not in ("built", "num_categories")
            and not name.startswith("_")
            and vars(copy).get(name) not in (None, value)
        ]
        if lost:
            raise _Broken("; ".join(lost))
        return "a copy made from it has the same settings"

    def shapes(self) -> str:
        self.trees, self.word_width = trial_trees(self.cell), word_width(self.cell)
        self.encoder, width = trial_encoder(self.cell, self.word_width)
        self.encoder.build({"vectors": (None, None, width)})
        self.inputs = encoder_inputs(self.trees, width, self.encoder.num_categories, self.generator)
        jitter(self.encoder, self.generator)
        forest = self._node_by_node(training=False)
        inner = [node for node, children in enumerate(forest.children) if children]
        shapes = [tuple(part.shape[1:]) for part in forest.leaf([0])]
        for method in (forest.leaf, forest.compose):
            received = [tuple(part.shape) for part in method(inner)]
            if received != [(len(inner), *shape) for shape in shapes]:
                raise _Broken(f"`{method.__name__}` gives {received} for {len(inner)} nodes")
        return "the state is " + ", ".join(str(("nodes", *s)).replace("'", "") for s in shapes)

    def _node_by_node(self, training: bool) -> NodeByNode:
        local = self.inputs["parents"]
        shifted = local + tf.cast(local.row_starts(), tf.int32)[:, None]
        parents = np.where(local.values < 0, -1, shifted.values).tolist()
        has_token = tf.cast(self.inputs["has_token"].values, tf.float64)[:, None]
        vectors = self.inputs["vectors"].values * has_token
        categories = self.inputs["categories"].values
        return NodeByNode(self.encoder, parents, vectors, categories, training)

    def _traced(self, training: bool) -> Callable[[Any], tf.Tensor]:
        specs = {
            key: tf.RaggedTensorSpec([None, None, *tensor.shape[2:]], tensor.dtype, 1)
            for key, tensor in self.inputs.items()
        }
        function = tf.function(lambda x: self.encoder(x, training=training).values, autograph=False)
        return function.get_concrete_function(specs)

    def one_trace(self) -> str:
        encode = self._traced(training=False)
        self.together = encode(self.inputs)
        alone = [
            encode({key: tensor[row : row + 1] for key, tensor in self.inputs.items()})
            for row in range(len(self.trees))
        ]
        self.alone = tf.concat(alone, axis=0)
        return f"one graph ran batches of {len(alone) + 1} shapes, a lone word among them"

    def naive_recursion(self) -> str:
        difference = _difference(self.together, self._node_by_node(training=False).outputs())
        if len(self.encoder.variables) == len(self.encoder.weights):  # It has no random seed.
            in_training = self._traced(training=True)(self.inputs)
            expected = self._node_by_node(training=True).outputs()
            difference = max(difference, _difference(in_training, expected))
        return f"node by node, outputs differ by {difference:.1e}"

    def batch_independence(self) -> str:
        return f"tree by tree, outputs differ by {_difference(self.together, self.alone):.1e}"

    def gradients(self, training: bool) -> str:
        objective = layer_objective(self.encoder, self.inputs, training, self.generator)
        self.objectives[training] = objective
        self.compared[training] = findings = objective.compare(self.generator)
        if failed := [finding for finding in findings if finding.passed is False]:
            raise _Broken("; ".join(f"{f.name}: {f.text}" for f in failed), failed[0].advice)
        return f"relative error at most {max(finding.value or 0 for finding in findings):.1e}"

    def all_weights_used(self) -> str:
        names = named_weights(self.encoder.cell)
        found = {finding.name: finding for finding in self.compared.get(True, [])}
        if names.keys() - found.keys():
            raise _Broken("unknown, without the training gradients", "")
        if unused := [name for name in names if found[name].passed is None]:
            raise _Broken(f"no gradient reaches {', '.join(unused)}")
        return f"all {len(names)} move the output"

    @cached_property
    def model(self) -> TreeClassifier:
        return TreeClassifier.from_trees(
            self.trees,
            clone(self.cell, built=False),
            embedding_dim=self.word_width,
            use_categories=self.cell.needs_categories,
            word_init_scale=0.5,
            average_steps=0,
        )

    def training_step(self) -> str:
        weights = self.model.encoder.cell.trainable_weights
        before = [weight.numpy() for weight in weights]
        self.model.compile()
        self.model.fit(self.trees, batch_size=len(self.trees), epochs=1, verbose=0)
        if not all(np.isfinite(weight.numpy()).all() for weight in self.model.weights):
            raise _Broken("after one step, some weights are not finite")
        moved = sum(np.any(old != new.numpy()) for old, new in zip(before, weights, strict=True))
        if weights and not moved:
            raise _Broken("no weight of the cell changed", _ADVICE["all weights used"])
        return f"`fit` changed {moved} of {len(weights)} weights"

    def save_and_reload(self) -> str:
        with tempfile.TemporaryDirectory() as folder:
            self.model.save(Path(folder, "model.keras"))
            loaded = load_model(Path(folder, "model.keras"), compile=False)
        inputs = as_batch(self.trees)
        _difference(self.model(inputs).values, loaded(inputs).values, 1e-6)
        return "the loaded model predicts the same"

    def engine(self) -> list[Finding]:
        if "model" not in vars(self):
            return []
        engine = self.model.engine
        remark = Finding("engine", None, str(engine), float(engine == NATIVE))
        if engine != NATIVE or not self.sound:  # A fault of the cell's would pass for the engine's.
            return [remark]
        return [compare_engines(self.model.encoder, self.generator), remark]

    def fast_path(self) -> list[Finding]:
        if True not in self.objectives:
            return []
        if not self.objectives[True].differentiates_a_loop:
            return [Finding("fast path", None, "training on TensorFlow takes it", 1.0)]
        text = (
            "TensorFlow falls back to its slower autodiff: `compose` has control flow, "
            "complex numbers or a state that is not in floats, writes to a weight, or reads one "
            "that the cell does not own"
        )
        return [Finding("fast path", None, text, 0.0)]


def _difference(first: tf.Tensor, second: tf.Tensor, tolerance: float = 1e-9) -> float:
    difference = float(np.max(np.abs(first - second)))
    if not difference <= tolerance * max(float(np.max(np.abs(first))), 1):
        raise _Broken(f"outputs differ by {difference:.1e}")
    return difference
