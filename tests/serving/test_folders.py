import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import keras_treenlp as tn
from keras_treenlp.cli.main import main
from keras_treenlp.serving.folders import write_exactly, write_next_version

SAVED = Path(__file__).parents[1] / "saved"


def writer(content, before=lambda: None):
    def write(folder):
        folder.mkdir()
        (folder / "saved_model.pb").write_text(content)
        before()

    return write


def test_writers_at_once_get_a_version_each(tmp_path):
    (tmp_path / "09").mkdir()
    together = threading.Barrier(6)
    with ThreadPoolExecutor(6) as pool:
        paths = list(
            pool.map(lambda n: write_next_version(tmp_path, writer(n, together.wait)), "abcdef")
        )
    assert "".join((path / "saved_model.pb").read_text() for path in paths) == "abcdef"
    assert sorted(int(path.name) for path in tmp_path.iterdir()) == list(range(9, 16))


def test_only_an_export_is_replaced_and_only_by_a_whole_one(tmp_path):
    write_exactly(tmp_path / "new" / "1", writer("a"))
    write_exactly(tmp_path / "new" / "1", writer("b"))
    with pytest.raises(ZeroDivisionError):
        write_exactly(tmp_path / "new" / "1", writer("c", lambda: 1 / 0))
    with pytest.raises(tn.InputError, match="no SavedModel"):
        write_exactly(tmp_path / "new", writer("d"))
    assert [path.read_text() for path in tmp_path.glob("new/*/*")] == ["b"]


def test_the_command_adds_a_version_that_takes_text(tmp_path, capsys):
    (tmp_path / "3").mkdir()
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["export", str(SAVED / "v1-bag.keras"), str(tmp_path), "--parser", "balanced"])
    assert capsys.readouterr().out == f"{tmp_path / '4'}\n"
    loaded = tf.saved_model.load(tmp_path / "4")
    reply = loaded.signatures["serving_default"](text=tf.constant(["good"]))
    classes = json.loads((tmp_path / "4/assets.extra/classes.json").read_text())["classes"]
    assert reply["label"][0] == classes[np.argmax(reply["probabilities"])]
    stored = dict(tf.train.list_variables(str(tmp_path / "4/variables/variables")))
    assert len(stored) <= len(tn.load_model(SAVED / "v1-bag.keras").weights) + 1
    with pytest.raises(SystemExit, match=r"^2$"):
        main(["export", str(SAVED / "v1-bag.keras"), str(tmp_path / "4")])
    assert "the folder above" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: x * float("nan"), "NaN"),
        (lambda x: x + tf.cast(tf.sin(1e3 * tf.timestamp()), x.dtype), "does not answer as"),
        (
            lambda x: tf.ensure_shape(tf.numpy_function(np.tanh, [x], x.dtype), x.shape),
            "cannot run",
        ),
    ],
)
def test_a_model_that_would_serve_wrongly_leaves_nothing(tmp_path, spoil, message):
    class Spoiled(tn.cells.TreeRNNCell):
        def leaf(self, inputs):
            return (spoil(super().leaf(inputs)[0]),)

    model = tn.TreeClassifier.from_trees(tn.toy_treebank(8), Spoiled(4), embedding_dim=4, seed=0)
    model.output_layer.kernel.assign(np.eye(*model.output_layer.kernel.shape))
    with pytest.raises(tn.InputError, match=message):
        model.export(tmp_path / "1")
    assert not list(tmp_path.iterdir())
