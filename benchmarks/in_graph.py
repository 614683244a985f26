"""Times `fit` on both engines where native code takes only the walk over the trees.

python benchmarks/in_graph.py trainDevTestTrees_PTB.zip

The engines take turns in one process. Pairs are made of SST's trees. Tracing is off the clock.
"""

import argparse
import statistics
import time
from typing import Any

import keras_treenlp as tn
from keras_treenlp.cli.runtime import start_tensorflow

SIZES = {"rnn": (30, 30), "tree_lstm": (300, 150)}
CASES = [f"{kind}/{cell}" for kind in ("pairs", "stock_optimizer", "functional") for cell in SIZES]
CASES += ["autoencoder/rnn", "parser"]
BATCH_SIZE, WARM_UP, CLASSES = 25, 3, list("01234")


def make_functional(trees: list[tn.Tree], cell: str, engine: str) -> Any:
    import keras

    width, units = SIZES[cell]
    dtypes = {"parents": "int32", "tokens": "string", "positions": "int32", "categories": "string"}
    inputs = {key: keras.Input((None,), dtype=dtypes[key], ragged=True, name=key) for key in dtypes}
    nodes = tn.layers.TreeEmbedding(sorted({w for tree in trees for w in tree.tokens()}), width)
    kind = {"rnn": tn.cells.TreeRNNCell, "tree_lstm": tn.cells.TreeLSTMCell}[cell]
    phrases = tn.layers.TreeEncoder(kind(units), engine=engine)(nodes(inputs))
    head = tn.layers.PerNode(keras.layers.Dense(len(CLASSES), "softmax"))
    model = keras.Model(inputs, head(phrases))
    model.compile(tn.training.Adagrad(), tn.training.NodeLoss())
    return model


def make(case: str, trees: list[tn.Tree], engine: str) -> tuple[Any, Any]:
    """A compiled model, and its examples."""
    import keras

    from keras_treenlp.models.pretraining import prepare

    kind, _, cell = case.partition("/")
    examples, optimizer = trees, None
    sizes = dict(zip(("embedding_dim", "units"), SIZES.get(cell, ()), strict=False))
    if kind == "functional":
        return make_functional(trees, cell, engine), tn.to_dataset(
            trees, BATCH_SIZE, classes=CLASSES
        )
    if kind == "pairs":
        examples = [tn.Pair(a, b, a.label) for a, b in zip(trees, trees[::-1], strict=True)]
        model = tn.PairClassifier.from_pairs(examples, cell, **sizes)
    elif kind == "stock_optimizer":
        model, optimizer = (
            tn.TreeClassifier.from_trees(trees, cell, **sizes),
            keras.optimizers.SGD(),
        )
    elif kind == "autoencoder":
        model = prepare(trees, "autoencoder", cell, **sizes).model
    else:
        model = tn.TreeParser.from_trees(trees)
    # The parser has no cell to insist on, and walks its BiLSTM natively unless told not to.
    model.compile(optimizer, engine="auto" if (kind, engine) == ("parser", "native") else engine)
    return model, examples


def examples_per_second(model: Any, examples: Any) -> float:
    import keras

    moments = []
    clock = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: moments.append(time.perf_counter())
    )
    options = {"batch_size": BATCH_SIZE} if isinstance(examples, list) else {"shuffle": False}
    model.fit(examples, **options, epochs=1, verbose=0, callbacks=[clock])
    return BATCH_SIZE * (len(moments) - 1 - WARM_UP) / (moments[-1] - moments[WARM_UP])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the SST zip")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--trees", type=int, default=1100, help="40 batches are planned ahead")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    start_tensorflow()
    trees = tn.read_trees(args.data)[: args.trees]
    print("| Case | Native, examples/s | TensorFlow | Ratio |\n| --- | --- | --- | --- |")
    for case in args.cases:
        both = [make(case, trees, engine) for engine in ("native", "tensorflow")]
        rounds = [[examples_per_second(*each) for each in both] for _ in range(args.rounds)]
        native, stock = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {case} | {native:,.0f} | {stock:,.0f} | {native / stock:.2f} |", flush=True)


if __name__ == "__main__":
    main()
