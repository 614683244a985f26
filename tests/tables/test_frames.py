import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import keras_treenlp as tn
from keras_treenlp.text.tokens import as_texts

SAVED = Path(__file__).parents[1] / "saved"
TEXTS = ["a fine film", "", "a dull film", "fine", "dull"]
# As after a filter: an index with gaps, a missing text, and labels that a gap made floats.
FRAME = pd.DataFrame(
    {"ID": range(5), "Text": [each or None for each in TEXTS], "label": [1, 1, 0, None, 0]},
    index=[9, 7, 5, 3, 1],
)
SMALL = {"units": 4, "embedding_dim": 4, "seed": 0, "parser": "balanced"}
pytestmark = pytest.mark.filterwarnings("ignore:.*skipped .* rows")


@pytest.fixture(scope="module")
def predictor():
    return tn.load_predictor(SAVED / "v1-programs-with_parser.keras")


def test_a_frame_reads_as_its_file(tmp_path):
    FRAME.to_csv(tmp_path / "a.csv")
    assert tn.read_texts(FRAME)[2:] == [
        tn.Text("a dull film", "0"),
        tn.Text("fine"),
        tn.Text("dull", "0"),
    ]
    for frame in (FRAME, FRAME.convert_dtypes(), FRAME.astype("category")):
        assert [each.text for each in tn.read_texts(frame)] == TEXTS
        assert [each.label for each in tn.read_texts(frame)] == ["1", "1", "0", None, "0"]
    renamed = FRAME.rename(columns={"Text": "review"})
    assert tn.read_texts(renamed, columns={"text": "review"}) == tn.read_texts(FRAME)
    assert [each.text for each in tn.read_texts(tmp_path / "a.csv")] == TEXTS


@pytest.mark.parametrize("data", [FRAME, FRAME["Text"], FRAME[["Text"]]], ids=["all", "1d", "2d"])
def test_a_predictor_answers_each_row(predictor, data):
    assert_allclose(predictor.predict(data), predictor.predict(TEXTS))
    assert_allclose(predictor.embed(data), predictor.embed(TEXTS))
    assert predictor.explain(data) == predictor.explain(TEXTS)
    assert [tree.tokens() for tree in tn.parse(data, "balanced")][2] == ["a", "dull", "film"]
    tagger = tn.load_predictor(SAVED / "v1-programs-tagger.keras")
    assert tagger.tag(data) == tagger.tag(TEXTS)


def test_column_names_are_never_taken_for_texts(predictor):
    with pytest.raises(tn.InputError, match=r"no column is called 'text'.*'review'.*Rename"):
        predictor.predict(pd.DataFrame({"review": ["fine"]}))
    with pytest.raises(tn.InputError, match="the DataFrame, row 2: 'text' must be text"):
        predictor.predict(pd.DataFrame({"text": ["fine", ["a", "b"]]}))
    with pytest.raises(tn.InputError, match=r"texts\[0\] is not a string"):
        predictor.predict(FRAME["ID"])
    with pytest.raises(tn.InputError, match="Pass one column of labels"):
        as_texts(["a", "b", "c"], FRAME)


def test_labels_may_come_apart_from_the_frame():
    labels = pd.Series([2, None, 2, 3, 3], dtype="Int64")
    for given in (labels, labels.to_frame()):
        assert [each.label for each in as_texts(FRAME, given)] == ["2", None, "2", "3", "3"]


def test_a_model_is_made_fitted_and_scored_on_a_frame():
    with pytest.warns(UserWarning, match="the DataFrame: skipped 2 of 5 rows"):
        model = tn.TreeClassifier.from_texts(FRAME, None, "rnn", **SMALL)
    assert model.labels.counts == {"0": 2, "1": 1}
    model.compile()
    assert model.fit(FRAME, epochs=1, validation_data=FRAME, verbose=0).history["val_loss"][0] > 0
    kept = ["a fine film", "a dull film", "dull"], [1, 0, 0]
    assert model.evaluate(FRAME, verbose=0) == model.evaluate(*kept, verbose=0)
    assert tn.evaluate(model, FRAME).to_dict() == tn.evaluate(model, *kept).to_dict()
    assert_allclose(model.predict(FRAME, verbose=0), model.predict(TEXTS, verbose=0))
    assert_allclose(model.embed(FRAME), model.embed(TEXTS))
    assert model.explain(FRAME) == model.explain(TEXTS)
    with pytest.raises(tn.InputError, match="no column is called 'label'"):
        model.fit(FRAME[["Text"]])


def test_the_jobs_take_frames_as_they_take_files(tmp_path):
    frame = pd.concat([FRAME] * 8).rename(columns={"Text": "review"})
    frame.to_excel(tmp_path / "a.xlsx")
    options = {"columns": "text=review", "epochs": 1, "verbose": False, **SMALL}
    models = [tn.train(data, model="rnn", **options) for data in (frame, tmp_path / "a.xlsx")]
    assert np.array_equal(*(model.predict(TEXTS, verbose=0) for model in models))
    comparison = tn.compare(frame, ["rnn"], seeds=1, dev=frame, test=frame[:5], **options)
    assert comparison.trees == 3
    found = tn.similar("dull", FRAME, models[0], top=1)
    assert (found[0].text, found[0].source) == ("dull", "the DataFrame")
    assert "film" in tn.pretrain(FRAME, "cooccurrence", embedding_dim=2).embedding.vocabulary


def test_the_libraries_of_tables_load_only_for_their_files(tmp_path):
    (tmp_path / "a.csv").write_text("text\nfine\n")
    script = f"""
import contextlib, sys
from keras_treenlp.cli.main import main
with contextlib.suppress(SystemExit):
    main(["predict", {str(SAVED / "v1-programs-with_parser.keras")!r}, "a.csv", "--out", "b.csv"])
assert not {{"pandas", "pyarrow", "openpyxl", "tensorflow"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path)
    assert (tmp_path / "b.csv").is_file()
