"""Several models over several seeds: means, intervals, and a paired test against the best."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from keras_treenlp.tasks.classify.scoring import TreeScores

METRICS = {
    "root_accuracy": "Root",
    "node_accuracy": "All nodes",
    "binary_root_accuracy": "Binary root",
}
METHOD = {
    "interval": "95% Student's t interval of the mean over seeds.",
    "p_value": "Two-sided paired t-test against the best model, over trees, on the share of seeds "
    "that get each root right. Not corrected for multiple comparisons.",
}
Run = Mapping[str, Any]


def run_scores(scores: TreeScores) -> dict[str, Any]:
    """The `METRICS`, None where one does not apply, and a 1 or 0 per root in `roots_right`."""
    figures = scores.to_dict()
    return {
        **{metric: figures.get(metric) for metric in METRICS},
        "roots_right": "".join(map(str, scores.roots.correct.astype(int))),
    }


def compare_runs(runs: Sequence[Run], split: str) -> dict[str, Any]:
    """Sums up runs by model, the best first.

    Args:
        runs: Each has `model`, `seconds`, and under "dev" and `split` what `run_scores` gave,
            or None if it diverged at once. Such a run is left out of the means.
    """
    scored: dict[str, list[Run]] = {run["model"]: [] for run in runs}
    for run in runs:
        if run[split]:
            scored[run["model"]].append(run)
    rows: list[dict[str, Any]] = [
        {
            "model": model,
            "seeds": len(own),
            **{name: mean_and_interval([run[split][name] for run in own]) for name in METRICS},
            "seconds": float(np.mean([run["seconds"] for run in own])) if own else None,
        }
        for model, own in scored.items()
    ]
    rows.sort(key=lambda row: [-row[name]["mean"] if row[name] else 1 for name in METRICS])
    shares = {model: _shares_right(own, split) for model, own in scored.items()}
    best = rows[0]["model"] if rows[0]["seeds"] else None
    for row in rows:
        is_rival = row["seeds"] and row["model"] != best
        row["p_value"] = paired_p(shares[row["model"]], shares[str(best)]) if is_rival else None
    return {
        "split": split,
        "best": best,
        "models": rows,
        "runs": [{**run, **{part: _figures(run[part]) for part in ("dev", split)}} for run in runs],
        "method": METHOD,
    }


def _figures(scores: Mapping[str, Any] | None) -> dict[str, Any] | None:
    return {metric: scores[metric] for metric in METRICS} if scores else None


def _shares_right(runs: Sequence[Run], split: str) -> np.ndarray:
    right = [[*map(int, run[split]["roots_right"])] for run in runs]
    return np.mean(right, axis=0) if runs else np.zeros(0)


def mean_and_interval(values: Sequence[float | None]) -> dict[str, Any] | None:
    """None if a value is missing. One value has no interval."""
    from scipy import stats  # Late, because every command loads this module.

    if not values or None in values:
        return None
    sample = np.array(values)
    mean = float(sample.mean())
    if len(sample) == 1:
        return {"mean": mean, "interval": None}
    margin = float(stats.t.ppf(0.975, len(sample) - 1) * sample.std(ddof=1) / len(sample) ** 0.5)
    return {"mean": mean, "interval": [mean - margin, mean + margin]}


def paired_p(first: np.ndarray, second: np.ndarray) -> float | None:
    """The two-sided p of a paired t-test. None with fewer than two pairs."""
    from scipy import stats

    if len(first) < 2:
        return None
    differences = first - second
    if np.allclose(differences, differences[0]):
        # Without spread there is no t, so count signs.
        return 1.0 if np.isclose(differences[0], 0) else 2 * 0.5 ** len(differences)
    return float(stats.ttest_rel(first, second).pvalue)
