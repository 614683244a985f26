"""Which engine runs, and why."""

import random

import keras
import pytest
import tensorflow as tf

import keras_treenlp as tn
from keras_treenlp.engine import choice
from tests.custom_cells import BranchingCell
from tests.native.cases import CELLS, assert_same_state, random_trees, twins

TREES = random_trees(12, random.Random(0))


def model_of(cell="rnn", kind=tn.TreeClassifier):
    return kind.from_trees(TREES, cell, embedding_dim=4)


@pytest.mark.parametrize("cell", CELLS)
def test_every_default_recipe_runs_whole(cell):
    model = tn.TreeClassifier.from_trees(TREES, cell)
    model.compile()
    assert (model.engine, model.engine.reason) == ("native", "the whole step")


@pytest.mark.parametrize(
    ("options", "engine", "reason"),
    [
        ({"engine": "tensorflow"}, "tensorflow", "asked for"),
        ({"jit_compile": True}, "tensorflow", "XLA"),
        ({"run_eagerly": True}, "tensorflow", "run_eagerly"),
        ({"optimizer": "adam"}, "tensorflow", "the optimizer Adam"),
        ({"optimizer": "adam", "engine": "native"}, "native", "trees only, since the optimizer"),
        ({"optimizer": tn.training.SGD(weight_decay=0.1)}, "tensorflow", "weight_decay"),
        ({"loss": "categorical_focal_crossentropy"}, "tensorflow", "the loss"),
        ({"metrics": ["sparse_top_k_categorical_accuracy"]}, "tensorflow", "the metric"),
    ],
)
def test_the_reason_is_given(options, engine, reason):
    model = model_of()
    model.compile(**options)
    assert model.engine == engine
    assert reason in str(model.engine)


def test_a_cell_that_cannot_be_compiled_trains_on_tensorflow_unless_native_is_asked_for():
    model = model_of(BranchingCell(3))
    with pytest.raises(tn.InputError, match=r"`BranchingCell\.compose` cannot be compiled: .*If"):
        model.compile(engine="native")
    model.compile()
    assert model.engine == "tensorflow"
    assert model.fit(TREES, epochs=1, verbose=0).history["loss"][0] > 0


def test_a_gpu_a_strategy_and_other_precisions_keep_stock_ops(monkeypatch):
    with tf.distribute.OneDeviceStrategy("/cpu:0").scope():
        assert "tf.distribute" in model_of().engine.reason
    assert "float64" in model_of(tn.cells.TreeRNNCell(3, dtype="float64")).engine.reason
    monkeypatch.setattr(choice, "has_accelerator", lambda: True)
    assert "GPU" in model_of().engine.reason


def test_a_subclass_keeps_its_own_step():
    class Doubled(tn.TreeClassifier):
        def compute_loss(self, *arguments, **options):
            return 2 * super().compute_loss(*arguments, **options)

    assert "`compute_loss` is overridden" in model_of(kind=Doubled).engine.reason


@pytest.mark.parametrize("name", ["batch_examples", "make_train_function"])
def test_a_subclass_keeps_its_own_batches_and_functions(name):
    def own(self, *arguments):
        return getattr(tn.TreeClassifier, name)(self, *arguments)

    model = model_of(kind=type("Own", (tn.TreeClassifier,), {name: own}))
    assert f"`{name}` is overridden" in model.engine.reason


def test_a_weight_that_the_cell_shares_with_the_embedding_keeps_tensorflows_step():
    embedding, cell = tn.layers.TreeEmbedding(["word1"], 3), tn.cells.TreeRNNCell(3)
    cell.words = embedding.words
    model = tn.TreeClassifier(embedding, tn.layers.TreeEncoder(cell), {"0": 1, "1": 1})
    assert "shares a weight" in model.engine.reason


def test_another_kind_of_dropout_before_the_output_keeps_tensorflows_step():
    model = model_of()
    model.output_dropout = keras.layers.GaussianDropout(0.5)
    assert "a head of its own" in model.engine.reason


def test_an_unknown_engine_is_refused():
    with pytest.raises(tn.InputError, match="one of auto, native, tensorflow"):
        model_of().compile(engine="fast")


def test_a_stock_optimizer_gets_the_native_traversal_and_the_same_weights():
    native, stock = models = twins(
        TREES, compile_with=lambda: {"optimizer": keras.optimizers.SGD()}
    )
    for model in models:
        model.fit(TREES, batch_size=5, epochs=2, verbose=0)
    assert_same_state(native, stock)
    batch = next(iter(native.labelled_batches(TREES)))
    assert calls_python(native.in_own_graph(native.train_step), batch)
    assert not calls_python(stock.in_own_graph(stock.train_step), batch)


def calls_python(function, *arguments):
    graph = tf.function(function, autograph=False).get_concrete_function(*arguments).graph
    return any("PyFunc" in op.type for op in graph.get_operations())


def test_a_parser_walks_its_chains_natively_by_default():
    trees = tn.toy_treebank(8)
    model = tn.TreeParser.from_trees(trees, units=4, embedding_dim=4)
    model.compile()
    assert model.engine == "native"
    batch = next(iter(model.labelled_batches(trees)))
    assert calls_python(model.in_own_graph(lambda batch: model.batch_loss(batch, True)[0]), batch)


def test_a_graph_that_could_be_exported_has_stock_ops_alone():
    model, (inputs, _) = model_of(), next(iter(tn.to_dataset(TREES)))
    assert not calls_python(lambda batch: model(batch, training=True), inputs)
    model.encoder.engine = "native"
    assert calls_python(lambda batch: model(batch, training=True), inputs)
    assert not calls_python(lambda batch: model(batch, training=False), inputs)


def test_the_choice_of_tensorflow_is_saved(tmp_path):
    model = model_of()
    model.compile(engine="tensorflow")
    model.save(tmp_path / "model.keras")
    assert keras.saving.load_model(tmp_path / "model.keras").engine == "tensorflow"
