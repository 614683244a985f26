"""The drivers of a corpus as HTML with inline plots. It needs no script and no other file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape

from keras_treenlp.analysis.display import NO_PHRASE, excerpt, percent, row_name, shown_classes
from keras_treenlp.analysis.figures import Figures
from keras_treenlp.drawing.phrases import Scale
from keras_treenlp.drawing.text import one_line
from keras_treenlp.errors import counted

# Every rule is scoped to the report, which may stand in a notebook.
_STYLE = """<style>
.treenlp-drivers { font: 15px/1.45 system-ui, sans-serif; color: #1a1a1a; background: #fff;
  max-width: 66em; margin: auto; padding: 1em; overflow-wrap: anywhere; print-color-adjust: exact }
.treenlp-drivers h1 { font-size: 1.7em; color: inherit; margin: .4em 0 }
.treenlp-drivers h2 { font-size: 1.25em; color: inherit; margin: 1.8em 0 .4em; break-after: avoid;
  border-bottom: 1px solid #bbb }
.treenlp-drivers h3 { font-size: 1em; color: inherit; margin: 1.4em 0 .3em; break-after: avoid }
.treenlp-drivers ul { padding-left: 1.2em; margin: .6em 0 }
.treenlp-drivers h1 + ul { font-size: 1.1em; line-height: 1.6 }
.treenlp-drivers small, .treenlp-drivers footer { color: #555; font-size: .87em }
.treenlp-drivers figure { margin: .5em 0; overflow-x: auto }
.treenlp-drivers table { border-collapse: collapse; width: 100%; min-width: 44em;
  table-layout: fixed; font-variant-numeric: tabular-nums }
.treenlp-drivers tr { break-inside: avoid }
.treenlp-drivers th, .treenlp-drivers td { padding: .35em .6em; text-align: left; color: inherit;
  vertical-align: top; border-bottom: 1px solid #e8e8e8 }
.treenlp-drivers th { font-size: .87em; font-weight: normal; color: #555; vertical-align: bottom;
  overflow-wrap: normal }
.treenlp-drivers .heat td + td, .treenlp-drivers .heat th + th { text-align: center }
.treenlp-drivers svg { display: block; width: 100%; height: 22px; font-size: 13px;
  overflow: visible }
.treenlp-drivers mark, .treenlp-drivers .key { color: inherit; border-radius: 3px; padding: 0 .2em }
.treenlp-drivers .key { padding: .1em .6em }
.treenlp-drivers td p { margin: 0 0 .2em }
.treenlp-drivers summary { cursor: pointer }
</style>"""
_NEUTRAL = "neutral"
_EXAMPLE_WIDTH, _NAME_WIDTH = 110, 60
_MOST_OPEN_CLASSES, _MOST_GROUPS, _MOST_COLUMNS, _MOST_HEAT_ROWS = 6, 30, 8, 12
_LEAST_LABELLED_SHARE = 0.09
_NOTES = (
    "A model has read the texts, and it makes mistakes: read the examples before you act.",
    "A row counts once for each phrase that it holds, in any of its wordings. Negated or "
    "overturned uses do not count. A row may hold phrases of several classes.",
    "Strength is how clearly the phrase alone speaks for the class, from 0 to 1.",
)


def draw_drivers(title: str, figures: Figures, scale: Scale) -> str:
    classes = shown_classes(figures, scale)
    parts = [f"<h1>{_text(title)}</h1>", _list(_findings(figures, classes, scale))]
    parts += _overview(figures, classes, scale)
    for place, (side, each) in enumerate(classes):
        table = _phrase_table(each["drivers"], side, figures, scale)
        if place < _MOST_OPEN_CLASSES:
            parts.append(f"<h2>Phrases that speak for {_quote(each['name'])}</h2>{table}")
            continue
        if place == _MOST_OPEN_CLASSES:
            parts.append("<h2>The smaller classes</h2>")
        heading = f"{_text(each['name'])} <small>{counted(each['count'], 'row')}</small>"
        parts.append(f"<details><summary>{heading}</summary>{table}</details>")
    if figures["aspects"]:
        parts += _aspects(figures["aspects"], scale)
    if figures["groups"]:
        parts += _groups(figures, classes, scale)
    parts.append(f"<footer><h2>How to read this</h2>{_list(_NOTES)}</footer>")
    return "\n".join([f'{_STYLE}\n<div class="treenlp-drivers">', *parts, "</div>"])


def _findings(
    figures: Figures, classes: Sequence[tuple[int, Figures]], scale: Scale
) -> Iterator[str]:
    """The page in a few sentences."""
    rows, first = figures["rows"], [each for _, each in classes[: 2 if scale.two_sided else 3]]
    shares = [f"<b>{percent(each['count'], rows)} {_text(each['name'])}</b>" for each in first]
    yield f"{counted(rows, 'row')}: {', '.join(shares) or 'none has a class'}."
    for each in first:
        if drivers := each["drivers"][:3]:
            named = (f"<b>{_quote(one['phrase'])}</b> ({one['count']:,})" for one in drivers)
            yield f"The main phrases for {_text(each['name'])}: {', '.join(named)}."
    found = [(group, each) for group in figures["groups"] for each in group["stands_out"]]
    if found:
        group, each = max(found, key=lambda at: at[1]["share"] - at[1]["share_elsewhere"])
        yield _standing_out(group, each)


def _overview(
    figures: Figures, classes: Sequence[tuple[int, Figures]], scale: Scale
) -> Iterator[str]:
    if scale.two_sided:
        counts = {each["name"]: each["count"] for each in figures["classes"]}
        whole = {"count": figures["rows"], "neutral": figures["neutral"], "classes": counts}
        yield _stacked_bar(whole, scale) + _legend(scale)
    elif shown := classes[:_MOST_HEAT_ROWS]:
        most, rows = shown[0][1]["count"], figures["rows"]
        yield "<h2>The largest classes</h2>"
        yield _table(
            {"Class": 40, "Rows": 60},
            (
                [_text(each["name"]), _bar(each["count"], most, rows, _colour(side, scale))]
                for side, each in shown
            ),
        )


def _phrase_table(drivers: Sequence[Figures], side: int, figures: Figures, scale: Scale) -> str:
    if not drivers:
        return f"<p>{NO_PHRASE}</p>"
    # The two sides share one scale, so that their bars can be compared.
    peers = figures["classes"] if scale.two_sided else [{"drivers": drivers}]
    most = max(driver["count"] for each in peers for driver in each["drivers"])
    rows = []
    for driver in drivers:
        name = f"<b>{_text(driver['phrase'])}</b>"
        if others := [each for each in driver["wordings"] if each != driver["phrase"]][:2]:
            name += f"<br><small>also {', '.join(map(_quote, others))}</small>"
        bar = _bar(driver["count"], most, figures["rows"], _colour(side, scale))
        examples = "".join(_example(each, side, scale) for each in driver["examples"][:2])
        rows.append([name, bar, f"{driver['strength']:.2f}", examples])
    return _table({"Phrase": 22, "Rows": 26, "Strength": 9, "Examples": 43}, rows)


def _aspects(aspects: Sequence[Figures], scale: Scale) -> Iterator[str]:
    yield "<h2>What is said of each aspect</h2>"
    rows = []
    for aspect in aspects:
        examples = [
            _example(aspect["examples"][name][0], side, scale)
            for side, name in _commonest_sides(aspect)[:2]
            if aspect["classes"][name] >= _LEAST_LABELLED_SHARE * aspect["count"]
        ]
        bar = _stacked_bar(aspect, scale) if aspect["count"] else "<small>No row names it.</small>"
        name = f"<b>{_text(aspect['aspect'])}</b>"
        rows.append([name, f"{aspect['count']:,}", bar, "".join(examples)])
    yield _table({"Aspect": 14, "Rows": 8, "Opinion": 33, "Examples": 45}, rows) + _legend(scale)


def _groups(
    figures: Figures, classes: Sequence[tuple[int, Figures]], scale: Scale
) -> Iterator[str]:
    groups, by = figures["groups"][:_MOST_GROUPS], _text(figures["by"])
    yield f"<h2>By {by}</h2>"
    if len(groups) < len(figures["groups"]):
        yield f"<p>These are the {len(groups)} largest of {len(figures['groups']):,} groups.</p>"
    rows = (
        [f"<b>{_text(each['name'])}</b>", f"{each['count']:,}", _stacked_bar(each, scale)]
        for each in groups
    )
    yield _table({"Group": 22, "Rows": 9, "Classes": 69}, rows) + _legend(scale)
    yield "<h3>What stands out</h3>"
    found = [_standing_out(group, each) for group in groups for each in group["stands_out"]]
    yield _list(found) if found else "<p>No phrase is clearly commoner in one group.</p>"
    columns = groups[:_MOST_COLUMNS]
    for side, each in classes[: 2 if scale.two_sided else 3]:
        shares = {
            driver["phrase"]: [(driver["groups"][at["name"]], at["count"]) for at in columns]
            for driver in each["drivers"][:_MOST_HEAT_ROWS]
        }
        if shares:
            yield f"<h3>Phrases for {_quote(each['name'])}: the share of each group's rows</h3>"
            yield _heat_map("Phrase", shares, columns, side, scale)
    if figures["aspects"] and scale.two_sided:
        low = scale.side_names[0]
        shares = {}
        for aspect in figures["aspects"]:
            parts = (aspect["groups"][group["name"]] for group in columns)
            shares[aspect["aspect"]] = [(part["classes"][low], part["count"]) for part in parts]
        yield f"<h3>Aspects: the share of their mentions that are {_quote(low)}</h3>"
        yield _heat_map("Aspect", shares, columns, 0, scale)


def _standing_out(group: Figures, phrase: Figures) -> str:
    return (
        f"In <b>{_text(group['name'])}</b>, {percent(phrase['share'])} of the rows say "
        f"<b>{_quote(phrase['phrase'])}</b> ({_text(phrase['class'])}), against "
        f"{percent(phrase['share_elsewhere'])} elsewhere."
    )


def _heat_map(
    noun: str,
    counts: Mapping[str, Sequence[tuple[int, int]]],
    groups: Sequence[Figures],
    side: int,
    scale: Scale,
) -> str:
    """`counts` has a part and a whole for each cell."""
    most = max((part / whole for row in counts.values() for part, whole in row if part), default=1)
    lines = [f"<tr><th style='width: 22%'>{noun}</th>"]
    lines += [f"<th>{_text(group['name'])}</th>" for group in groups]
    for name, row in counts.items():
        lines.append(f"<tr><td>{_text(name)}</td>")
        for part, whole in row:
            opacity = round(255 * part / max(whole, 1) / most)
            lines.append(
                f'<td style="background: {_colour(side, scale)}{opacity:02x}" '
                f'title="{part:,} of {whole:,}">{percent(part, whole)}</td>'
            )
    return f'<figure><table class="heat">{"".join(lines)}</table></figure>'


def _bar(count: int, most: int, all_rows: int, colour: str) -> str:
    width = 100 * count / most
    return (
        '<svg style="width: calc(100% - 7.5em)">'  # The figures stand after the bar.
        f'<rect width="{width:.1f}%" y="2" height="18" rx="2" fill="{colour}"/>'
        f'<text x="{width:.1f}%" dx="6" y="16">{count:,} '
        f'<tspan fill="#555">({percent(count, all_rows)})</tspan></text></svg>'
    )


def _commonest_sides(part: Figures) -> list[tuple[int, str]]:
    counts = part["classes"]
    return sorted((at for at in enumerate(counts) if counts[at[1]]), key=lambda at: -counts[at[1]])


def _stacked_bar(part: Figures, scale: Scale) -> str:
    """Two sides have the neutral rows between them. Of many classes, the commonest are named."""
    counts, grey = part["classes"], scale.colour(0, 0)
    if not scale.two_sided:
        return " ".join(
            _key(f"{name} {percent(counts[name], part['count'])}", f"{_colour(side, scale)}55")
            for side, name in _commonest_sides(part)[:3]
        )
    low, high = (
        (name, scale.mark(side, 1), count, _colour(side, scale))
        for side, (name, count) in enumerate(counts.items())
    )
    pieces, left = [], 0.0
    for name, mark, count, colour in (low, (_NEUTRAL, "", part["neutral"], grey), high):
        share = count / part["count"]
        pieces.append(
            f'<rect x="{left:.1%}" width="{share:.1%}" height="22" fill="{colour}">'
            f"<title>{_text(name)}: {counted(count, 'row')}</title></rect>"
        )
        if share >= _LEAST_LABELLED_SHARE:
            pieces.append(
                f'<text x="{left + share / 2:.1%}" y="16" text-anchor="middle">'
                f"{mark if share >= 2 * _LEAST_LABELLED_SHARE else ''} {share:.0%}</text>"
            )
        left += share
    return f"<svg>{''.join(pieces)}</svg>"


def _legend(scale: Scale) -> str:
    if not scale.two_sided:
        return ""
    low, high = (
        _key(f"{scale.mark(side, 1)} {name}", _colour(side, scale))
        for side, name in enumerate(scale.side_names)
    )
    return f"<p><small>{low} {_key(_NEUTRAL, scale.colour(0, 0))} {high}</small></p>"


def _colour(side: int, scale: Scale) -> str:
    """Topics are all blue: they outnumber the colours, and each is named where it stands."""
    return scale.colour(side if scale.two_sided else 1, 1)


def _key(words: str, colour: str) -> str:
    return f'<span class="key" style="background: {colour}; color: #1a1a1a">{_text(words)}</span>'


def _example(example: Figures, side: int, scale: Scale) -> str:
    before, phrase, after = map(escape, excerpt(example, _EXAMPLE_WIDTH))
    return (
        f'<p dir="auto">{before}<mark style="background: {_colour(side, scale)}55">{phrase}</mark>'
        f'{after} <small style="white-space: nowrap">{escape(row_name(example))}</small></p>'
    )


def _table(widths: Mapping[str, int], rows: Iterable[Sequence[str]]) -> str:
    """`widths` has the percent of each column by its heading. The cells are HTML."""
    header = "".join(f'<th style="width: {width}%">{name}</th>' for name, width in widths.items())
    body = "\n".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) for row in rows)
    return f"<figure><table><tr>{header}\n{body}</table></figure>"


def _list(items: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{item}</li>" for item in items) + "</ul>"


def _text(text: str) -> str:
    return escape(one_line(text, _NAME_WIDTH))


def _quote(text: str) -> str:
    return f"“{_text(text)}”"
