"""A chief in a thread, with the test as its workers."""

import socket
import threading

import psutil
import pytest
from keras_tuner.src.distribute.oracle_client import OracleClient

import keras_treenlp as tn
from keras_treenlp.tuning import TreeHyperModel, run_search
from keras_treenlp.tuning.chief import serve
from keras_treenlp.tuning.oracles import make_oracle
from keras_treenlp.tuning.record import Search


def oracle_for(search, hypermodel, trials):
    oracle = make_oracle(search, hypermodel.objective, trials)
    oracle.attach(search, lambda trial: None)
    return oracle


@pytest.fixture
def begun(trees, dev, tmp_path, pretend, no_plot):
    """A hypermodel, and its search after one trial."""
    pretend()
    hypermodel = TreeHyperModel(trees, "rnn", space={"lowercase": [True, False]})
    return hypermodel, run_search(hypermodel, dev, tmp_path, 1)


def test_worker_must_match_the_chief(begun, trees, dev, tmp_path, pretend, monkeypatch):
    hypermodel, search = begun
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    monkeypatch.setenv("KERASTUNER_ORACLE_IP", "127.0.0.1")
    monkeypatch.setenv("KERASTUNER_ORACLE_PORT", str(port))
    monkeypatch.setenv("KERASTUNER_TUNER_ID", "worker1")
    monkeypatch.setenv("no_grpc_proxy", "127.0.0.1")
    oracle = oracle_for(search, hypermodel, 4)
    chief = threading.Thread(target=serve, args=[oracle], daemon=True)
    chief.start()

    with pytest.raises(tn.InputError, match=r"chief at 127\.0\.0\.1:.* differs in its dev data"):
        run_search(hypermodel, trees, tmp_path / "unused", 4)
    listening = [each for each in psutil.Process().net_connections() if each.status == "LISTEN"]
    addresses = {each.laddr.ip for each in listening if each.laddr.port == port}
    assert {address.removeprefix("::ffff:") for address in addresses} == {"127.0.0.1"}
    OracleClient(oracle).create_trial("worker1")  # as if it had died in this trial
    asked = pretend()
    assert run_search(hypermodel, dev, tmp_path / "unused", 4) is None
    chief.join()
    assert asked == [search.recipe(trial) for trial in search.trials[1:]]
    assert [trial.status for trial in search.trials] == ["finished"] * 4
    assert not (tmp_path / "unused").exists()


def test_trial_that_outlives_the_chief_is_not_run_again(begun):
    hypermodel, search = begun
    trial = oracle_for(search, hypermodel, 2).create_trial("worker1")
    search = Search.from_json(search.to_json())
    restarted = oracle_for(search, hypermodel, 2)
    metrics = {"val_root_accuracy": 0.9, "best_epoch": 1, "seconds": 1}
    restarted.update_trial(trial.trial_id, metrics)
    restarted.end_trial(trial)
    assert search.best.number == 2
    assert restarted.create_trial("worker1").status == "STOPPED"
