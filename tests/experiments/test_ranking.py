import numpy as np
import pytest

from keras_treenlp.experiments.ranking import compare_runs, mean_and_interval, paired_p

METRICS = ["root_accuracy", "node_accuracy", "binary_root_accuracy"]


def run(model, right):
    scores = right and {
        "root_accuracy": right.count("1") / len(right),
        "node_accuracy": 0.5,
        "binary_root_accuracy": None,
        "per_example": [int(digit) for digit in right],
    }
    return {"model": model, "seconds": 2.0, "dev": scores, "test": scores}


def test_the_interval_is_students():
    margin = 4.3027 * 0.1 / 3**0.5
    figure = mean_and_interval([0.4, 0.5, 0.6])
    assert figure["interval"] == pytest.approx([0.5 - margin, 0.5 + margin], abs=1e-4)
    assert mean_and_interval([0.4]) == {"mean": 0.4, "interval": None}


def test_models_are_ranked_and_tested_tree_by_tree_against_the_best():
    runs = [run("lost", None), run("weak", "001"), run("weak", "011")]
    result = compare_runs([*runs, run("strong", "111"), run("strong", None)], "test", METRICS)
    strong, weak, lost = result["models"]
    assert (result["best"], strong["seeds"], strong["p_value"]) == ("strong", 1, None)
    assert (lost["model"], lost["seeds"], lost["root_accuracy"]) == ("lost", 0, None)
    assert weak["root_accuracy"]["mean"] == 0.5 and weak["binary_root_accuracy"] is None
    # The differences 1, 0.5 and 0 give t² = 3, and with 2 degrees p = 1 - t / sqrt(2 + t²).
    assert weak["p_value"] == pytest.approx(1 - (3 / 5) ** 0.5)


def test_the_lowest_error_wins_where_the_main_figure_is_undefined():
    def with_error(model, mse):
        scores = {"pearson": None, "mse": mse, "per_example": []}
        return {"model": model, "seconds": 1.0, "dev": scores}

    result = compare_runs([with_error("far", 2), with_error("near", 1)], "dev", ["pearson", "mse"])
    assert [(row["model"], row["p_value"]) for row in result["models"]] == [
        ("near", None),
        ("far", None),
    ]


def test_differences_without_spread_still_give_a_p():
    assert paired_p(np.ones(4), np.ones(4)) == 1
    assert paired_p(np.ones(4), np.zeros(4)) == 1 / 8
    assert paired_p(np.ones(1), np.zeros(1)) is None
