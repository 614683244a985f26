import gc
import os
import subprocess
import sys
import weakref

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import keras_treenlp as tn
from keras_treenlp.cells.cell import CELLS
from keras_treenlp.training.regularizers import KLSparsity
from tests.custom_cells import CategoryReadingCell, MatrixStateCell
from tests.inputs import INPUTS

TRAIN, DEV = tn.toy_treebank(400, seed=0), tn.toy_treebank(60, seed=1)
BUILT_IN = [name for name, kind in CELLS.items() if kind.__module__.startswith("keras_treenlp.")]
PLAIN = {"dropout": 0, "root_weight": 1, "l2": 0, "word_l2": 0, "average_steps": 0}


def small(trees=TRAIN, cell="rnn", **settings):
    settings = {"units": 6, "embedding_dim": 6, "seed": 0} | settings
    return tn.TreeClassifier.from_trees(trees, cell, **settings)


def probabilities(model, trees):
    return model(next(iter(tn.to_dataset(trees, len(trees))))[0]).values.numpy()


def loss_of(model, trees, training=False, **options):
    batch = next(iter(model.labelled_batches(trees, **options)))
    return float(model.batch_loss(batch, training)[0])


def log_losses(model, trees):
    labels = [node.label for tree in trees for node in tree.nodes()]
    rows = zip(probabilities(model, trees), labels, strict=True)
    return np.array([-np.log(p[model.classes.index(label)]) if label else 0 for p, label in rows])


@pytest.fixture(scope="module")
def trained():
    model = small(cell="tree_lstm", units=24, embedding_dim=24, learning_rate=0.2, dropout=0.1)
    model.compile(metrics=["accuracy"])
    traces, train_step = [], model.train_step
    model.train_step = lambda data: traces.append(data) or train_step(data)
    callbacks = [
        keras.callbacks.EarlyStopping("val_root_accuracy", patience=9, restore_best_weights=True),
        keras.callbacks.ReduceLROnPlateau(min_delta=100, patience=8, factor=0.5),
    ]
    history = model.fit(TRAIN, validation_data=DEV, batch_size=23, epochs=10, callbacks=callbacks)
    return model, history.history, len(traces)


def test_it_learns_in_one_trace_under_stock_callbacks(trained):
    model, history, traces = trained
    assert traces == 1
    assert max(history["val_root_accuracy"]) > 0.7
    assert_allclose(history["val_accuracy"], history["val_node_accuracy"], rtol=1e-5)
    assert history["learning_rate"][-1] == pytest.approx(0.1)
    # Early stopping restored the averaged weights that were scored, not the raw ones.
    scores = model.evaluate(tn.to_dataset(DEV, 7), return_dict=True, verbose=0)
    best = np.argmax(history["val_root_accuracy"])
    assert scores["loss"] == pytest.approx(history["val_loss"][best], rel=1e-5)


def test_predictions_agree_with_the_metrics(trained):
    model, history, _ = trained
    predicted = model.predict(DEV, batch_size=16, verbose=0)
    assert predicted.row_lengths().numpy().tolist() == [len(tree.nodes()) for tree in DEV]
    assert model.classes == list("01234")
    roots = predicted[:, :1].flat_values.numpy().argmax(1)
    accuracy = np.mean([int(tree.label) for tree in DEV] == roots)
    assert accuracy == pytest.approx(max(history["val_root_accuracy"]))


def test_it_reloads_through_keras_in_a_fresh_process(trained, tmp_path):
    trained[0].save(tmp_path / "m.keras")
    script = """
import keras, keras_treenlp as tn, numpy
model = keras.models.load_model("m.keras")
numpy.save("p.npy", model.predict(tn.toy_treebank(60, seed=1), verbose=0).values)
assert int(model.optimizer.iterations) > 0 and model.recipe.learning_rate == 0.2
"""
    stock = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=stock, check=True)
    assert_allclose(np.load(tmp_path / "p.npy"), probabilities(trained[0], DEV), atol=1e-6)


@pytest.mark.parametrize("cell", [*BUILT_IN, MatrixStateCell, CategoryReadingCell])
def test_every_cell_steps_saves_and_reloads_on_dependency_trees(cell, tmp_path):
    trees = tn.read_trees(INPUTS / "words.conllu")
    model = small(trees, cell if isinstance(cell, str) else cell(6))
    before = probabilities(model, trees)
    model.compile(run_eagerly=True)
    model.fit(trees, epochs=1, verbose=0)
    model.save(tmp_path / "m.keras")
    loaded = tn.load_model(tmp_path / "m.keras")
    assert loaded.recipe == model.recipe
    assert not np.allclose(probabilities(model, trees), before)
    np.testing.assert_array_equal(probabilities(loaded, trees), probabilities(model, trees))


def test_one_seed_gives_one_result_and_the_graph_is_freed():
    graphs = []

    class Spy(tn.cells.TreeRNNCell):
        def leaf(self, inputs):
            if tf.inside_function():
                graphs.append(weakref.ref(tf.compat.v1.get_default_graph()))
            return super().leaf(inputs)

    def train(seed):
        keras.utils.set_random_seed(seed)
        model = small(cell=Spy(6), seed=None, dropout=0.2, composition_dropout=0.1)
        model.compile()
        model.fit(TRAIN[:50], epochs=2, verbose=0)
        return probabilities(model, DEV)

    first = train(1)
    np.testing.assert_array_equal(train(1), first)
    assert not np.allclose(train(2), first)
    gc.collect()
    assert graphs[0]() is None


def test_only_labelled_nodes_count():
    trees = tn.read_trees(INPUTS / "partly-labelled.txt")
    model = small(trees, **PLAIN)
    model.compile()
    assert np.count_nonzero(log_losses(model, trees)) == 4
    assert loss_of(model, trees) == pytest.approx(log_losses(model, trees).sum() / 2)


def test_class_sample_and_root_weights_multiply():
    trees = [tn.Tree.from_string(text) for text in ("(b (a x) (a y))", "(a z)")]
    model = small(trees, **PLAIN | {"root_weight": 3})
    model.compile()
    losses = log_losses(model, trees) * [3, 1, 1, 3] / 2
    for options, weights in [
        ({"class_weight": {"b": 5}, "sample_weight": [2, 7]}, [10, 2, 2, 7]),
        ({"class_weight": {0: 4}}, [1, 4, 4, 4]),
        ({"class_weight": "balanced"}, [2, 2 / 3, 2 / 3, 2 / 3]),
        ({"sample_weight": [[0, 1, 2], [3]]}, [0, 1, 2, 3]),
    ]:
        assert loss_of(model, trees, **options) == pytest.approx(losses @ weights, rel=1e-5)
    with pytest.raises(tn.InputError, match="class_weight"):
        loss_of(model, trees, class_weight={"c": 1})


def test_penalties_join_the_loss():
    trees = [tn.Tree.from_string("(3 (2 not) (1 bad))")]
    penalties = {"l1": 0.1, "l2": 0.2, "tensor_l2": 0.3, "word_l2": 0.4, "sparsity": 0.5}
    model = small(trees, "rntn", **PLAIN | penalties, word_init_scale=0.5)
    model.compile()
    cell = model.encoder.cell
    matrices = [(cell.kernel, 0.2), (model.output_layer.kernel, 0.2), (cell.tensor, 0.3)]
    expected = log_losses(model, trees).sum()
    expected += sum(0.1 * np.abs(w).sum() + l2 * np.square(w).sum() for w, l2 in matrices)
    assert loss_of(model, trees) == pytest.approx(expected, rel=1e-5)
    features = model.node_features(next(iter(tn.to_dataset(trees)))[0], False)
    # Row 0, the unknown word, is in the batch too: nodes without a word look it up.
    expected += 0.4 * np.square(model.embedding.words).sum()
    expected += float(KLSparsity(0.5, model.recipe.sparsity_target)(features))
    assert loss_of(model, trees, training=True) == pytest.approx(expected, rel=1e-5)


def test_the_output_starts_at_the_label_frequencies():
    trees = [tn.Tree.from_string("(10 (9 x) (9 y) (9 z))")]
    model = small(trees, word_init_scale=0, activation="tanh")  # Every vector starts at 0.
    assert model.classes == ["9", "10"]
    assert_allclose(probabilities(model, trees), [[0.75, 0.25]] * 4, rtol=1e-5)


def test_the_binary_task_drops_the_middle_class():
    trees = [tn.Tree.from_string(text) for text in ("(4 (2 a) (1 b))", "(2 (0 a) (3 b))")]
    model = small(trees, binary=True)
    assert model.classes == ["negative", "positive"]
    ((_, from_list),) = model.labelled_batches(trees)
    ((_, from_dataset),) = model.labelled_batches(tn.to_dataset(trees))
    assert from_list.to_list() == [[1, -1, 0]]
    assert from_dataset.to_list() == [[1, -1, 0], [-1, -1, -1]]


def test_a_stock_optimizer_is_right_on_repeated_words():
    trees = [tn.Tree.from_string("(1 (0 Bad) (1 (0 bad) (0 bad)))")]
    tables = []
    for kind in (tn.training.Adagrad, keras.optimizers.Adagrad):
        model = small(trees, **PLAIN)
        model.compile(kind(0.1), run_eagerly=True)
        model.fit(trees, epochs=2, verbose=0)
        tables.append(model.embedding.words.numpy())
    assert_allclose(*tables, rtol=1e-4)


@pytest.mark.parametrize(
    ("settings", "rates"),
    [
        ({"schedule": "halving"}, [8, 4, 2]),
        ({"schedule": "inverse_time", "decay_start": 1}, [8, 4, 8 / 3]),
        ({"schedule": "plateau", "monitor": "root_macro_f1"}, [8, 4, 2]),
        ({"patience": 1}, [8, 8]),
    ],
)
def test_the_recipe_schedules_and_stops(settings, rates):
    model = small(DEV[:2], learning_rate=8e-9, epochs=3, **settings)
    model.compile(run_eagerly=True)
    seen = []
    record = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_: seen.append(float(model.optimizer.learning_rate))
    )
    model.fit(DEV[:2], validation_data=DEV[:2], callbacks=[record], verbose=0)
    assert_allclose(seen, np.array(rates) * 1e-9, rtol=1e-5)


def test_a_diverging_loss_stops_with_advice():
    model = small(activation="relu", optimizer="sgd", learning_rate=1e6, batch_size=2)
    model.compile(run_eagerly=True)
    with pytest.warns(RuntimeWarning, match="clip_norm"):
        history = model.fit(TRAIN, epochs=5, verbose=0)
    assert model.diverged and history.epoch == [0]


def test_mistakes_are_named(trained, tmp_path):
    model, stranger = trained[0], [tn.Tree("7", token="x")]
    (tmp_path / "junk.keras").write_text("junk")
    for mistake, message in [
        (lambda: small(cell="lstm_tree"), "Did you mean"),
        (lambda: small(task="tag"), "task is tag"),
        (lambda: small(unitz=3), "Did you mean 'units'"),
        (lambda: small(cell="tree_lstm", activation="relu"), "no setting `activation`"),
        (lambda: small(activation="tahn"), "tahn"),
        (lambda: small(stranger), "only the label"),
        (lambda: model.evaluate(stranger), "7.? did not occur in training"),
        (lambda: model.fit(DEV, [1] * len(DEV)), "leave `y` out"),
        (lambda: model.predict([3]), "not a Tree"),
        (lambda: tn.load_model(tmp_path / "junk.keras"), "not a whole"),
        (lambda: tn.load_model(tmp_path / "absent.keras"), "No such file"),
    ]:
        with pytest.raises(tn.InputError, match=message):
            mistake()
    with pytest.raises(tf.errors.InvalidArgumentError, match="did not occur in training"):
        next(iter(model.labelled_batches(tn.to_dataset(stranger))))
