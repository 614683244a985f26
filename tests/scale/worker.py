"""`worker.py STRATEGY OUT MODEL...` trains, and saves the weights, logs and predictions."""

import sys

import keras
import numpy as np
import tensorflow as tf

import keras_treenlp as tn

# Batches of 7 part unevenly, and the last one leaves a replica without a tree.
TREES = tn.toy_treebank(22)
SMALL = {"units": 4, "embedding_dim": 4, "seed": 0, "dropout": 0, "batch_size": 7}


def classifier():
    model = tn.TreeClassifier.from_trees(
        TREES, "rnn", clip_norm=0.5, word_l2=0.01, average_steps=3, **SMALL
    )
    model.compile(engine="tensorflow")
    return model, TREES


def pairs_with_a_stock_optimizer():
    pairs = [tn.Pair(a, b, a.label) for a, b in zip(TREES, TREES[::-1], strict=True)]
    model = tn.PairClassifier.from_pairs(pairs, "child_sum_lstm", **SMALL)
    model.compile(keras.optimizers.Adagrad(0.1), engine="tensorflow")
    return model, pairs


MAKERS = {make.__name__: make for make in (classifier, pairs_with_a_stock_optimizer)}


def results(name, strategy):
    with strategy.scope():
        model, data = MAKERS[name]()
    logs = model.fit(data, epochs=2, verbose=0).history
    predictions = tf.nest.flatten(model.predict(data, verbose=0), expand_composites=True)[0]
    arrays = [*model.get_weights(), *logs.values(), predictions]
    return np.concatenate([np.ravel(array) for array in arrays])


def make_strategy(kind):
    if kind == "workers":
        return tf.distribute.MultiWorkerMirroredStrategy()
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


if __name__ == "__main__":
    kind, out, *names = sys.argv[1:]
    strategy = make_strategy(kind)
    assert strategy.num_replicas_in_sync == 2
    np.savez(out, **{name: results(name, strategy) for name in names})
