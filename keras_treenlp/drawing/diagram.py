"""Any tree as the diagram that linguists draw."""

from typing import Any

import svgling

from keras_treenlp.drawing.text import one_line
from keras_treenlp.trees.tree import Tree, children_before_word

# svgling recurses, and a larger diagram could not be read anyway.
MAX_NODES, MAX_DEPTH = 500, 60


def draw_diagram(tree: Tree) -> str | None:
    """SVG, or None if the tree is too large."""
    nodes = tree.nodes()
    if len(nodes) > MAX_NODES:
        return None
    built: list[tuple[Any, int]] = []
    for node, word_place in zip(nodes[::-1], children_before_word(tree)[::-1], strict=True):
        below = [built.pop() for _ in node.children]
        items = [item for item, _ in below]
        if node.token:
            items.insert(word_place, one_line(node.token, 40))
        tag = one_line(" ".join(filter(None, [node.label, node.category])), 40)
        depth = 1 + max((depth for _, depth in below), default=0)
        built.append(
            (items[0] if node.token and not (tag or below) else (tag or "·", *items), depth)
        )
    nested, depth = built[0]
    if depth > MAX_DEPTH:
        return None
    drawing = svgling.draw_tree(nested).get_svg()
    drawing["style"] = f"{drawing.attribs.get('style', '')} background: #fff"  # for dark themes
    return str(drawing.tostring())
