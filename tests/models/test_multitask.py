import keras
import numpy as np
import pytest

import keras_treenlp as tn

TREES = tn.toy_treebank(20)
PAIRS = [tn.Pair(a, b, float(a.label)) for a, b in zip(TREES, TREES[:9], strict=False)]
TEXT = [tree.with_labels([None] * len(tree.nodes())) for tree in TREES]
TASKS = {"mood": TREES, "related": PAIRS, "text": TEXT}


def small(**options):
    settings = {"units": 3, "embedding_dim": 3, "seed": 0, "batch_size": 8, "dropout": 0}
    return tn.MultiTask.from_tasks(TASKS, "tree_lstm", **settings, **options)


def moved(model, data):
    before = {id(weight): weight.numpy() for weight in model.trainable_weights}
    model.fit(data, epochs=1, verbose=0)
    layers = {"words": model.embedding, "cell": model.encoder}
    layers |= {name: head.output_layer for name, head in model.heads.items() if name != "text"}
    layers["text"] = model.heads["text"].decoder
    return {
        name
        for name, layer in layers.items()
        if any((weight.numpy() != before[id(weight)]).any() for weight in layer.trainable_weights)
    }


def test_a_task_moves_the_shared_weights_and_its_own_head_only():
    model = small(average_steps=0)
    model.compile(loss_weights={"mood": 0})
    assert moved(model, {"mood": TREES, "related": PAIRS}) == {"words", "cell", "related"}
    assert moved(model, {"text": TEXT}) == {"words", "cell", "text"}


def test_all_tasks_train_in_one_fit_and_the_model_is_saved_whole(tmp_path):
    model = small(loss_weights={"related": 2}, patience=1)
    model.compile()
    dev = {"mood": TREES, "related": PAIRS}
    logs = model.fit(TASKS, validation_data=dev, epochs=1, verbose=0).history
    assert int(model.optimizer.iterations) == 3
    assert {"text_loss", "val_mood_root_accuracy", "val_related_pearson"} <= logs.keys()
    total = logs["val_mood_loss"][0] + 2 * logs["val_related_loss"][0]
    assert logs["val_loss"] == [pytest.approx(total)]
    assert model.evaluate(dev)["loss"] == pytest.approx(total)

    model.save(tmp_path / "all.keras")
    model.heads["related"].save(tmp_path / "one.keras")
    loaded = tn.load_model(tmp_path / "all.keras")
    assert loaded.loss_weights == model.loss_weights
    assert all(head.encoder is loaded.encoder for head in loaded.heads.values())
    alone = tn.load_model(tmp_path / "one.keras", compile=False).predict(PAIRS, verbose=0)
    np.testing.assert_allclose(loaded.predict({"related": PAIRS}, verbose=0)["related"], alone)


@pytest.mark.parametrize("eager", [False, True])
def test_validation_scores_each_batch_once_also_for_a_head_that_does_not_train(eager):
    model = small(word_l2=0.1)
    model.heads["related"].compile(metrics=["mae"])
    model.compile(run_eagerly=eager)
    dev, batches = {"mood": TREES[:7], "related": PAIRS}, []
    count = keras.callbacks.LambdaCallback()
    count.on_test_batch_end = lambda batch, logs: batches.append(batch)
    options = {"validation_batch_size": 4, "callbacks": [count], "epochs": 2, "verbose": 0}
    logs = model.fit({"mood": TREES[:8]}, validation_data=dev, **options).history
    assert batches == [0, 1, 2, 3, 4] * 2
    found = {key.removeprefix("val_"): row[-1] for key, row in logs.items() if "val_" in key}
    assert "related_mae" in found
    assert found == pytest.approx(model.evaluate(dev, batch_size=4), abs=1e-5)


@pytest.mark.parametrize("first", ["stream", "list"])
def test_a_resumed_run_reads_streams_in_the_order_of_an_unbroken_one(tmp_path, first):
    tn.write_trees(TREES, tmp_path / "trees.txt")
    stream = tn.TreeStream(tmp_path / "trees.txt")
    data = {"mood": stream if first == "stream" else TREES, "other": stream}

    def seen_in_last_epoch(initial_epoch):
        settings = {"units": 3, "embedding_dim": 3, "seed": 0, "batch_size": 10}
        model, seen = tn.MultiTask.from_tasks(data, "rnn", **settings), []
        model.compile(run_eagerly=True)
        model.train_step = lambda batch: seen.append(batch[0]["other"][1].to_list()) or {"loss": 0}
        model.get_metrics_result = lambda: {"loss": 0}
        model.fit(data, initial_epoch=initial_epoch, epochs=2, verbose=0)
        assert initial_epoch or seen[:2] != seen[2:]
        return seen[-2:]

    assert seen_in_last_epoch(1) == seen_in_last_epoch(0)


def test_mistakes_are_named():
    with pytest.raises(tn.InputError, match="keys among"):
        small(loss_weights={"modo": 1})
    with pytest.raises(tn.InputError, match="has no examples"):
        tn.MultiTask.from_tasks({"mood": []})
