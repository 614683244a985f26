"""The sections of a report that suit any classifier.

`groups` names what was scored, such as `{"Roots": ..., "All nodes": ...}`, over the same classes.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from rich.cells import cell_len

from keras_treenlp.drawing.text import printable
from keras_treenlp.reports.calibration import Calibration
from keras_treenlp.reports.classification import ClassScores
from keras_treenlp.reports.report import TERMINAL_WIDTH, Section

_MAX_CONFUSIONS_LISTED = 10
_MAX_CLASSES_DRAWN = 50


def percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{fraction:.1%}"


def summary_section(
    groups: Mapping[str, ClassScores],
    more_rows: Sequence[Sequence[str]] = (),
    more_notes: Sequence[str] = (),
) -> Section:
    """Accuracy, macro-F1 and the majority baseline, with a column for each group."""
    all_scores = groups.values()
    rows = [
        ["Scored", *(f"{scores.count:,}" for scores in all_scores)],
        ["Accuracy", *(percent(scores.accuracy) for scores in all_scores)],
        ["Macro-F1", *(percent(scores.macro_f1) for scores in all_scores)],
        ["Majority baseline", *(percent(scores.majority_baseline) for scores in all_scores)],
    ]
    majorities = ", ".join(
        f'"{scores.majority_class}" for {name.lower()}'
        for name, scores in groups.items()
        if scores.count
    )
    note = "The majority baseline always answers the class most frequent in the scored data"
    notes = [f"{note}: {majorities}."] if majorities else []
    return Section("Summary", ["", *groups], [*rows, *more_rows], [*notes, *more_notes])


def recall_section(groups: Mapping[str, ClassScores]) -> Section:
    """Each class's count and recall."""
    header, columns = ["Class"], [next(iter(groups.values())).classes]
    for name, scores in groups.items():
        header += [name, "Recall"]
        columns.append([f"{count:,}" for count in scores.support])
        columns.append([*map(percent, scores.recall.values())])
    return Section("Recall by class", header, list(zip(*columns, strict=True)))


def calibration_sections(groups: Mapping[str, ClassScores]) -> list[Section]:
    """For each group with confidences: how often the answers in each band of them were right."""
    return [
        _calibration_section(f"Calibration: {name.lower()}", scores.calibration, scores.accuracy)
        for name, scores in groups.items()
        if scores.count and scores.calibration
    ]


def _calibration_section(title: str, calibration: Calibration, accuracy: float | None) -> Section:
    def plot() -> str:
        from keras_treenlp.reports.plots import calibration_plot  # Only a page needs matplotlib.

        return calibration_plot(calibration.bands)

    rows = [
        [
            f"{band.low * 100:.0f}-{band.high:.0%}",
            f"{band.examples:,}",
            percent(band.confidence),
            percent(band.accuracy),
        ]
        for band in calibration.bands
    ]
    note = (
        f"On average the model is {percent(calibration.confidence)} sure, and right "
        f"{percent(accuracy)} of the time. Within a band the two differ by "
        f"{100 * (calibration.error or 0):.1f} points on average, which is the calibration error. "
        "A band with few answers can differ by chance."
    )
    header = ["Confidence", "Answers", "Mean", "Right"]
    return Section(title, header, rows, [note], plot=plot)


def confusion_section(title: str, scores: ClassScores) -> Section:
    """The whole matrix where it fits a terminal, else its largest cells off the diagonal."""

    def plot() -> str:
        from keras_treenlp.reports.plots import confusion_plot  # Only a page needs matplotlib.

        return confusion_plot(scores, _MAX_CLASSES_DRAWN)

    classes, confusion = scores.classes, scores.confusion
    header, corner = [*map(printable, classes)], "Label \\ Predicted"
    widths = [max(map(cell_len, [corner, *header]))]
    widths += map(max, map(cell_len, header), (len(f"{top:,}") for top in confusion.max(axis=0)))
    if sum(widths) + 2 * len(classes) <= TERMINAL_WIDTH:
        rows = [[name, *(f"{n:,}" for n in confusion[row])] for row, name in enumerate(classes)]
        return Section(title, [corner, *classes], rows, plot=plot)

    errors = [(row, column) for row, column in np.argwhere(confusion) if row != column]
    errors.sort(key=lambda cell: -confusion[cell])
    rows = [
        [classes[row], classes[column], f"{confusion[row, column]:,}"]
        for row, column in errors[:_MAX_CONFUSIONS_LISTED]
    ]
    notes = [
        f"{'The table lists the most frequent errors' if errors else 'There are no errors'}. "
        "The JSON has the whole matrix."
    ]
    if len(classes) > _MAX_CLASSES_DRAWN:
        notes.append(f"The page draws the {_MAX_CLASSES_DRAWN} most frequent classes.")
    return Section(title, ["Label", "Predicted", "Count"], rows, notes, name_columns=2, plot=plot)
