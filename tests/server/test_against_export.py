"""The server's replies are those of the SavedModel, signature by signature."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import keras_treenlp as tn
from keras_treenlp.runtime.server.endpoints import predict
from keras_treenlp.tasks import ModelFile
from tests.weights import with_random_weights

pytestmark = pytest.mark.filterwarnings("ignore:The parser knows few")
SAVED = Path(__file__).parents[1] / "saved"
TEXTS = ["Not good. Very bad!", "Käse-Brötchen 😀 aren\u2019t gut.", "", " ", "\ufeff\x00 a"]
BAD_TEXTS = ["caf\udce9", "a " * 20_001, "a" * 400_001]
# Parents, tokens and length.
TREES = [
    ([-1, 0, 0], ["", "not", "good"], 3),
    ([4, 5, 4, 5, 5, -1], ["very", "not", "bad", "good", "", ""], 6),
    ([2, 3, -1, 2], ["not", "bad", "good", "very"], 4),
    ([-1, 0, 0, 9], ["", "", "bad", "\udcff"], 3),
    ([-1], [""], 1),
]
BAD_TREES = [
    ([-1, 2, 1], ["a", "b", "c"], 3),
    ([0], ["a"], 1),
    ([-1, 2], ["a", "b"], 2),
    ([-1, -2], ["a", "b"], 2),
    ([-1, -1], ["a", "b"], 2),
    ([-1, -1, 2], ["a", "b", "c"], 3),
    ([-1], ["\udcff"], 1),
    ([-1], ["a"], 0),
    ([-1], ["a"], 7),
    ([-1], ["a"], 4097),
]


def columns_for(names, categories, with_bad_rows):
    columns = {"text": TEXTS + BAD_TEXTS * with_bad_rows}
    columns |= {"first_text": columns["text"], "second_text": columns["text"][::-1]}
    rows = TREES + BAD_TREES * with_bad_rows
    for prefix, own in {"": rows, "first_": rows, "second_": rows[2:] + rows[:2]}.items():
        columns[f"{prefix}parents"] = [(row[0] + [0] * 6)[:6] for row in own]
        columns[f"{prefix}tokens"] = [(row[1] + [""] * 6)[:6] for row in own]
        columns[f"{prefix}categories"] = [([*categories[:4], "?"] + [""] * 6)[:6]] * len(own)
        columns[f"{prefix}length"] = [row[2] for row in own]
    return {name: columns[name] for name in names}


def as_tensor(value):
    return tf.constant(
        tf.nest.map_structure(
            lambda each: each.encode(errors="surrogateescape") if isinstance(each, str) else each,
            value,
        )
    )


@pytest.mark.parametrize(
    ("name", "parser"),
    [
        ("with_parser", None),
        ("su_rnn", "balanced"),
        ("child_sum_lstm", None),
        ("pair_classifier", None),
        ("pair_scorer", None),
        ("pair_of_texts", None),
        ("tagger", None),
    ],
)
def test_good_and_bad_rows_get_the_replies_of_the_export(name, parser, tmp_path):
    model = with_random_weights(tn.load_model(SAVED / f"v1-{name}.keras"), 0.6)
    model.save(tmp_path / "model.keras")
    model.export(tmp_path / "1", parser=parser)
    exported, saved = tf.saved_model.load(tmp_path / "1"), ModelFile(tmp_path / "model.keras")
    assert saved.predictor.engine == "native"
    predictor = saved.predictor.with_parser(parser) if parser else saved.predictor
    endpoints = saved.task.endpoints(predictor)
    assert endpoints.keys() == exported.signatures.keys()

    for signature, function in exported.signatures.items():
        for with_bad_rows in (False, True):
            names = function.structured_input_signature[1]
            columns = columns_for(names, model.embedding.categories, with_bad_rows)
            expected = function(**{key: as_tensor(rows) for key, rows in columns.items()})
            found = predict(endpoints, {"signature_name": signature, "inputs": columns})["outputs"]
            assert found.keys() == expected.keys() and any(found["error"]) == with_bad_rows
            for key, tensor in expected.items():
                ours = as_tensor(found[key])
                assert ours.dtype == tensor.dtype, (signature, key)
                if tensor.dtype.is_floating:
                    np.testing.assert_allclose(ours, tensor, atol=1e-4, strict=True)
                else:
                    np.testing.assert_array_equal(ours, tensor, f"{signature}: {key}", strict=True)
