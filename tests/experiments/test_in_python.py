"""`tn.train`, `tn.compare` and `tn.similar`."""

import csv
import os
import random
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import keras
import numpy as np
import pytest

import keras_treenlp as tn
from keras_treenlp.experiments import run
from keras_treenlp.experiments.outcome import Outcome

TREES = tn.toy_treebank(60)
SAVED = Path(__file__).parents[1] / "saved"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "plot_history", lambda *_: None)


def files():
    return sorted(path.name for path in Path().iterdir())


def test_the_best_epoch_has_the_best_score_then_the_lowest_loss_then_comes_first():
    outcome, best = Outcome("accuracy"), []
    for epoch, (accuracy, loss) in enumerate([(0.5, 2), (0.4, 1), (0.5, 1.5), (0.5, 1.5)], 1):
        outcome.add_epoch({"epoch": epoch, "val_accuracy": accuracy, "val_loss": loss}, False)
        best.append(outcome.best_epoch)
    assert best == [1, 1, 3, 3]


def test_train_gives_the_best_epoch_and_leaves_the_process_as_it_was(capsys):
    def ruin_the_second(epoch, logs):
        if epoch == 1:
            ruin.model.output_layer.bias.assign([50.0, 0, 0, 0, 0])

    def process_state():
        draws = random.getstate(), np.random.get_state()[1].tolist()
        return dict(os.environ), signal.getsignal(signal.SIGINT), draws

    ruin, before = keras.callbacks.LambdaCallback(ruin_the_second), process_state()
    options = {"model": "bag", "epochs": 2, "monitor": "loss", "callbacks": [ruin], "verbose": 0}
    with ThreadPoolExecutor(1) as thread:  # where setting a signal handler would raise
        model = thread.submit(tn.train, TREES, dev=TREES[:9], **options).result()
    assert process_state() == before
    assert not files() and capsys.readouterr().out == ""
    outcome = model.outcome
    assert (outcome.best_epoch, len(outcome.history), outcome.dev_examples) == (1, 2, 9)
    loss = model.evaluate(TREES[:9], verbose=0, return_dict=True)["loss"]
    assert loss == pytest.approx(outcome.dev_scores["loss"], rel=1e-5)


def test_train_reads_a_table_and_resumes_after_ctrl_c(capsys):
    def interrupt(epoch, logs):
        if epoch == 1:
            raise KeyboardInterrupt

    with Path("reviews.csv").open("w", newline="") as stream:
        rows = [(" ".join(tree.tokens()), tree.label) for tree in TREES]
        csv.writer(stream).writerows([("review", "stars"), *rows])
    options = {"columns": {"text": "review", "label": "stars"}, "parser": "balanced"}
    options |= {"out": "m.keras", "model": "bag", "epochs": 2}
    with pytest.raises(KeyboardInterrupt):
        tn.train("reviews.csv", callbacks=[keras.callbacks.LambdaCallback(interrupt)], **options)
    model = tn.train(Path("reviews.csv"), **options)
    assert "Resuming after epoch 1" in capsys.readouterr().out
    assert (model.outcome.resumed_after, model.outcome.ending) == (1, "finished")
    assert files() == ["m.history.csv", "m.keras", "reviews.csv"]
    assert model.predict(["not good"], verbose=0).shape == (1, len(model.classes))


def test_the_type_of_the_examples_chooses_the_task():
    sentences = [tn.TaggedSentence(("cats", "purr"), ("N", "V"))] * 20
    tagger = tn.train(sentences, epochs=1, units=4, embedding_dim=4, verbose=0)
    assert isinstance(tagger, tn.Tagger) and tagger.outcome.train_examples == 18


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tn.train([]), "Pass a path or some examples"),
        (lambda: tn.train([3]), "Name the task"),
        (lambda: tn.train(TREES, epoch=1), "Did you mean 'epochs'"),
        (lambda: tn.train(TREES, "m.h5"), "must end in .keras"),
        (lambda: tn.train(TREES, task="tag", parser="balanced"), "--parser is for"),
        (lambda: tn.train(TREES, engine="torch"), "one of auto, native, tensorflow"),
        (lambda: tn.pretrain(TREES, "contrastive", engine="native"), "has no cell"),
        (lambda: tn.compare(TREES, []), "one or more names"),
        (lambda: tn.compare(TREES, "bag", seeds=0), "at least 1"),
        (lambda: tn.compare(TREES, ["none.toml"]), "Cannot read the recipe"),
        (lambda: tn.similar(" ", TREES), "The text is empty"),
        (lambda: tn.similar("good", TREES, top=0), "at least 1"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(call, message):
    with pytest.raises(tn.InputError, match=message):
        call()
    assert not files()


def test_compare_ranks_recipes_on_examples_and_keeps_nothing():
    Path("frozen.toml").write_text('model = "bag"\nlearning_rate = 1e-9')
    options = {"seeds": 1, "epochs": 3, "dev": TREES, "test": TREES, "verbose": 0}
    comparison = tn.compare(TREES, ["frozen.toml", "bag"], **options)
    learnt, frozen = comparison.models
    assert (comparison.best, frozen["model"], comparison.trees) == ("bag", "frozen", 60)
    assert learnt["root_accuracy"]["mean"] > frozen["root_accuracy"]["mean"]
    assert 0 < frozen["p_value"] < 1 and "frozen" in str(comparison)
    assert files() == ["frozen.toml"] and comparison.runs[0]["file"] is None


def test_similar_searches_examples_with_a_model_in_memory():
    model = tn.load_model(SAVED / "v1-rnn.keras", compile=False)
    texts = [" ".join(tree.tokens()) for tree in TREES[:5]]
    found = tn.similar(texts[3], texts, model, top=2, sentences=True, parser="balanced")
    assert (found[0].text, found[0].source, len(found)) == (texts[3], "examples[3]", 2)
    assert found[0].similarity == pytest.approx(1)


def test_a_callback_replaces_the_recipes_of_its_class():
    patient = keras.callbacks.EarlyStopping("val_loss", patience=9)
    frozen = {"model": "bag", "learning_rate": 1e-12, "patience": 1, "epochs": 3, "verbose": 0}
    assert tn.train(TREES, **frozen).outcome.ending == "stopped_early"
    assert tn.train(TREES, callbacks=[patient], **frozen).outcome.ending == "finished"
