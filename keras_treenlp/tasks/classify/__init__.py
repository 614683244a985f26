"""Labels texts, and every phrase of their trees."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from keras_treenlp.errors import InputError
from keras_treenlp.io.format_names import choose_format
from keras_treenlp.io.frames import is_frame
from keras_treenlp.io.options import column_names
from keras_treenlp.tasks.source import Source
from keras_treenlp.tasks.stopping import while_dev_improves
from keras_treenlp.tasks.task import Record, Task
from keras_treenlp.trees import Text, Tree
from keras_treenlp.trees.examples import require_trees
from keras_treenlp.trees.grouping import node_batches
from keras_treenlp.trees.labels import check_labels, count_labels, sort_classes, stray_label_warning
from keras_treenlp.trees.texts import COLUMNS, LocatedTree, Place

if TYPE_CHECKING:
    import tensorflow as tf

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


class Classify(Task[Tree]):
    name = "classify"
    noun = "tree"
    example_types = (Tree, Text, str)
    monitors = ("root_accuracy", "node_accuracy", "root_macro_f1", "node_macro_f1", "loss")
    headline = {
        "root_accuracy": "Root",
        "node_accuracy": "All nodes",
        "binary_root_accuracy": "Binary root",
    }
    options = ("parser", "ignore_label", "class_names", "phrases", "unlabelled")
    uses_predictor = True

    def read(
        self, source: Source, split: str | None = None, like: Sequence[Tree] = ()
    ) -> list[Tree]:
        roots = {tree.label for tree in like if tree.label}
        located = source.located(split, known=roots)
        if not like and (warning := stray_label_warning(located)):
            warnings.warn(warning, stacklevel=2)
        if known := dict.fromkeys(sort_classes(count_labels(like))):
            for each in located:
                check_labels(each.tree, known, str(Place(each.source, each.line)))
        return [each.tree for each in located]

    def words(self, example: Tree) -> list[str]:
        return example.tokens()

    def labels(self, example: Tree) -> list[str | None]:
        return [node.label for node in example.nodes()]

    def build(self, examples: Sequence[Tree], recipe: Recipe, **options: Any) -> NodeModel:
        from keras_treenlp.models.baseline import BaselineClassifier
        from keras_treenlp.models.classifier import TreeClassifier
        from keras_treenlp.models.named_layers import BASELINES

        is_baseline, init = recipe.model in BASELINES, options.get("init")
        if isinstance(init, TreeClassifier | BaselineClassifier) and "model" not in recipe.given():
            is_baseline = isinstance(init, BaselineClassifier)
        kind = BaselineClassifier if is_baseline else TreeClassifier
        return kind.from_trees(examples, recipe=recipe, **options)

    def stopping(self, recipe: Recipe, examples: int, are_texts: bool) -> Mapping[str, int]:
        """A treebank keeps the epochs that the model's recipe was tuned with."""
        return while_dev_improves(recipe, examples) if are_texts else {}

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

    def predict(
        self, saved: ModelFile, source: Source, split: str | None = None, phrases: bool = False
    ) -> Iterator[Iterable[Record]]:
        from keras_treenlp.tasks.classify.predictions import predict_nodes, prediction_records

        trees, model = source.parsing(source.to_label(split)), saved.predictor
        for batch in node_batches(trees, stalled=source.parsing.stalled, size_of=_size):
            nodes = predict_nodes(model, [each.tree for each in batch])
            yield prediction_records(batch, nodes, model.classes, phrases, model.class_names)

    def signatures(self, model: NodeModel, parser: Parser | None) -> dict[str, Signature]:
        from keras_treenlp.tasks.classify.signatures import signatures

        return signatures(model, parser)

    def endpoints(self, predictor: NodePredictor) -> dict[str, Endpoint]:
        from keras_treenlp.tasks.classify.endpoints import endpoints

        return endpoints(predictor)

    def exam(self, model: NodeModel, examples: list[Tree]) -> Exam:
        from keras_treenlp.tasks.classify.checks import phrase_ids
        from keras_treenlp.tasks.exam import exam_on_targets

        return exam_on_targets(model, examples, phrase_ids(model, examples))

    def root_loss(self, model: NodeModel, trees: list[Tree], roots: tf.Tensor) -> tf.Tensor | None:
        from keras_treenlp.tasks.classify.checks import root_loss

        return root_loss(model, trees, roots)

    def _unlabelled_source(self, labelled: Source, unlabelled: Source) -> Source:
        """If it is a table, its columns are named as those of the labelled data."""
        format = choose_format(unlabelled.name, unlabelled.options.format)
        if format != "table" and not is_frame(unlabelled.data):
            return unlabelled
        columns = column_names(labelled.options.columns, COLUMNS)
        columns.pop("id", None)
        return unlabelled.at(columns=columns)


def _size(located: LocatedTree) -> int:
    return len(located.tree.nodes())


def _checked(model: Predictor, located: list[LocatedTree], name: str, remedy: str) -> list[Tree]:
    """The trees with the model's own labels. Data may call a class by its display name."""
    named = zip(model.class_names, model.classes, strict=True)
    renames: dict[str | None, str] = {
        shown: label for shown, label in named if shown not in (label, *model.columns)
    }
    trees = []
    for tree, source, line, *_ in located:
        if renames:
            tree = tree.with_labels(renames.get(node.label, node.label) for node in tree.nodes())
        check_labels(tree, model.columns, str(Place(source, line)))
        trees.append(tree)
    if not any(node.label for tree in trees for node in tree.nodes()):
        raise InputError(f"{name} has no labels to score. To label it, {remedy}.")
    return trees
