import runpy
from pathlib import Path

import pytest

import keras_treenlp as tn
from tests.checks import planted

EXAMPLE = Path(__file__).parents[2] / "examples" / "custom_cell.py"


def failed(result):
    return [finding.name for finding in result.failures]


def test_the_example_is_short_sound_and_on_the_fast_path():
    assert len(EXAMPLE.read_text().splitlines()) <= 20
    result = tn.check_cell(runpy.run_path(str(EXAMPLE))["GatedMixCell"](units=3))
    assert [finding.passed for finding in result.findings] == [True] * 11 + [None] * 2, result
    assert result["fast path"].value == result["engine"].value == 1


def test_a_cell_that_uses_the_whole_contract_passes_and_is_told_that_it_falls_back():
    cell = planted.Elaborate(3)
    result = tn.check_cell(cell)
    assert result, result
    assert "(nodes, 3, 3)" in result["shapes"].text
    assert result["fast path"].value == result["engine"].value == 0
    assert result["engine"].text.startswith("tensorflow: ")
    assert not cell.built


@pytest.mark.parametrize(
    ("cell", "term"),
    [
        (planted.ForgetsSetting(3, gain=2.0), "config"),
        (planted.BareTensor(3), "shapes"),
        (planted.CountsRows(3), "one trace"),
    ],
)
def test_a_basic_fault_is_named_and_ends_the_check(cell, term):
    result = tn.check_cell(cell)
    assert failed(result) == [term]
    assert result.advice and not result


@pytest.mark.filterwarnings("ignore:Gradients do not exist")
def test_each_deeper_fault_is_named():
    result = tn.check_cell(planted.ManyFaults(3))
    assert failed(result) == [
        "naive recursion",
        "batch independence",
        "training gradients",
        "autodiff gradients",
        "all weights used",
        "save and reload",
    ]
    assert result["all weights used"].text.endswith("/spare")


def test_a_class_is_not_a_cell():
    with pytest.raises(tn.InputError, match="cell object"):
        tn.check_cell(planted.Sound)
