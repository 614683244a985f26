"""Times `model.fit` on the peers' work, with their options, and prints their line of JSON.

The weights start as the peers' do and the batches are theirs, so the losses must agree too.
"""

import argparse
import gc
import json
import sys
import time
import timeit
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops

sys.path.insert(0, str(Path(__file__).parent / "peers"))
import common

import keras_treenlp as tn

PEER_CELLS = {"treelstm": "tree_lstm", "rntn": "rntn", "rnn": "rnn"}
# Cells that no peer has are timed at the size of their nearest relative.
SIZES = {PEER_CELLS[name]: size for name, size in common.SIZES.items()}
SIZES |= {"child_sum_lstm": (300, 150), "mv_rnn": (30, 30), "su_rnn": (30, 30)}
SIZES |= {"tree_gru": (300, 150)}


class TreeGRUCell(tn.cells.Cell):
    """A user's cell, of stock layers and with layer normalization."""

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        self.from_word = keras.layers.Dense(units, "tanh")
        self.gates, self.candidate = keras.layers.Dense(5 * units), keras.layers.Dense(units)
        self.gate_norm = keras.layers.LayerNormalization()
        self.candidate_norm = keras.layers.LayerNormalization()

    def leaf(self, inputs: Any) -> Any:
        return (self.from_word(inputs),)

    def compose(self, children: Any, **_: Any) -> Any:
        (left,), (right,) = children
        gates = self.gate_norm(self.gates(ops.concatenate([left, right], axis=1)))
        reset_left, reset_right, *shares = ops.split(gates, 5, axis=1)
        kept = [ops.sigmoid(reset_left) * left, ops.sigmoid(reset_right) * right]
        new = ops.tanh(self.candidate_norm(self.candidate(ops.concatenate(kept, axis=1))))
        shares = ops.softmax(ops.stack(shares, axis=1), axis=1)
        return (ops.sum(shares * ops.stack([left, right, new], axis=1), axis=1),)


def make_model(trees: list[tn.Tree], cell: str, batch_size: int, engine: str = "auto") -> Any:
    """A model without the extras of the default recipes, which the peers do not have."""
    width, units = SIZES[cell]
    plain = {"activation": "tanh", "activate_leaves": False} if cell in ("rnn", "rntn") else {}
    model = tn.TreeClassifier.from_trees(
        trees,
        cell,
        units=units,
        embedding_dim=width,
        lowercase=False,
        dropout=0,
        **dict.fromkeys(["l2", "tensor_l2", "word_l2", "average_steps", "patience"], 0),
        root_weight=1,
        reset_adagrad=False,
        schedule="constant",
        batch_size=batch_size,
        **plain,
    )
    # Our loss is per tree and theirs is summed. With this start, Adagrad takes the same steps.
    start = common.ACCUMULATOR / batch_size**2
    optimizer = tn.training.Adagrad(common.LEARNING_RATE, initial_accumulator_value=start)
    model.compile(optimizer, engine=engine)
    return model


def copy_peer_weights(model: Any, peer_cell: str, data: Path) -> None:
    _, vocabulary = common.read_train(data)
    weights = common.initial_weights(peer_cell, len(vocabulary))
    spelling = {"-LRB-": "(", "-RRB-": ")", "\\/": "/", "\\*": "*"}
    rows = {}
    for word, row in vocabulary.items():
        for theirs, ours in spelling.items():
            word = word.replace(theirs, ours)
        rows[word] = row
    model.embedding.words.assign(
        weights["embedding"][[0, *(rows[word] for word in model.embedding.vocabulary)]]
    )
    model.output_layer.set_weights([weights["out_w"], weights["out_b"]])
    names = {"kernel": "node_w", "bias": "node_b", "leaf_kernel": "leaf_w", "leaf_bias": "leaf_b"}
    for weight in model.encoder.cell.weights:
        if weight.name == "tensor":
            weight.assign(weights["tensor"].swapaxes(0, 1))
        else:
            weight.assign(weights[names[weight.name]])


def with_categories(tree: tn.Tree) -> tn.Tree:
    """SST has no categories, so for `su_rnn` the labels stand in. This only serves timing."""
    return tn.Tree.from_nested(
        tree,
        children=lambda node: node.children,
        token=lambda node: node.token,
        label=lambda node: node.label,
        category=lambda node: node.label,
    )


def matmul_flops(cell: str, trees: list[tn.Tree], batch_size: int) -> int:
    """The products that training needs, with each distinct word of a batch counted once."""
    width, units = SIZES[cell]
    inner = sum(len(tree.tokens()) - 1 for tree in trees)
    words = sum(
        len({word for tree in trees[start : start + batch_size] for word in tree.tokens()})
        for start in range(0, len(trees), batch_size)
    )
    # Each is done forward and twice backward, but the tensor's, which is symmetric, once backward.
    products = 3 * (2 * inner + len(trees)) * units * common.CLASSES
    if cell == "tree_lstm":
        products += 3 * (inner * 10 * units**2 + words * 3 * width * units)
    else:
        products += inner * (3 * 2 * units**2 + (cell == "rntn") * 2 * 4 * units**3)
    return 2 * products


def dense_flops_per_second() -> float:
    """NumPy's speed on large square matrices, on all cores."""
    matrix = np.ones((1500, 1500), np.float32)
    return 2 * 1500**3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cell", choices=[*PEER_CELLS, *SIZES], default="treelstm")
    parser.add_argument("--batch-size", type=common.positive, default=25)
    parser.add_argument("--trees", type=common.positive, default=2000)
    parser.add_argument("--data", type=Path, default=common.DATA)
    parser.add_argument("--engine", choices=["auto", "tensorflow"], default="auto")
    args = parser.parse_args()
    started = time.perf_counter()
    corpus = tn.read_trees(args.data)
    if args.cell == "su_rnn":
        corpus = [with_categories(tree) for tree in corpus]
    size = args.batch_size
    model = make_model(corpus, PEER_CELLS.get(args.cell, args.cell), size, args.engine)
    if args.cell in PEER_CELLS:
        copy_peer_weights(model, args.cell, args.data)

    generator = np.random.default_rng(common.SEED)
    total = common.WARM_UP * size + args.trees
    epochs = [generator.permutation(len(corpus)) for _ in range(total // len(corpus) + 1)]
    order = np.concatenate(epochs)[:total]

    class Clock(keras.callbacks.Callback):
        """Starts after the warm-up batches, and keeps the mean loss after each batch."""

        def on_train_begin(self, logs: Any = None) -> None:
            self.means: list[float] = []

        def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
            self.means.append(logs["loss"])
            if not batch:
                self.first_batch = time.perf_counter() - started
            if batch + 1 == common.WARM_UP:
                gc.collect()
                gc.freeze()
                self.start = time.perf_counter()
            self.seconds = time.perf_counter() - getattr(self, "start", 0)

    clock = Clock()
    model.fit([corpus[i] for i in order], epochs=1, shuffle=False, verbose=0, callbacks=[clock])
    losses = np.diff(np.array(clock.means) * size * np.arange(1, len(clock.means) + 1), prepend=0)
    report = {
        "trees_per_second": round(args.trees / clock.seconds, 1),
        "first_loss": losses[0],
        "loss_after_10": losses[10] if total >= 11 * size else None,
        "seconds": round(clock.seconds, 4),
        "first_batch_seconds": clock.first_batch,
    }
    if args.cell in PEER_CELLS:
        timed = [corpus[i] for i in order[common.WARM_UP * size :]]
        flops = matmul_flops(PEER_CELLS[args.cell], timed, size) / clock.seconds
        report["matmul_share"] = flops / dense_flops_per_second()
    print(json.dumps(report))


if __name__ == "__main__":
    main()
