"""An explanation as HTML: the verdict, the drawing, and a list of the flips."""

from collections.abc import Iterator, Sequence
from html import escape

from keras_treenlp.drawing.phrases import LEVELS, Phrase, Scale
from keras_treenlp.drawing.svg import LINE_WIDTH, draw_svg, flips
from keras_treenlp.drawing.text import PAGE_HEAD, one_line
from keras_treenlp.trees import Tree

# Every rule is scoped to the explanation, which may stand in a notebook.
_STYLE = """<style>
.treenlp-tree { font: 15px/1.6 system-ui, sans-serif; color: #1a1a1a; background: #fff;
  max-width: 66em; margin: auto; padding: 1em; overflow-wrap: anywhere }
.treenlp-tree h1, .treenlp-tree h2 { font-size: 1.15em; color: inherit; margin: .8em 0 .4em }
.treenlp-tree h1 { font-weight: normal }
.treenlp-tree span { padding: .1em .45em; border-radius: 3px; white-space: nowrap }
.treenlp-tree figure { margin: .8em 0; overflow-x: auto }
.treenlp-tree small { color: #444; font-size: .9em }
</style>"""
_QUOTED = 120


def draw_html(tree: Tree, phrases: Sequence[Phrase], scale: Scale, width: int = LINE_WIDTH) -> str:
    """A fragment that needs no script and no other file."""
    root = phrases[0]
    sides = sorted({phrase.side for phrase in phrases if phrase.level})
    keys = [
        _chip(f"{scale.mark(side, len(LEVELS))} {scale.side_names[side]}", scale.colour(side, 1))
        for side in (range(2) if scale.two_sided else sides)
    ]
    return "\n".join(
        [
            f'{_STYLE}\n<div class="treenlp-tree">',
            f"<h1>{_verdict(root, scale)} {escape(one_line(root.text, 600))}</h1>",
            f"<figure>{draw_svg(tree, phrases, scale, width)}</figure>",
            f"<p><small>{' '.join(keys)} {_chip('no opinion', scale.colour(0, 0))} Each bar is "
            "the phrase made of the words above it. More marks mean a stronger opinion. A black "
            "frame marks a flip: a phrase that speaks against an opinion within it.</small></p>",
            *_flip_list(phrases, scale),
            "</div>",
        ]
    )


def draw_page(tree: Tree, phrases: Sequence[Phrase], scale: Scale) -> str:
    title = escape(one_line(phrases[0].text, 80))
    return f"{PAGE_HEAD}\n<title>{title}</title>\n{draw_html(tree, phrases, scale)}\n</html>\n"


def _flip_list(phrases: Sequence[Phrase], scale: Scale) -> Iterator[str]:
    if not (turning := flips(phrases)):
        return
    yield "<h2>Where the meaning flips</h2><ol>"
    for node in turning:
        before, after = (
            f"<q>{escape(one_line(phrase.text, _QUOTED))}</q> {_verdict(phrase, scale)}"
            for phrase in (phrases[phrases[node].overturns or 0], phrases[node])
        )
        yield f"<li>{before} → {after}</li>"
    yield "</ol>"


def _verdict(phrase: Phrase, scale: Scale) -> str:
    words = f"{scale.mark(phrase.side, phrase.level)} {phrase.name} {phrase.probability:.0%}"
    return _chip(words, scale.colour(phrase.side, phrase.strength))


def _chip(words: str, colour: str) -> str:
    return f'<span style="background: {colour}">{escape(one_line(words, 60))}</span>'
