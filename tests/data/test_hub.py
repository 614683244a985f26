"""Tiny transformers with random weights, in folders. Most tests need the extra `hub`."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

import keras_treenlp as tn
from keras_treenlp.data.hub_model import HubModel, names_hub_model
from keras_treenlp.data.hub_vectors import principal_components

TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good", "bad", "not", "dog", "##s"]
TOKENS += ["thumbs", "up", "&"]


@pytest.fixture
def make_folder(tmp_path):
    transformers = pytest.importorskip("transformers")

    def make(kind, **settings):
        sizes = {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 8}
        config = transformers.BertConfig(
            vocab_size=len(TOKENS), num_hidden_layers=1, initializer_range=0.5, **sizes, **settings
        )
        getattr(transformers, kind)(config).save_pretrained(tmp_path / kind)
        (tmp_path / kind / "vocab.txt").write_text("\n".join(TOKENS), encoding="utf-8")
        return tmp_path / kind

    return make


def test_a_name_is_told_from_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    assert names_hub_model("intfloat/e5-small-v2")
    assert not any(map(names_hub_model, ["data", "data/glove", "none/glove.txt", "glove", "/a/b"]))
    Path("data/config.json").touch()
    assert names_hub_model("data")


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(tn.InputError, match=r"pip install '\.\[hub\]'"):
        tn.train(tn.toy_treebank(20), vectors="owner/encoder")


def test_principal_components_keep_the_axis_that_varies_most():
    vectors = np.array([[7, 1], [3, 1], [7, -1], [3, -1]], np.float32)
    found = principal_components(vectors, 1)[:, 0]
    np.testing.assert_allclose(found * found[0], [1, -1, 1, -1], atol=1e-6)


def test_a_classifier_scores_as_its_pipeline_does(make_folder):
    from transformers import pipeline

    folder = make_folder("BertForSequenceClassification", id2label={0: "yes", 1: "no"})
    texts, model = ["not good dogs", "bad", "good dog", "good"], HubModel(folder)
    answers = pipeline("text-classification", str(folder), top_k=None)(texts)
    expected = [next(each["score"] for each in row if each["label"] == "no") for row in answers]
    assert model.classes == ["yes", "no"]
    np.testing.assert_allclose(model.score(texts)[:, 1], expected, atol=1e-5)
    assert model.score(["good " * 1000]).shape == (1, 2)
    np.testing.assert_allclose(*model.score(["👍 &amp;", "thumbs up &"]), atol=1e-6)


def test_an_encoder_pools_as_its_folder_says(make_folder):
    import torch

    by_mean = HubModel(folder := make_folder("BertModel"))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    by_first = HubModel(folder)
    states = by_mean.network(torch.tensor([[2, 5, 3]])).last_hidden_state[0].detach().numpy()
    for model, vector in ((by_mean, states.mean(axis=0)), (by_first, states[0])):
        np.testing.assert_allclose(model.score(["good"])[0], vector / np.linalg.norm(vector), 1e-4)
    assert by_mean.digest() != by_first.digest()


def test_what_is_no_teacher_is_refused(make_folder, tmp_path):
    with pytest.raises(tn.InputError, match="does not choose one class"):
        HubModel(make_folder("BertForSequenceClassification", num_labels=1))
    with pytest.raises(tn.InputError, match="Cannot load"):
        HubModel(tmp_path)


def test_vectors_come_from_an_encoder_for_our_words_and_its_own(make_folder):
    trees = [tn.Tree.from_string("(0 (0 not) (1 (1 Good) (0 dogs)))")]
    model = tn.TreeClassifier.from_trees(trees, "rnn", vectors=make_folder("BertModel"))
    assert model.recipe.embedding_dim == 8
    assert sorted(model.embedding.vocabulary) == ["dogs", "good", "not"]
    assert model.embedding.fixed.vocabulary.names == ("dog",)  # The others have other letters.
