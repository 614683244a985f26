"""The health report: stuck units, and the size of the gradient by depth."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from keras_treenlp.checks.copies import clone, mirror_weights, seeded
from keras_treenlp.checks.recursion import NodeByNode
from keras_treenlp.checks.result import CheckResult, Finding
from keras_treenlp.checks.samples import sample_examples
from keras_treenlp.data.dataset import as_batch
from keras_treenlp.models.base import TaskModel
from keras_treenlp.tasks.task import TASKS
from keras_treenlp.trees import Tree, binarize

_EXAMPLES, _ENOUGH_NODES, _DEEPEST = 16, 500, 12
_FLAT = 0.05  # A unit is saturated where it has less than this share of its greatest slope.
_MOST_SATURATED, _MOST_DEAD = 1 / 3, 1 / 2
_VANISHING, _EXPLODING = 0.1, 1.5

_SLOPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Tanh": lambda output: 1 - output**2,
    "Sigmoid": lambda output: 4 * output * (1 - output),
    "Relu": lambda output: output > 0,
    "Relu6": lambda output: (output > 0) & (output < 6),
}
Slopes = list[tuple[str, np.ndarray]]
"""For each nonlinearity, its kind and its slopes, (rows, units), as shares of the greatest."""


def check_health(model: TaskModel, trees: Iterable[Any], *, seed: int = 0) -> CheckResult:
    """Looks at a model's present weights, usually before training, on a few labelled examples.

    Returns:
        The findings "loss", "saturated", "dead" and "gradient by depth". The curve
        "gradient_by_depth" is the mean size of the gradient of the root's loss at the nodes of
        each depth, relative to the root.
    """
    examples = sample_examples(model, trees, _EXAMPLES, seed)
    with seeded(seed) as generator:
        copy = clone(model)
        mirror_weights(model, copy)
        copy.compile()
        batch = next(iter(copy.labelled_batches(examples)))
        loss, slopes = _with_slopes(lambda: copy.batch_loss(batch, training=False)[0])
        advice = "The first values overflow. Lower `init_scale`, or use a bounded activation."
        findings = [Finding("loss", bool(np.isfinite(loss)), f"{loss:.3g}", float(loss), advice)]
        if copy.encoder is None:
            remark = Finding(
                "gradient by depth", None, "the model does not compose along given trees"
            )
            return CheckResult("Health", [*findings, *_stuck_units(slopes), remark])
        sizes, inner_slopes = _walk_trees(copy, _trees_in(examples), generator)
    findings += [*_stuck_units(slopes + inner_slopes), _depth_finding(sizes)]
    return CheckResult("Health", findings, {"gradient_by_depth": sizes})


def _with_slopes(compute: Callable[[], Any]) -> tuple[Any, Slopes]:
    """Finds the nonlinearities in the traced graph, so that a cell need not declare its own."""
    kinds: list[str] = []

    def traced() -> tuple[Any, list[tf.Tensor]]:
        result = compute()
        ops = [op for op in tf.compat.v1.get_default_graph().get_operations() if op.type in _SLOPES]
        kinds[:] = [op.type for op in ops]
        return result, [tf.cast(op.outputs[0], tf.float32) for op in ops]

    result, outputs = tf.function(traced, autograph=False)()
    return result, [
        (kind, _SLOPES[kind](output.numpy().reshape(-1, output.shape[-1])))
        for kind, output in zip(kinds, outputs, strict=True)
        if output.shape.rank > 1 and output.shape.num_elements()
    ]


def _stuck_units(slopes: Slopes) -> list[Finding]:
    """Each share is that of the worst nonlinearity: one stuck gate is enough to stop a cell."""
    if not slopes:
        return [Finding("saturated", None, "found no tanh, sigmoid or ReLU units to look at")]
    findings = []
    bounded = [(kind, slope) for kind, slope in slopes if not kind.startswith("Relu")]
    if bounded:
        share, kind = max((float(np.mean(slope < _FLAT)), kind) for kind, slope in bounded)
        text = f"{share:.0%} of the values, in the worst {kind.lower()}"
        advice = (
            "Units sit on the flat ends of their activation, where they cannot learn. Lower "
            "`init_scale` or `word_init_scale`, or scale pretrained vectors down."
        )
        findings.append(Finding("saturated", share <= _MOST_SATURATED, text, share, advice))
    share, kind = max((float(np.mean(slope.max(axis=0) < _FLAT)), kind) for kind, slope in slopes)
    text = f"{share:.0%} of the units pass no gradient at any node, in the worst {kind.lower()}"
    advice = (
        "Dead units never recover. Start biases at 0, or just above for ReLU, or use "
        '`activation="leaky_relu"`.'
    )
    return [*findings, Finding("dead", share <= _MOST_DEAD, text, share, advice)]


def _trees_in(examples: Sequence[Any]) -> list[Tree]:
    """The examples, or the trees that they hold, up to a few hundred nodes."""
    trees: list[Tree] = []
    nodes = 0
    for example in examples:
        parts = [example] if isinstance(example, Tree) else example
        parts = [part for part in parts if isinstance(part, Tree)]
        trees += parts
        nodes += sum(len(tree.nodes()) for tree in parts)
        if nodes >= _ENOUGH_NODES:
            break
    return trees


def _walk_trees(
    model: TaskModel, trees: list[Tree], generator: np.random.Generator
) -> tuple[list[float], Slopes]:
    """Gives the gradient's size by depth, and the slopes within `compose`."""
    embedding, encoder = model.embedding, model.encoder
    trees = [binarize(tree) for tree in trees] if encoder.cell.arity == 2 else trees
    inputs = embedding(as_batch(trees))
    vectors = inputs["vectors"].values
    vectors *= tf.cast(inputs["has_token"].values, vectors.dtype)[:, None]
    categories = inputs["categories"].values if "categories" in inputs else None
    roots = inputs["parents"].row_starts().numpy().tolist()
    parents: list[int] = []
    depths: list[int] = []
    for root, tree in zip(roots, trees, strict=True):
        for parent in tree.parents():
            parents.append(-1 if parent < 0 else root + parent)
            depths.append(0 if parent < 0 else depths[root + parent] + 1)

    with tf.GradientTape(watch_accessed_variables=False) as tape:
        forest = NodeByNode(encoder, parents, vectors, categories, visit=tape.watch)
        outputs = tf.concat([forest.states[root][0] for root in roots], axis=0)
        loss = _root_loss(model, trees, outputs, generator)
    shallow = [node for node, depth in enumerate(depths) if depth <= _DEEPEST]
    gradients = tape.gradient(loss, [forest.states[node] for node in shallow])
    norms = [_norm(state) for state in gradients]
    at_depth = np.array(depths)[shallow]
    sizes = np.bincount(at_depth, norms) / np.bincount(at_depth)

    inner = [node for node, children in enumerate(forest.children) if children]
    slopes = _with_slopes(lambda: forest.compose(inner))[1] if inner else []
    return (sizes / sizes[0] if sizes[0] else sizes).tolist(), slopes


def _norm(gradients: Sequence[Any]) -> float:
    parts = [np.asarray(tf.convert_to_tensor(g), np.float64) for g in gradients if g is not None]
    return float(np.sqrt(sum(np.square(part).sum() for part in parts)))


def _root_loss(
    model: TaskModel, trees: list[Tree], outputs: tf.Tensor, generator: np.random.Generator
) -> tf.Tensor:
    """A root without a class of its own is pulled in a random direction."""
    task = TASKS.get(model.recipe.task)  # A pre-trained model has none.
    if task and (loss := task.root_loss(model, trees, outputs)) is not None:
        return loss
    return tf.reduce_sum(outputs * tf.cast(generator.normal(size=outputs.shape), outputs.dtype))


def _depth_finding(sizes: list[float]) -> Finding:
    depth = len(sizes) - 1
    if not depth:
        return Finding("gradient by depth", None, "these trees are single nodes")
    factor = sizes[-1] ** (1 / depth)
    shown = sorted({min(level, depth) for level in (1, 2, 4, 8, _DEEPEST)})
    text = f"times {factor:.2g} per level; at depth " + ", ".join(
        f"{level}: {sizes[level]:.2g}" for level in shown
    )
    advice = (
        "The gradient vanishes on its way down, so the root's label teaches its words nothing. Use "
        '`initializer="identity"` or a gated cell, or bring `init_scale` nearer to 1.'
        if factor < _VANISHING
        else "The gradient explodes on its way down. Lower `init_scale`, or set `clip_norm`."
    )
    return Finding("gradient by depth", _VANISHING <= factor <= _EXPLODING, text, factor, advice)
