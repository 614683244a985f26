"""An explanation as SVG: the words in lines, and beneath them a bar for each phrase."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple

from rich.cells import cell_len

from keras_treenlp.drawing.phrases import NO_OPINION, Phrase, Scale
from keras_treenlp.drawing.text import one_line
from keras_treenlp.trees import Tree

LINE_WIDTH = 972
"""In pixels, with the margins."""
_WORD_LETTER, _LABEL_LETTER = 9.1, 6.7  # the advance of a monospace letter at 15 and 11 pixels
_WORD_HEIGHT, _BAR_HEIGHT, _ROW = 40, 18, 23
_GAP, _MARGIN, _BETWEEN_LINES = 3, 12, 26
_LONGEST_WORD = 40
_FONT = "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace"


class _Box(NamedTuple):
    """The part of a node that lies on one line. Row 0 holds the words."""

    node: int
    left: float
    right: float
    row: int
    goes_on: bool = False


def draw_svg(
    tree: Tree, phrases: Sequence[Phrase], scale: Scale, line_width: int = LINE_WIDTH
) -> str:
    nodes, spans, word_nodes = tree.nodes(), tree.spans(), tree.token_nodes()
    words = [
        one_line(nodes[at].token or "" if nodes[at].children else phrases[at].text, _LONGEST_WORD)
        for at in word_nodes
    ]
    lines = _wrap([max(cell_len(word) * _WORD_LETTER + 12, 32) for word in words], line_width)
    line_of = {word: number for number, line in enumerate(lines) for word in line}
    # A phrase is drawn where it starts and where it ends, so the picture grows with the text.
    inner: list[list[int]] = [[] for _ in lines]
    for node in reversed(range(len(nodes))):
        if nodes[node].children and (stop := spans[node][1]):
            ends = {line_of[spans[node][0]], line_of[stop - 1]}
            for number in ends if node else range(len(lines)):
                inner[number].append(node)
    numbers = {node: at for at, node in enumerate(flips(phrases), 1)}

    parts, top = [], _MARGIN
    for line, bars in zip(lines, inner, strict=True):
        boxes = _stack(line, bars, spans)
        leaves = {word_nodes[word]: _Box(word_nodes[word], *line[word], 0) for word in line}
        for box in (*leaves.values(), *boxes.values()):
            is_own_word = box.row == 0 and box.node in boxes
            if parent := boxes.get(box.node if is_own_word else phrases[box.node].parent):
                x, y = (box.left + box.right) / 2, top + _offset(box.row) + _BAR_HEIGHT
                parts.append(f'<path d="M{x:.0f} {y}V{top + _offset(parent.row)}" stroke="#999"/>')
        for word in line:
            box = leaves[word_nodes[word]]
            phrase = None if nodes[box.node].children else phrases[box.node]
            parts += _draw_word(box, top, words[word], phrase, scale)
        for box in boxes.values():
            parts += _draw_bar(box, top, phrases[box.node], scale, numbers.get(box.node))
        top += _offset(max((box.row for box in boxes.values()), default=0) + 1) + _BETWEEN_LINES
    width = max((right for line in lines for _, right in line.values()), default=0) + _MARGIN
    size = f'width="{width:.0f}" height="{top - _BETWEEN_LINES + _MARGIN}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width:.0f} '
            f'{top - _BETWEEN_LINES + _MARGIN}" font-family="{_FONT}" font-size="11" '
            'text-anchor="middle"><rect width="100%" height="100%" fill="#fff"/>',
            *parts,
            "</svg>",
        ]
    )


def flips(phrases: Sequence[Phrase]) -> list[int]:
    """The nodes where the meaning flips, as a reader meets them: inner and earlier ones first."""
    order: list[int] = []
    path: list[int] = []
    for node, phrase in enumerate(phrases):
        while path and path[-1] != phrase.parent:
            order.append(path.pop())
        path.append(node)
    return [node for node in order + path[::-1] if phrases[node].flips]


def _wrap(widths: Sequence[float], line_width: int) -> list[dict[int, tuple[float, float]]]:
    """For each line, its words' left and right edges."""
    lines: list[dict[int, tuple[float, float]]] = [{}]
    left: float = _MARGIN
    for word, width in enumerate(widths):
        if lines[-1] and left + width + _MARGIN > line_width:
            lines.append({})
            left = _MARGIN
        lines[-1][word] = (left, left + width)
        left += width + _GAP
    return lines


def _stack(
    line: dict[int, tuple[float, float]], nodes: Sequence[int], spans: Sequence[tuple[int, int]]
) -> dict[int, _Box]:
    """Each bar goes in the first row that is free under its words. Children come first."""
    rows, boxes = dict.fromkeys(line, 0), {}
    for node in nodes:
        under = [word for word in line if spans[node][0] <= word < spans[node][1]]
        row = max(rows[word] for word in under) + 1
        rows |= dict.fromkeys(under, row)
        is_part = len(under) < spans[node][1] - spans[node][0]
        boxes[node] = _Box(node, line[under[0]][0], line[under[-1]][1], row, is_part)
    return boxes


def _offset(row: int) -> int:
    return _WORD_HEIGHT + _ROW * row - _BAR_HEIGHT if row else 0


def _draw_word(
    box: _Box, top: int, word: str, phrase: Phrase | None, scale: Scale
) -> Iterator[str]:
    middle = (box.left + box.right) / 2
    yield _open_box(box, top, _WORD_HEIGHT, phrase, scale)
    yield f'<text x="{middle:.0f}" y="{top + 18}" font-size="15">{escape(word)}</text>'
    if phrase and phrase.has_caption:
        yield f'<text x="{middle:.0f}" y="{top + 34}">{_caption(box, phrase, scale)}</text>'
    yield "</g>"


def _draw_bar(box: _Box, top: int, phrase: Phrase, scale: Scale, flip: int | None) -> Iterator[str]:
    y = top + _offset(box.row)
    yield _open_box(box, y, _BAR_HEIGHT, phrase, scale)
    if phrase.has_caption:
        middle = (box.left + box.right) / 2
        yield f'<text x="{middle:.0f}" y="{y + 13}">{_caption(box, phrase, scale)}</text>'
    if flip:
        yield f'<circle cx="{box.left:.0f}" cy="{y + 9}" r="10"/>'
        yield f'<text x="{box.left:.0f}" y="{y + 13}" fill="#fff" font-weight="bold">{flip}</text>'
    yield "</g>"


def _open_box(box: _Box, y: int, height: int, phrase: Phrase | None, scale: Scale) -> str:
    place = (
        f'x="{box.left:.0f}" y="{y}" width="{box.right - box.left:.0f}" height="{height}" rx="3"'
    )
    if phrase is None:
        return f'<g><rect {place} fill="#fff" stroke="#bbb"/>'
    verdict = one_line(phrase.verdict) if phrase.has_caption else NO_OPINION
    title = f"{one_line(phrase.text, 160)}: {verdict}"
    outline = ' stroke="#000" stroke-width="2.5"' * phrase.flips
    colour = scale.colour(phrase.side, phrase.strength)
    return f'<g><title>{escape(title)}</title><rect {place} fill="{colour}"{outline}/>'


def _caption(box: _Box, phrase: Phrase, scale: Scale) -> str:
    """The fullest that fits. Dots say that the phrase also has words on another line."""
    mark, name = scale.mark(phrase.side, phrase.level), one_line(phrase.name)
    room = int((box.right - box.left - 4 - 16 * phrase.flips) / _LABEL_LETTER)
    choices = [
        f"{mark} {one_line(phrase.verdict)}",
        f"{mark} {name}" + " +" * bool(phrase.further_labels),
        *([] if phrase.score is None else [name]),
        mark if scale.two_sided else name[:room],
    ]
    choices = [f"… {choice.strip()} …" for choice in choices[:2] if box.goes_on] + choices
    return escape(next((each.strip() for each in choices if cell_len(each.strip()) <= room), mark))
