"""Labels texts, and every phrase of their trees."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from keras_treenlp.errors import InputError
from keras_treenlp.tasks.classify.other_tasks import naming_other_tasks
from keras_treenlp.tasks.phrases import PhraseTask
from keras_treenlp.tasks.source import Source
from keras_treenlp.trees import Text, Tree
from keras_treenlp.trees.examples import require_trees
from keras_treenlp.trees.labels import check_labels, count_labels, sort_classes, stray_label_warning
from keras_treenlp.trees.other_tasks import other_task_warning
from keras_treenlp.trees.texts import LocatedTree

if TYPE_CHECKING:
    import tensorflow as tf

    from keras_treenlp.models.baseline import BaselineClassifier
    from keras_treenlp.models.classifier import TreeClassifier
    from keras_treenlp.models.node_model import NodeModel
    from keras_treenlp.reports.report import Report
    from keras_treenlp.runtime.predictor import Predictor
    from keras_treenlp.runtime.server.endpoints import Endpoint
    from keras_treenlp.runtime.tree_predictors import NodePredictor
    from keras_treenlp.serving.signatures import Signature
    from keras_treenlp.tasks.baselines import Baselines
    from keras_treenlp.tasks.exam import Exam
    from keras_treenlp.tasks.model_file import ModelFile
    from keras_treenlp.text.parser import Parser
    from keras_treenlp.training.recipe import Recipe

_OF_PHRASES = {"probabilities": "phrase_probabilities", "label": "phrase_labels"}


class Classify(PhraseTask):
    name = "classify"
    example_types = (Tree, Text, str)
    monitors = ("root_accuracy", "node_accuracy", "root_macro_f1", "node_macro_f1", "loss")
    headline = {
        "root_accuracy": "Root",
        "node_accuracy": "All nodes",
        "binary_root_accuracy": "Binary root",
    }
    options = (*PhraseTask.options, "class_names", "binary")

    def read(
        self, source: Source, split: str | None = None, like: Sequence[Tree] = ()
    ) -> list[Tree]:
        roots = {tree.label for tree in like if tree.label}
        with naming_other_tasks(source, split):
            located = source.located(split, known=roots)
        if not like:
            doubt = other_task_warning(each.tree.label for each in located)
            if warning := doubt or stray_label_warning(located):
                warnings.warn(warning, stacklevel=2)
        if known := dict.fromkeys(sort_classes(count_labels(like))):
            for each in located:
                check_labels(each.tree, known, str(each.place))
        return [each.tree for each in located]

    def labels(self, example: Tree) -> list[str | None]:
        return [node.label for node in example.nodes()]

    def model_types(self) -> tuple[type[TreeClassifier], type[BaselineClassifier]]:
        from keras_treenlp.models.baseline import BaselineClassifier
        from keras_treenlp.models.classifier import TreeClassifier

        return TreeClassifier, BaselineClassifier

    def baselines(
        self,
        recipe: Recipe,
        train: Sequence[Tree],
        dev: Sequence[Tree],
        dev_scores: Mapping[str, float],
    ) -> Baselines | None:
        from keras_treenlp.tasks.classify.baselines import score_baselines

        return score_baselines(recipe, train, dev, dev_scores)

    def read_for(self, saved: ModelFile, source: Source, split: str | None = None) -> list[Tree]:
        located = source.located(split, default="test", known=saved.labels)
        return _checked(saved.predictor, located, located[0].source, "run `treenlp predict`")

    def to_score(
        self, model: NodeModel, examples: Iterable[Any], labels: Iterable[Any] | None
    ) -> list[Tree]:
        from keras_treenlp.runtime.loading import as_predictor

        trees = require_trees(model.as_examples(examples, labels))
        located = [LocatedTree(tree, f"trees[{index}]", 0) for index, tree in enumerate(trees)]
        return _checked(as_predictor(model), located, "`trees`", "call `model.predict`")

    def report(self, model: NodeModel, examples: Iterable[Tree], subject: str) -> Report:
        from keras_treenlp.tasks.classify.report import score_model, tree_report

        return tree_report(score_model(model, examples), subject)

    def report_on_sides(self, model: NodeModel, examples: Iterable[Tree], subject: str) -> Report:
        from keras_treenlp.tasks.classify.two_sides import two_sides_report

        return two_sides_report(model, require_trees(examples), subject)

    def check_sides(self, model: NodeModel, examples: Sequence[Tree]) -> None:
        from keras_treenlp.tasks.classify.two_sides import check_not_two_sides

        check_not_two_sides(model, examples)

    def signatures(self, model: NodeModel, parser: Parser | None) -> dict[str, Signature]:
        from keras_treenlp.serving.replies import best_names
        from keras_treenlp.tasks.phrases.signatures import signatures

        return signatures(model, parser, partial(_answers, model, best_names), _OF_PHRASES)

    def endpoints(self, predictor: NodePredictor) -> dict[str, Endpoint]:
        from keras_treenlp.runtime.server.endpoints import best_names
        from keras_treenlp.tasks.phrases.endpoints import endpoints

        return endpoints(predictor, partial(_answers, predictor, best_names), _OF_PHRASES)

    def exam(self, model: NodeModel, examples: list[Tree]) -> Exam:
        from keras_treenlp.tasks.exam import exam_on_targets
        from keras_treenlp.tasks.phrases.checks import phrase_ids

        return exam_on_targets(model, examples, phrase_ids(model, examples))

    def root_loss(self, model: NodeModel, trees: list[Tree], roots: tf.Tensor) -> tf.Tensor | None:
        from keras_treenlp.tasks.phrases.checks import root_loss

        return root_loss(model, trees, roots)


def _answers(
    model: Any, best_names: Callable[[Any, Sequence[str]], Any], rows: Any
) -> dict[str, Any]:
    return {
        "label": best_names(rows, model.classes),
        "name": best_names(rows, model.class_names),
        "probabilities": rows,
    }


def _checked(model: Predictor, located: list[LocatedTree], name: str, remedy: str) -> list[Tree]:
    """The trees with the model's own labels. Data may call a class by its display name."""
    named = zip(model.class_names, model.classes, strict=True)
    renames: dict[str | None, str] = {
        shown: label for shown, label in named if shown not in (label, *model.columns)
    }
    trees = []
    for row in located:
        tree = row.tree
        if renames:
            tree = tree.with_labels(renames.get(node.label, node.label) for node in tree.nodes())
        try:
            check_labels(tree, model.columns, str(row.place))
        except InputError as error:
            from keras_treenlp.tasks.classify.two_sides import advice_for_unknown_labels

            advice = advice_for_unknown_labels(model, (each.tree for each in located))
            raise InputError(f"{error}{advice}") from None
        trees.append(tree)
    if not any(node.label for tree in trees for node in tree.nodes()):
        raise InputError(f"{name} has no labels to score. To label it, {remedy}.")
    return trees
