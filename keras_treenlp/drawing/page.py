"""An explanation as HTML: the verdict, the drawing and its flips, for a text or each sentence."""

from collections.abc import Iterator, Sequence
from html import escape

from keras_treenlp.drawing.document import Sentence, phrases_alone, strongest_objection
from keras_treenlp.drawing.phrases import LEVELS, NO_OPINION, Phrase, Scale
from keras_treenlp.drawing.svg import draw_svg, flips
from keras_treenlp.drawing.text import PAGE_HEAD, one_line
from keras_treenlp.trees import Tree

# Every rule is scoped to the explanation, which may stand in a notebook.
_STYLE = """<style>
.treenlp-tree { font: 15px/1.6 system-ui, sans-serif; color: #1a1a1a; background: #fff;
  max-width: 66em; margin: auto; padding: 1em; overflow-wrap: anywhere }
.treenlp-tree h1, .treenlp-tree h2 { font-size: 1.15em; color: inherit; margin: .8em 0 .4em }
.treenlp-tree h1 { font-weight: normal }
.treenlp-tree span { padding: .1em .45em; border-radius: 3px; white-space: nowrap; color: #1a1a1a }
.treenlp-tree figure { margin: .8em 0; overflow-x: auto }
.treenlp-tree small { color: #444; font-size: .9em }
.treenlp-tree h3 { font-size: 1em; color: inherit; margin: .4em 0 0 }
.treenlp-tree blockquote, .treenlp-tree details { border-left: 6px solid; padding: 2px 0 2px 10px;
  margin: 3px 0 }
.treenlp-tree blockquote { margin: .6em 0; color: inherit; background: none }
.treenlp-tree blockquote p { font-size: 1.2em; line-height: 1.4; margin: 0 0 .2em }
/* A chevron, since the usual triangle would look like the mark of a side. */
.treenlp-tree summary { cursor: pointer; display: block }
.treenlp-tree summary::before { content: ""; display: inline-block; padding: 3px;
  margin: 0 8px 1px 0; border: solid #555; border-width: 0 2px 2px 0; rotate: -45deg }
.treenlp-tree [open] > summary::before { rotate: 45deg }
.treenlp-tree summary span { font-size: .85em }
</style>"""
_ABOUT_FLIPS = " A black frame marks a flip: a phrase that speaks against an opinion within it."
_QUOTED = 120
_ROW_INDENT = 16  # in pixels: the border and the padding of `details`
_LEAST_SENTENCES = 3  # A text with fewer is drawn as one tree.


def draw_html(
    tree: Tree, phrases: Sequence[Phrase], sentences: Sequence[Sentence], scale: Scale, width: int
) -> str:
    """A fragment that needs no script and no other file."""
    root = phrases[0]
    # The root's class is the model's answer, however weak.
    answer = _verdict(root, scale) + ("" if root.level else " <small>(no clear opinion)</small>")
    if len(sentences) < _LEAST_SENTENCES:
        parts = [
            f"<h1>{answer} {escape(one_line(root.text, 600))}</h1>",
            f"<figure>{draw_svg(tree, phrases, scale, width)}</figure>",
            _legend(phrases, scale),
            *_flip_list(phrases, scale, "h2"),
        ]
    else:
        parts = [
            f"<h1>{answer} The whole text, of {len(sentences):,} sentences</h1>",
            *_highlights(phrases, sentences, scale),
            "<h2>Sentence by sentence</h2>",
            _legend(phrases, scale, "Open a sentence to see its tree. "),
            *_sentence_rows(tree, phrases, sentences, scale, width),
        ]
    return "\n".join([f'{_STYLE}\n<div class="treenlp-tree">', *parts, "</div>"])


def draw_page(text: str, fragment: str) -> str:
    return f"{PAGE_HEAD}\n<title>{escape(one_line(text, 80))}</title>\n{fragment}\n</html>\n"


def _legend(phrases: Sequence[Phrase], scale: Scale, advice: str = "") -> str:
    sides = sorted({phrase.side for phrase in phrases if phrase.level})
    keys = [
        _chip(f"{scale.mark(side, len(LEVELS))} {scale.side_names[side]}", scale.colour(side, 1))
        for side in (range(2) if scale.two_sided else sides)
    ]
    return (
        f"<p><small>{' '.join(keys)} {_chip(NO_OPINION, scale.colour(0, 0))} {advice}Each bar is "
        "the phrase made of the words above it. More marks mean a stronger opinion."
        f"{_ABOUT_FLIPS if scale.has_rivals else ''}</small></p>"
    )


def _highlights(
    phrases: Sequence[Phrase], sentences: Sequence[Sentence], scale: Scale
) -> Iterator[str]:
    numbers = {each.phrase: number for number, each in enumerate(sentences, 1)}

    def quote(node: int) -> str:
        phrase = phrases[node]
        return (
            f'<blockquote style="border-color: {scale.colour(phrase.side, phrase.strength)}">'
            f'<p dir="auto">{escape(one_line(phrase.text, 600))}</p><small>'
            f"{_verdict(phrase, scale)} sentence {numbers[node]:,}</small></blockquote>"
        )

    if decisive := sorted((rank, node) for node, rank in sentences if rank):
        name = escape(one_line(scale.side_names[phrases[0].side], 60))
        yield f"<h2>Decisive: what speaks most for {name}</h2>"
        yield from (quote(node) for _, node in decisive)
    if scale.has_rivals and (objection := strongest_objection(phrases, sentences)) is not None:
        yield "<h2>What speaks most against it</h2>"
        yield quote(objection)


def _sentence_rows(
    tree: Tree, phrases: Sequence[Phrase], sentences: Sequence[Sentence], scale: Scale, width: int
) -> Iterator[str]:
    nodes = tree.nodes()
    for number, (node, rank) in enumerate(sentences, 1):
        own = phrases_alone(phrases, node)
        words = escape(one_line(own[0].text))
        yield f'<details style="border-color: {scale.colour(own[0].side, own[0].strength)}"'
        yield f"{' open' if rank == 1 else ''}><summary><small>{number:,}.</small>"
        yield f"<b>{words}</b>" if rank else words
        yield f"{_verdict(own[0], scale) if own[0].level else ''}</summary>"
        yield f"<figure>{draw_svg(nodes[node], own, scale, width - _ROW_INDENT)}</figure>"
        yield from _flip_list(own, scale, "h3")
        yield "</details>"


def _flip_list(phrases: Sequence[Phrase], scale: Scale, heading: str) -> Iterator[str]:
    if not (turning := flips(phrases)):
        return
    yield f"<{heading}>Where the meaning flips</{heading}><ol>"
    for node in turning:
        before, after = (
            f"<q>{escape(one_line(phrase.text, _QUOTED))}</q> {_verdict(phrase, scale)}"
            for phrase in (phrases[phrases[node].overturns or 0], phrases[node])
        )
        yield f"<li>{before} → {after}</li>"
    yield "</ol>"


def _verdict(phrase: Phrase, scale: Scale) -> str:
    words = f"{scale.mark(phrase.side, phrase.level)} {phrase.name} {phrase.percent}"
    further = escape(one_line(phrase.further_labels))
    chip = _chip(words, scale.colour(phrase.side, phrase.strength))
    return f"{chip} <small>{further}</small>" if further else chip


def _chip(words: str, colour: str) -> str:
    return f'<span style="background: {colour}">{escape(one_line(words, 60))}</span>'
