import functools
import json
from pathlib import Path

import pytest

import keras_treenlp as tn
from tests.release import assert_released_keys

EXAMPLE = Path(__file__).parents[2] / "examples" / "custom_cell.py"


@pytest.fixture
def check(treenlp, tmp_path):
    tn.write_trees(tn.toy_treebank(40), tmp_path / "toy.txt")
    return functools.partial(treenlp, "check", tmp_path / "toy.txt")


def test_an_imported_cell_passes(check):
    status, out, _ = check("--import", EXAMPLE, "--model", "gated_mix")
    assert status == 0, out
    for line in ("Gradients: passed", "Health: passed", "Overfitting: passed"):
        assert line in out.splitlines()


def test_a_model_that_is_too_small_exits_with_1(check):
    status, out, _ = check("--model", "rnn", "--set", "units=1", "--json")
    report = json.loads(out)
    assert_released_keys("check", report)
    assert (status, report["passed"], report["gradients"]["passed"]) == (1, False, True)
    assert "`units` (now 1)" in report["overfit"]["advice"][0]


def test_an_unknown_model_is_a_mistake_not_a_failed_check(check):
    status, out, err = check("--model", "rnnn")
    assert (status, out) == (2, "")
    assert "Did you mean 'rnn'" in err
