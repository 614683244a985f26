"""Several models over several seeds: means, intervals, and a paired test against the best."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import stats

from keras_treenlp.reports.report import Report, Section
from keras_treenlp.training.from_recipe import monitor_mode

METHOD = {
    "interval": "95% Student's t interval of the mean over seeds.",
    "p_value": "Two-sided paired t-test against the best model, over examples, on the mean of the "
    "seeds' scores for each. Not corrected for multiple comparisons.",
}
_IN_PERCENT = ("accuracy", "f1", "precision", "recall")
RunSummary = Mapping[str, Any]


def compare_runs(runs: Sequence[RunSummary], split: str, metrics: Sequence[str]) -> dict[str, Any]:
    """Sums up runs by model, the best first.

    Args:
        runs: Each has `model`, `seconds`, and under "dev" and `split` its `metrics` and its scores
            `per_example`, or None if it diverged at once. Such a run is left out of the means.
        metrics: The first ranks the models, and the others break ties.
    """
    scored: dict[str, list[RunSummary]] = {run["model"]: [] for run in runs}
    for run in runs:
        if run[split]:
            scored[run["model"]].append(run)
    rows: list[dict[str, Any]] = [
        {
            "model": model,
            "seeds": len(own),
            **{name: mean_and_interval([run[split][name] for run in own]) for name in metrics},
            "seconds": float(np.mean([run["seconds"] for run in own])) if own else None,
        }
        for model, own in scored.items()
    ]
    rows.sort(key=lambda row: [_badness(name, row[name]) for name in metrics])
    best = rows[0]["model"] if rows[0]["seeds"] else None

    def per_example(model: str) -> np.ndarray:
        return np.mean([run[split]["per_example"] for run in scored[model]], axis=0)

    for row in rows:
        row["p_value"] = None
        if best and row["seeds"] and row["model"] != best:
            row["p_value"] = paired_p(per_example(row["model"]), per_example(best))

    def figures(scores: Mapping[str, Any] | None) -> dict[str, Any] | None:
        return {name: scores[name] for name in metrics} if scores else None

    return {
        "split": split,
        "best": best,
        "models": rows,
        "runs": [{**run, "dev": figures(run["dev"]), split: figures(run[split])} for run in runs],
        "method": METHOD,
    }


def _badness(metric: str, figure: Mapping[str, Any] | None) -> float:
    if figure is None:
        return np.inf
    return figure["mean"] if monitor_mode(metric) == "min" else -figure["mean"]


def mean_and_interval(values: Sequence[float | None]) -> dict[str, Any] | None:
    """None if a value is missing. One value has no interval."""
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
    if len(first) < 2:
        return None
    differences = first - second
    if np.allclose(differences, differences[0]):
        # Without spread there is no t, so count signs.
        return 1.0 if np.isclose(differences[0], 0) else 2 * 0.5 ** len(differences)
    return float(stats.ttest_rel(first, second).pvalue)


def comparison_report(title: str, figures: dict[str, Any], headings: Mapping[str, str]) -> Report:
    """Lays out what `compare_runs` gave. `headings` has the title of each metric."""
    shown = [metric for metric in headings if any(row[metric] for row in figures["models"])]
    rows = []
    for row in figures["models"]:
        seconds = "" if row["seconds"] is None else f"{row['seconds']:,.0f} s"
        p = "" if row["p_value"] is None else f"{row['p_value']:.2g}"
        means = [_with_margin(metric, row[metric]) for metric in shown]
        verdict = "best" if row["model"] == figures["best"] else p
        rows.append([row["model"], str(row["seeds"]), *means, seconds, verdict])
    header = ["Model", "Seeds", *(headings[metric] for metric in shown), "Time", "p"]
    notes = [
        f"±: {METHOD['interval']}",
        "Time: Mean training time of a run.",
        f"p: {METHOD['p_value']}",
    ]
    has_percent = any(metric.endswith(_IN_PERCENT) for metric in shown)
    section = Section("Means, in %" if has_percent else "Means", header, rows, notes)
    return Report(title, figures, [section])


def _with_margin(metric: str, figure: Mapping[str, Any] | None) -> str:
    if figure is None:
        return ""
    scale, digits = (100, 1) if metric.endswith(_IN_PERCENT) else (1, 3)
    mean, interval = figure["mean"], figure["interval"]
    margin = f" ± {scale * (interval[1] - mean):.{digits}f}" if interval else ""
    return f"{scale * mean:.{digits}f}{margin}"
