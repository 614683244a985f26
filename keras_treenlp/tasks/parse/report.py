"""Scores a parser's trees against a treebank's, and describes them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from keras_treenlp.errors import InputError, counted
from keras_treenlp.reports.class_sections import percent
from keras_treenlp.reports.classification import share
from keras_treenlp.reports.report import Report, Section
from keras_treenlp.tasks.answers import input_record
from keras_treenlp.trees import Text, Tree
from keras_treenlp.trees.examples import require_trees
from keras_treenlp.trees.texts import Example

_METHOD = (
    "A bracket is a span of two or more words, whatever its label. The whole sentence is left "
    "out. The parser builds binary trees, so flatter gold trees lower its precision."
)


def brackets_of(tree: Tree) -> set[tuple[int, int]]:
    whole = len(tree.tokens())
    return {(start, stop) for start, stop in tree.spans() if 1 < stop - start < whole}


def bracket_scores(gold: Sequence[Tree], found: Sequence[Tree]) -> dict[str, Any]:
    """Counts over all trees together. A share of nothing is None."""
    pairs = list(zip(map(brackets_of, gold), map(brackets_of, found), strict=True))
    wanted, built = (sum(len(pair[side]) for pair in pairs) for side in (0, 1))
    right = sum(len(left & right) for left, right in pairs)
    return {
        "trees": len(gold),
        "brackets": wanted,
        "bracket_f1": share(2 * right, wanted + built),
        "bracket_precision": share(right, built),
        "bracket_recall": share(right, wanted),
    }


def evaluate_parser(model: Any, trees: Iterable[Tree], subject: str = "Evaluation") -> Report:
    """Parses the words of each tree anew."""
    gold = require_trees(trees)
    if not gold:
        raise InputError("There are no trees to score.")
    found = model.predict(gold)
    scores = bracket_scores(gold, found)
    rows = [
        ["Gold brackets", f"{scores['brackets']:,}"],
        ["Precision", percent(scores["bracket_precision"])],
        ["Recall", percent(scores["bracket_recall"])],
        ["F1", percent(scores["bracket_f1"])],
    ]
    title = f"{subject}: {counted(len(gold), 'tree')}"
    right = [len(brackets_of(a) & brackets_of(b)) for a, b in zip(gold, found, strict=True)]
    return Report(title, scores, [Section("Brackets", ["", "Unlabelled"], rows, [_METHOD])], right)


def example_size(example: Example) -> int:
    """At least the nodes of its tree."""
    return 2 * len(example.text if isinstance(example, Text) else example.tree.tokens()) + 1


def parse_records(model: Any, examples: Sequence[Example]) -> Iterator[dict[str, Any]]:
    """Yields each example's `text` and new `tree`, and its `id` if it has one."""
    inputs = [each.text if isinstance(each, Text) else each.tree for each in examples]
    for example, tree in zip(examples, model.predict(inputs), strict=True):
        yield input_record(example) | {"tree": str(tree)}
