"""The drivers of a corpus, as tables for the terminal."""

from collections.abc import Iterator, Mapping, Sequence

from keras_treenlp.analysis.display import NO_PHRASE, excerpt, percent, row_name, shown_classes
from keras_treenlp.analysis.driver_page import draw_drivers
from keras_treenlp.analysis.figures import Figures
from keras_treenlp.drawing.phrases import Scale
from keras_treenlp.drawing.text import one_line
from keras_treenlp.errors import counted
from keras_treenlp.reports.report import Report, Section

_PHRASE_WIDTH, _EXAMPLE_WIDTH, _MOST_GROUPS = 40, 30, 30


class DriverReport(Report):
    """Its page has a layout of its own, for readers who have not seen the data."""

    def __init__(self, subject: str, figures: Figures, scale: Scale) -> None:
        title = f"What drives the {'opinions' if scale.two_sided else 'classes'} in {subject}"
        super().__init__(title, figures, list(_sections(figures, scale)))
        self._scale = scale

    def _repr_html_(self) -> str:
        return draw_drivers(self.title, self.to_dict(), self._scale)


def _sections(figures: Figures, scale: Scale) -> Iterator[Section]:
    for _, each in shown_classes(figures, scale):
        yield _class_section(each, figures["rows"])
    if aspects := figures["aspects"]:
        yield _share_section("Aspects", "Aspect", {each["aspect"]: each for each in aspects}, scale)
    if groups := figures["groups"][:_MOST_GROUPS]:
        title = f"By {one_line(figures['by'])}"
        if len(groups) < len(figures["groups"]):
            title += f": the {len(groups)} largest of {len(figures['groups']):,}"
        yield _share_section(title, "Group", {each["name"]: each for each in groups}, scale)
        if any(group["stands_out"] for group in groups):
            yield _standing_out_section(groups)


def _class_section(of_class: Figures, all_rows: int) -> Section:
    rows = []
    for driver in of_class["drivers"]:
        example = driver["examples"][0]
        rows.append(
            [
                one_line(driver["phrase"], _PHRASE_WIDTH),
                f"{row_name(example)}: {''.join(excerpt(example, _EXAMPLE_WIDTH))}",
                f"{driver['count']:,}",
                f"{driver['strength']:.2f}",
            ]
        )
    name, count = one_line(of_class["name"]), of_class["count"]
    title = f"{name}: {count:,} of {counted(all_rows, 'row')} ({percent(count, all_rows)})"
    if not rows:
        return Section(title, [NO_PHRASE], [])
    return Section(title, ["Phrase", "Example", "Rows", "Strength"], rows, name_columns=2)


def _share_section(title: str, noun: str, parts: Mapping[str, Figures], scale: Scale) -> Section:
    """With two sides, the share of each. Many classes would not fit, so the commonest stands."""
    if scale.two_sided:
        rows = [
            [name, f"{part['count']:,}"]
            + [percent(count, part["count"]) for count in part["classes"].values()]
            for name, part in parts.items()
        ]
        return Section(title, [noun, "Rows", *scale.side_names], rows)
    rows = []
    for name, part in parts.items():
        top, count = max(part["classes"].items(), key=lambda pair: pair[1])
        share = percent(count, part["count"])
        rows.append([name, top if count else "-", share, f"{part['count']:,}"])
    return Section(title, [noun, "Commonest class", "Its share", "Rows"], rows, name_columns=2)


def _standing_out_section(groups: Sequence[Figures]) -> Section:
    rows = [
        [
            *(group["name"], one_line(each["phrase"], _PHRASE_WIDTH), each["class"]),
            *(f"{each['count']:,}", percent(each["share"]), percent(each["share_elsewhere"])),
        ]
        for group in groups
        for each in group["stands_out"]
    ]
    header = ["Group", "Phrase", "Class", "Rows", "Here", "Elsewhere"]
    return Section("What stands out", header, rows, name_columns=3)
