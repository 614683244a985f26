"""Builds the tree of a sentence."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from keras_treenlp.io.reading import only_trees
from keras_treenlp.tasks.source import Source
from keras_treenlp.tasks.task import MakeTrees, Record, Task
from keras_treenlp.trees import Tree, binarize
from keras_treenlp.trees.grouping import node_batches

if TYPE_CHECKING:
    from keras_treenlp.models.tree_parser import TreeParser
    from keras_treenlp.reports.report import Report
    from keras_treenlp.serving.signatures import Signature
    from keras_treenlp.tasks.exam import Exam
    from keras_treenlp.tasks.model_file import ModelFile
    from keras_treenlp.text.parser import Parser
    from keras_treenlp.training.recipe import Recipe


class Parse(Task[Tree]):
    name = "parse"
    noun = "tree"
    monitors = ("bracket_f1", "loss", "root_accuracy", "node_accuracy")
    headline = {"bracket_f1": "F1", "bracket_precision": "Precision", "bracket_recall": "Recall"}

    def read(
        self, source: Source, split: str | None = None, like: Sequence[Tree] = ()
    ) -> list[Tree]:
        roots = {tree.label for tree in like if tree.label}
        examples = source.examples(split, known=roots)
        return [each.tree for each in only_trees(examples)]

    def words(self, example: Tree) -> list[str]:
        return example.tokens()

    def labels(self, example: Tree) -> list[str | None]:
        return [node.label for node in example.nodes()]

    def model_name(self, recipe: Recipe) -> str:
        return "a parser"

    def build(self, examples: Sequence[Tree], recipe: Recipe, **options: Any) -> TreeParser:
        from keras_treenlp.models.tree_parser import TreeParser

        return TreeParser.from_trees(examples, recipe=recipe, **options)

    def report(self, model: TreeParser, examples: Iterable[Tree], subject: str) -> Report:
        from keras_treenlp.tasks.parse.report import evaluate_parser

        return evaluate_parser(model, examples, subject)

    def predict(
        self, saved: ModelFile, source: Source, split: str | None = None, phrases: bool = False
    ) -> Iterator[Iterable[Record]]:
        from keras_treenlp.tasks.parse.report import example_size, parse_records

        examples = source.parsing.within_limit(source.to_label(split))
        for batch in node_batches(examples, stalled=source.parsing.stalled, size_of=example_size):
            yield parse_records(saved.model, batch)

    def signatures(self, model: TreeParser, parser: Parser | None) -> dict[str, Signature]:
        from keras_treenlp.tasks.parse.signatures import signatures

        return signatures(model)

    def exam(self, model: TreeParser, examples: list[Tree]) -> Exam:
        """Asks where each gold phrase splits."""
        from keras_treenlp.tasks.exam import Exam

        gold = [_splits(binarize(tree)) for tree in examples]
        asked = [(index, span) for index, splits in enumerate(gold) for span in splits]

        def ask() -> list[int]:
            found = [_splits(tree) for tree in model.predict(examples)]
            return [found[index].get(span, -1) for index, span in asked]

        questions = [(*examples[index].tokens(), span) for index, span in asked]
        return Exam(questions, [gold[index][span] for index, span in asked], ask)

    def made_up_examples(self, model: TreeParser, trees: MakeTrees) -> list[Tree]:
        return trees(list(model.labels.ids) if model.labels else [])


def _splits(binary: Tree) -> dict[tuple[int, int], int]:
    """For the span of each phrase, where its left child ends. In pre-order that child is next."""
    spans = binary.spans()
    return {span: left[1] for span, left in pairwise(spans) if span[1] - span[0] > 1}
