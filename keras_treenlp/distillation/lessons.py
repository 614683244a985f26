"""Which phrases the teacher is asked about, and which node learns which of its answers."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from keras_treenlp.trees import Tree
from keras_treenlp.trees.labels import check_labels
from keras_treenlp.trees.statistics import word_counts
from keras_treenlp.trees.texts import LocatedTree
from keras_treenlp.word_forms import normal_form, well_formed

MOST_WORDS = 256
"""In a phrase that is scored. A teacher would read only the beginning of a much longer one."""
UNTAUGHT = 0


class Lesson(NamedTuple):
    """A tree, and for each of its nodes in pre-order a row of the table of targets."""

    tree: Tree
    rows: np.ndarray


def plan_lessons(
    examples: Iterable[LocatedTree], labels: Sequence[str], share: float
) -> tuple[list[Lesson], list[str]]:
    """Gives the lessons and the distinct phrases to score.

    The table has the row `UNTAUGHT`, then a row for each of `labels`, then one for each phrase.

    Args:
        examples: The trees.
        labels: If there are any, a node that has one learns it, and is not scored.
        share: Of the phrases that are neither one word nor a whole text, how many to score.
    """
    of_label = {label: row for row, label in enumerate(labels, UNTAUGHT + 1)}
    of_phrase: dict[str, int] = {}
    lessons, first_row = [], UNTAUGHT + 1 + len(labels)
    for example in examples:
        if labels:
            check_labels(example.tree, of_label, str(example.place))
        nodes = example.tree.nodes()
        rows = np.full(len(nodes), UNTAUGHT, np.int32)
        for place, (node, phrase) in enumerate(zip(nodes, _phrases(example), strict=True)):
            if labels and node.label:
                rows[place] = of_label[node.label]
            elif phrase and (not place or not node.children or _is_drawn(phrase, share)):
                rows[place] = of_phrase.setdefault(phrase, first_row + len(of_phrase))
        if rows.any():
            lessons.append(Lesson(example.tree, rows))
    return lessons, list(of_phrase)


def _is_drawn(phrase: str, share: float) -> bool:
    """The same wherever the phrase stands, and a larger share holds all of a smaller one."""
    return zlib.crc32(phrase.encode()) < share * 2**32


def _phrases(example: LocatedTree) -> Iterator[str]:
    """Each node's words, as they were typed if that is known. Too many give ""."""
    nodes, sizes = example.tree.nodes(), word_counts(example.tree)
    for place, (node, size) in enumerate(zip(nodes, sizes, strict=True)):
        if not 0 < size <= MOST_WORDS:
            yield ""
        elif example.text is None or example.spans is None:
            yield normal_form(" ".join(node.tokens()), lowercase=False)
        else:
            yield well_formed(example.text[slice(*example.spans[place])])
