"""A predictor answers as the Keras model does."""

import copy
import json
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import keras_treenlp as tn
from keras_treenlp.layers.lookup import as_tensor
from keras_treenlp.models.node_head import NodeHead
from keras_treenlp.stored.description_file import MEMBER
from tests.text.texts import odd_texts

pytestmark = pytest.mark.filterwarnings("ignore:The parser knows few")
SAVED = Path(__file__).parents[1] / "saved"
FIRST = tn.Tree.from_parents([1, -1, 1], tokens=["Not", "bad", "!"], categories=["mod", "", "end"])
SECOND = tn.Tree.from_string("(_ (_ very) (_ novel))")
TREES = [FIRST, SECOND, tn.Tree(token="unheard"), *tn.toy_treebank(4)]
TEXTS = ["Not bad, and very novel!", "Bad. Very bad.", ""]


def on_tensorflow(name):
    model = tn.load_model(SAVED / f"v1-{name}.keras", compile=False)
    model.use_engine("tensorflow")
    return model


def saved(model, folder):
    model.save(folder / "m.keras")
    return tn.load_predictor(folder / "m.keras", engine="native")


def in_a_clean_process(script, *arguments):
    check = '\nassert not {"tensorflow", "keras"} & set(sys.modules)'
    command = [sys.executable, "-c", f"import sys, keras_treenlp as tn\n{script}{check}"]
    done = subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("cell", ["child_sum_lstm", "su_rnn", "rnn", "rntn", "mv_rnn", "tree_lstm"])
def test_every_cell_gives_the_numbers_of_tensorflow(cell, tmp_path):
    predictor = saved(model := on_tensorflow(cell), tmp_path)
    expected = model.predict(TREES, verbose=0)
    assert (predictor.engine, predictor.classes) == ("native", model.classes)
    assert_allclose(np.concatenate(predictor.predict_nodes(TREES)), expected.values, atol=1e-5)
    assert_allclose(predictor.predict(TREES), expected[:, :1].values, atol=1e-5)
    assert_allclose(predictor.embed(TREES), model.embed(TREES), atol=1e-5)


def test_texts_are_parsed_and_explained_as_by_the_keras_model():
    predictor = tn.load_predictor(SAVED / "v1-programs-with_parser.keras")
    model = on_tensorflow("with_parser")
    expected = model.predict(TEXTS, verbose=0)
    assert_allclose(predictor.predict(np.array(TEXTS)), expected, atol=1e-5)
    assert_allclose(predictor.predict([FIRST, *TEXTS])[1:], expected, atol=1e-5)
    assert predictor.explain(TEXTS[:2]) == model.explain(TEXTS[:2])
    assert [len(rows) for rows in predictor.embed([FIRST, "very bad"], phrases=True)] == [3, 3]


def test_odd_texts_get_the_presets_numbers_in_a_graph():
    model, predictor = tn.load_model("english_sentiment"), tn.load_predictor("english_sentiment")
    model.use_engine("tensorflow")
    in_graph = tf.function(model, [tf.TensorSpec([None], tf.string)], autograph=False)

    @given(st.lists(odd_texts(), min_size=1, max_size=4))
    def check(texts):
        assert_allclose(predictor.predict(texts), in_graph(as_tensor(texts)), atol=1e-4)

    check()


@pytest.mark.parametrize("name", ["pair_classifier", "pair_scorer"])
def test_pairs_get_the_numbers_of_tensorflow(name, tmp_path):
    pairs, model = list(pairwise(TREES)), on_tensorflow(name)
    expected = model.predict(pairs, verbose=0)
    assert_allclose(saved(model, tmp_path).predict(pairs), expected, atol=1e-5, strict=True)


def test_words_get_the_numbers_of_tensorflow():
    predictor, model = (
        tn.load_predictor(SAVED / "v1-programs-tagger.keras"),
        on_tensorflow("tagger"),
    )
    sentences = [["Not", "BAD", "!"], [], ["Éclair"], ["very", "novel", "indeed", "42"]]
    expected = model.predict(sentences, verbose=0)
    assert_allclose(predictor.predict(sentences), expected.values, atol=1e-5)
    assert predictor.tag(sentences) == model.tag(sentences)
    assert predictor.tag(["Not BAD!"]) == model.tag(sentences[:1])
    assert_allclose(predictor.embed(TREES), model.embed(TREES), atol=1e-5)


def test_a_tagger_takes_texts_among_words_and_trees_and_an_empty_text_has_no_tags():
    predictor = tn.load_predictor(SAVED / "v1-programs-tagger.keras")
    mixed = ["Not bad!", SECOND, " ", ["42"]]
    words = [["Not", "bad", "!"], ["very", "novel"], [], ["42"]]
    assert_allclose(predictor.predict(mixed), predictor.predict(words))
    assert [len(tags) for tags in predictor.tag(mixed)] == [3, 2, 0, 1]


def test_pairs_may_be_the_rows_of_an_array_and_a_bad_one_is_named():
    predictor = tn.load_predictor(SAVED / "v1-programs-pair_scorer.keras")
    pairs = [("Not bad.", "very novel"), ("bad", "very bad")]
    assert_allclose(predictor.predict(np.array(pairs, object)), predictor.predict(pairs))
    with pytest.raises(tn.InputError, match=r"Item 2 has a side .*nan"):
        predictor.predict([*pairs, ("bad", np.nan)])


def test_a_predictor_can_be_copied_and_says_why_it_cannot_go_to_another_process():
    predictor = tn.load_predictor(SAVED / "v1-programs-with_parser.keras")
    expected = predictor.predict(TEXTS)
    assert_allclose(copy.deepcopy(predictor).predict(TEXTS), expected)
    with pytest.raises(TypeError, match="load_predictor` in each process"):
        ForkingPickler.dumps(predictor)


class _Sigmoids(NodeHead):
    def activate(self, logits):
        return keras.ops.sigmoid(logits)


def test_a_users_cell_and_head_answer_where_their_classes_are_unknown(tmp_path):
    class PredictorTestCell(tn.cells.Cell):
        def build(self, input_shape):
            self.kernel = self.add_weight(shape=(self.units, self.units))

        def leaf(self, inputs):
            return (inputs,)

        def compose(self, children, **_):
            (left,), (right,) = children
            return (keras.ops.sin(left @ self.kernel) - 2 * right,)

    model = tn.TreeClassifier.from_trees(TREES[3:], PredictorTestCell(3), embedding_dim=3)
    model.head = _Sigmoids(model.labels, model.recipe, "float32")
    keras.saving.save_model(model, tmp_path / "m.keras")  # It passes `model.save` by.
    script = "print(tn.load_predictor(sys.argv[1]).predict(tn.toy_treebank(4)).tolist())"
    found = json.loads(in_a_clean_process(script, tmp_path / "m.keras"))
    assert_allclose(found, model.predict(TREES[3:], verbose=0)[:, :1].values, atol=1e-5)
    assert not np.allclose(np.sum(found, axis=1), 1)


def test_the_commands_need_only_the_install_for_serving(tmp_path):
    (tmp_path / "t.csv").write_text("text,label\nA mess.,0\nLovely.,4\n")
    (tmp_path / "tags.txt").write_text("very A\nbad B\n")
    pairs = ["sentence1_parse,sentence2_parse,gold_label", "(S a),(S bad),1", "(S a),(S very),2"]
    (tmp_path / "pairs.csv").write_text("\n".join(pairs))
    script = """
import os
from keras_treenlp.cli.main import _NOT_FOR_SERVING, main
os.chdir(sys.argv[1])
preset = "english_sentiment"
tagger, scorer = (f"{sys.argv[2]}/v1-programs-{name}.keras" for name in ("tagger", "pair_scorer"))
commands = [
    ["explain", "Not bad."], ["similar", "good", "--in", "t.csv"], ["stats", "t.csv"],
    ["convert", "t.csv", "t.txt"], ["drivers", preset, "t.csv", "--html", "t.html"],
]
for model, data in (preset, "t.csv"), (tagger, "tags.txt"), (scorer, "pairs.csv"):
    commands += ["predict", model, data], ["evaluate", model, data]
for command in commands:
    try:
        main(command)
    except SystemExit as end:
        assert not end.code, command
    assert not _NOT_FOR_SERVING & set(sys.modules), command
"""
    output = in_a_clean_process(script, tmp_path, SAVED)
    for part in "flips", '"text": "A mess."', "Macro-F1", "Distinct tokens", '"tags"', "Spearman":
        assert part in output
    assert len(tn.read_trees(tmp_path / "t.txt")) == 2


@pytest.mark.parametrize(
    ("name", "examples"),
    [("with_parser", TEXTS[:1]), ("pair_scorer", [(FIRST, SECOND)]), ("tagger", [FIRST, SECOND])],
)
def test_a_file_with_programs_predicts_what_it_did(name, examples):
    path = SAVED / f"v1-programs-{name}.keras"
    with zipfile.ZipFile(path) as archive:
        assert archive.getinfo(MEMBER).file_size < 20_000
    found = tn.load_predictor(path).predict(examples)
    assert_allclose(found.ravel(), json.loads(path.with_suffix(".json").read_text()), atol=1e-5)


def test_a_file_without_programs_gets_them_through_tensorflow():
    predictor = tn.load_predictor(SAVED / "v1-rnn.keras")
    found = np.concatenate(predictor.predict_nodes([FIRST, SECOND])).ravel()
    assert predictor.engine == "native"
    assert_allclose(found, json.loads((SAVED / "v1-rnn.json").read_text()), atol=1e-5)


def test_a_model_that_cannot_be_compiled_saves_as_before_and_predicts_on_tensorflow(tmp_path):
    on_tensorflow("bag").save(path := tmp_path / "m.keras")
    with zipfile.ZipFile(path) as archive:
        assert MEMBER not in archive.namelist()
    predictor = tn.load_predictor(path)
    found = np.concatenate(predictor.predict_nodes([FIRST, SECOND])).ravel()
    assert predictor.engine == "tensorflow"
    assert_allclose(found, json.loads((SAVED / "v1-bag.json").read_text()), atol=1e-5)
    with pytest.raises(tn.InputError, match="native engine cannot run this: the model has no cell"):
        tn.load_predictor(path, engine="native")


def test_no_program_stands_in_for_a_call_of_the_users_own(tmp_path):
    class Halved(tn.TreeClassifier):
        def call(self, inputs, training=False):
            return super().call(inputs, training) / 2

    Halved.from_trees(TREES[3:], "rnn", units=2).save(tmp_path / "m.keras")
    with zipfile.ZipFile(tmp_path / "m.keras") as archive:
        assert MEMBER not in archive.namelist()


def test_threads_share_a_predictor_from_its_first_call():
    path, texts = SAVED / "v1-programs-with_parser.keras", ["not " * n + "bad" for n in range(60)]
    predictor = tn.load_predictor(path)
    with ThreadPoolExecutor(6) as threads:
        found = np.concatenate([*threads.map(lambda text: predictor.predict([text]), texts)])
    assert_allclose(found, tn.load_predictor(path).predict(texts), atol=1e-6)


@pytest.mark.parametrize(
    ("examples", "message"),
    [("Not bad.", "Pass a list"), ([], "is empty"), ([FIRST, 3], r"texts\[1\] is not a string")],
)
def test_what_is_no_list_of_examples_is_refused(examples, message):
    with pytest.raises(tn.InputError, match=message):
        tn.load_predictor(SAVED / "v1-programs-with_parser.keras").predict(examples)


def test_the_preset_gives_the_numbers_of_tensorflow_on_real_trees_and_texts(shared_data):
    trees = tn.read_trees(shared_data / "sst/trainDevTestTrees_PTB.zip", split="dev")
    texts = [" ".join(tree.tokens()) for tree in trees]
    trees += tn.read_trees(min(shared_data.glob("ud/**/en*.conllu*")))
    model = tn.load_model("english_sentiment")
    model.use_engine("tensorflow")
    predictor = tn.load_predictor("english_sentiment")
    nodes = np.concatenate(predictor.predict_nodes(trees))
    assert_allclose(nodes, model.predict(trees, verbose=0).values, atol=1e-4)
    assert_allclose(predictor.predict(texts), model.predict(texts, verbose=0), atol=1e-4)


def test_a_command_takes_the_engine_that_it_is_told(treenlp, tmp_path):
    tn.write_trees([SECOND], data := tmp_path / "t.txt")
    status, _, errors = treenlp("predict", SAVED / "v1-bag.keras", data, "--engine", "native")
    assert status == 2
    assert "native engine cannot run this" in errors
    status, output, _ = treenlp("predict", SAVED / "v1-bag.keras", data, "--engine", "tensorflow")
    assert (status, json.loads(output)["text"]) == (0, "very novel")
