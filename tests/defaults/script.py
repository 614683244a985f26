"""A user's script: it trains, scores, predicts, saves and loads, and prints the numbers."""

import json
import sys
from pathlib import Path

import numpy as np

import keras_treenlp as tn

TREES = tn.toy_treebank(40)
SMALL = {"embedding_dim": 4, "units": 4, "seed": 0}
START = "The models begin here."


def classifier(cell, **arguments):
    return tn.TreeClassifier.from_trees(TREES, cell, **SMALL, **arguments), TREES


def of_texts():
    model, trees = classifier("rnn", parser="balanced")
    return model, [tn.Text(" ".join(tree.tokens()), tree.label) for tree in trees]


def of_pairs():
    pairs = [(tree, TREES[0], f"class {tree.label}") for tree in TREES]
    return tn.PairClassifier.from_pairs(pairs, "child_sum_lstm", **SMALL), pairs


def tagger():
    sentences = [(tree.tokens(), [word[0] for word in tree.tokens()]) for tree in TREES]
    return tn.Tagger.from_sentences(sentences, **SMALL), sentences


# Each with the batch size to train at. From 40 steps on, a fit plans its batches ahead.
MAKERS = {
    "tree_lstm": (lambda: classifier("tree_lstm"), 2),
    "one_batch": (lambda: classifier("rntn"), 40),
    "many_batches": (lambda: classifier("rnn"), 1),
    "texts": (of_texts, 20),
    "pairs": (of_pairs, 20),
    "tagger": (tagger, 20),
}


def numbers(name, engine, folder):
    make, batch_size = MAKERS[name]
    model, examples = make()
    model.compile(engine=engine)
    model.fit(examples, batch_size=batch_size, epochs=2, verbose=0)
    model.save(Path(folder, "model.keras"))
    loaded = tn.load_model(Path(folder, "model.keras"))
    loaded.compile(engine=engine)
    predictions = loaded.predict(examples, verbose=0)
    predictions = np.ravel(getattr(predictions, "flat_values", predictions))
    return [model.evaluate(examples, verbose=0, return_dict=True)["loss"], *predictions.tolist()]


if __name__ == "__main__":
    folder, engine, *names = sys.argv[1:]
    list(tn.to_dataset(TREES))  # TensorFlow has its say about the machine as it starts.
    print(START, file=sys.stderr, flush=True)
    print(json.dumps({name: numbers(name, engine, folder) for name in names}))
