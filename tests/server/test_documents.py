"""The longest texts go all the way: training, the predictor, the export and the server."""

import numpy as np
import tensorflow as tf
from numpy.testing import assert_allclose

import keras_treenlp as tn
from tests.server.running import serving

DOCUMENTS = ["It is good. " * 5_000, "very bad " * 10_000]  # The second is one endless sentence.


def test_texts_of_20_000_tokens_get_the_same_answer_everywhere(tmp_path):
    labels = ["good", "bad"] * 4
    texts = map(tn.Text, [*DOCUMENTS, *["It is good.", "very bad"] * 3], labels)
    path, short = tmp_path / "documents.keras", [tn.Text("good", "good"), tn.Text("bad", "bad")]
    model = tn.train([*texts], path, dev=short, model="tree_lstm", units=4, epochs=1)
    expected = model.predict(DOCUMENTS, verbose=0)
    assert np.isfinite(expected).all() and not np.allclose(*expected)

    predictor = tn.load_predictor(path, engine="native")
    assert_allclose(predictor.predict(DOCUMENTS), expected, atol=1e-4)
    sizes = [(len(each.phrases), len(each.sentences)) for each in predictor.explain(DOCUMENTS)]
    assert sizes == [(39_999, 5_000), (39_999, 1)]

    model.export(tmp_path / "1")
    exported = tf.saved_model.load(tmp_path / "1")
    reply = exported.signatures["serving_default"](text=tf.constant(DOCUMENTS))
    assert_allclose(reply["probabilities"], expected, atol=1e-4)

    with serving(path) as server:
        _, reply = server.ask("/v1/models/documents:predict", {"inputs": DOCUMENTS})
    assert_allclose(reply["outputs"]["probabilities"], expected, atol=1e-4)
