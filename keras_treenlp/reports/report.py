"""A report on any task: figures for programs, and sections that display as text or as a page."""

import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from keras_treenlp.drawing.text import PAGE_HEAD, printable
from keras_treenlp.files import PathLike, write_text

TERMINAL_WIDTH = 80
# Every rule is scoped to the report, which may stand in a notebook.
_STYLE = """<style>
.treenlp-report { font: 15px/1.45 system-ui, sans-serif; color: #1a1a1a; background: #fff;
  max-width: 64em; margin: auto; padding: 1em; overflow-wrap: anywhere }
.treenlp-report h1 { font-size: 1.5em; color: inherit }
.treenlp-report h2 { font-size: 1.15em; color: inherit; margin: 1.8em 0 .6em;
  border-bottom: 1px solid #bbb }
.treenlp-report p { color: #444; max-width: 50em; margin: .6em 0 }
.treenlp-report section > div { display: flex; flex-wrap: wrap; gap: 1em 3em;
  align-items: flex-start; overflow-x: auto }
.treenlp-report svg { max-width: 100%; height: auto }
.treenlp-report table { border-collapse: collapse; font-variant-numeric: tabular-nums }
.treenlp-report th, .treenlp-report td { padding: .25em .7em; border-bottom: 1px solid #e4e4e4;
  text-align: right; white-space: nowrap; color: #1a1a1a; background: #fff }
.treenlp-report .name { text-align: left; white-space: normal; min-width: 5em; max-width: 22em }
</style>"""


@dataclass(frozen=True)
class Section:
    """A table with its explanation. All strings are plain text.

    Attributes:
        name_columns: How many of the first columns hold names; the others hold numbers.
        plot: Draws the section as SVG, for pages only.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    name_columns: int = 1
    plot: Callable[[], str] | None = None

    def __rich__(self) -> RenderableType:
        columns = (
            Column(Text(printable(title)), justify="left", overflow="fold")
            if index < self.name_columns
            else Column(Text(printable(title)), justify="right", no_wrap=True)
            for index, title in enumerate(self.header)
        )
        table = Table(*columns, box=None, pad_edge=False, header_style="italic")
        for row in self.rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        notes = (Text(f"\n{printable(note)}") for note in self.notes)
        return Group(Text(), Text(self.title, style="bold"), table, *notes)

    def to_html(self) -> str:
        def row(cells: Sequence[str], tag: str) -> str:
            openings = [f'<{tag} class="name">'] * self.name_columns + [f"<{tag}>"] * len(cells)
            pairs = zip(openings, cells, strict=False)
            return "".join(["<tr>", *(f"{start}{_text(cell)}</{tag}>" for start, cell in pairs)])

        rows = "\n".join([row(self.header, "th"), *(row(cells, "td") for cells in self.rows)])
        notes = "".join(f"<p>{_text(note)}</p>" for note in self.notes)
        plot = self.plot() if self.plot else ""
        return (
            f"<section><h2>{_text(self.title)}</h2>"
            f"<div><table>{rows}</table>{plot}</div>{notes}</section>"
        )


class Report:
    """Prints as tables, and displays in a notebook with plots.

    Each key of `to_dict()` is also an attribute and an item: `report.root_accuracy`.

    Attributes:
        per_example: How well each scored example was answered, for paired tests. More is better.
    """

    def __init__(
        self,
        title: str,
        figures: dict[str, Any],
        sections: Sequence[Section],
        per_example: Iterable[float] = (),
    ) -> None:
        self.per_example = [float(score) for score in per_example]
        self.title = title
        self.sections = sections
        self._figures = figures
        vars(self).update(figures)

    def __getitem__(self, key: str) -> Any:
        return self._figures[key]

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values, ready for JSON."""
        return dict(self._figures)

    def save_html(self, path: PathLike) -> None:
        """Writes one page that needs no other file."""
        page = f"{PAGE_HEAD}\n<title>{_text(self.title)}</title>\n{self._repr_html_()}\n</html>\n"
        write_text(path, page)

    def _repr_html_(self) -> str:
        body = "\n".join(section.to_html() for section in self.sections)
        return f'{_STYLE}\n<div class="treenlp-report"><h1>{_text(self.title)}</h1>\n{body}</div>'

    def __rich__(self) -> RenderableType:
        return Group(Text(printable(self.title), style="bold"), *self.sections)

    def __repr__(self) -> str:
        text = io.StringIO()
        Console(file=text, width=TERMINAL_WIDTH, color_system=None, force_jupyter=False).print(self)
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _text(text: str) -> str:
    return escape(printable(text))
