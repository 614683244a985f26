"""Gives any number of labels to texts, and to every phrase of their trees."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from keras_treenlp.io.label_columns import LabelSetReader
from keras_treenlp.io.options import ReadingOptions
from keras_treenlp.tasks.answers import CELL_DECIMALS, Record
from keras_treenlp.tasks.phrases import PhraseTask, read_with
from keras_treenlp.tasks.source import Source
from keras_treenlp.tasks.task import MakeTrees
from keras_treenlp.trees import Tree
from keras_treenlp.trees.label_sets import split_labels, with_cell
from keras_treenlp.trees.labels import count_labels

if TYPE_CHECKING:
    from keras_treenlp.models.multilabel import (
        BaselineMultiLabeler,
        LabelSetModel,
        TreeMultiLabeler,
    )
    from keras_treenlp.reports.report import Report
    from keras_treenlp.runtime.server.endpoints import Endpoint
    from keras_treenlp.runtime.tree_predictors import LabelSetPredictor
    from keras_treenlp.serving.signatures import Signature
    from keras_treenlp.tasks.baselines import Baselines
    from keras_treenlp.tasks.exam import Exam
    from keras_treenlp.tasks.model_file import ModelFile
    from keras_treenlp.text.parser import Parser
    from keras_treenlp.training.recipe import Recipe

_OF_PHRASES = {"probabilities": "phrase_probabilities", "labels": "phrase_labels"}


class MultiLabel(PhraseTask):
    name = "multilabel"
    monitors = ("macro_f1", "micro_f1", "loss")
    headline = {"macro_f1": "Macro F1", "micro_f1": "Micro F1"}

    def read(
        self, source: Source, split: str | None = None, like: Sequence[Tree] = ()
    ) -> list[Tree]:
        known = {label for cell in count_labels(like) for label in split_labels(cell)}
        return _read(source, split, "train", sorted(known))

    def read_for(self, saved: ModelFile, source: Source, split: str | None = None) -> list[Tree]:
        return _read(source, split, "test", saved.predictor.classes)

    def cells(self, record: Record) -> Record:
        """The `confidence` is the probability of the first label, which is the likeliest."""
        labels = record["labels"] or []
        chance = round(record["probabilities"][labels[0]], CELL_DECIMALS) if labels else None
        return {"labels": ";".join(labels) or None, "confidence": chance}

    def labels(self, example: Tree) -> list[str]:
        return [label for node in example.nodes() for label in split_labels(node.label or "")]

    def model_types(self) -> tuple[type[TreeMultiLabeler], type[BaselineMultiLabeler]]:
        from keras_treenlp.models.multilabel import BaselineMultiLabeler, TreeMultiLabeler

        return TreeMultiLabeler, BaselineMultiLabeler

    def baselines(
        self,
        recipe: Recipe,
        train: Sequence[Tree],
        dev: Sequence[Tree],
        dev_scores: Mapping[str, float],
    ) -> Baselines | None:
        from keras_treenlp.tasks.multilabel.baselines import score_baselines

        return score_baselines(recipe, train, dev, dev_scores)

    def report(self, model: Any, examples: Iterable[Tree], subject: str) -> Report:
        from keras_treenlp.tasks.multilabel.report import label_set_report

        return label_set_report(model, examples, subject)

    def signatures(self, model: LabelSetModel, parser: Parser | None) -> dict[str, Signature]:
        import tensorflow as tf

        from keras_treenlp.tasks.phrases.signatures import signatures

        def answers(rows: tf.Tensor) -> dict[str, tf.Tensor]:
            names = tf.where(model.head.decide(rows), [f";{name}" for name in model.classes], "")
            joined = tf.strings.regex_replace(tf.strings.reduce_join(names, axis=1), "^;", "")
            return {"probabilities": rows, "labels": joined}

        return signatures(model, parser, answers, _OF_PHRASES)

    def endpoints(self, predictor: LabelSetPredictor) -> dict[str, Endpoint]:
        from keras_treenlp.tasks.phrases.endpoints import endpoints

        classes = np.array(predictor.classes, object)

        def answers(rows: np.ndarray) -> dict[str, np.ndarray]:
            joined = [";".join(classes[applies]) for applies in rows >= predictor.thresholds]
            return {"probabilities": rows, "labels": np.array(joined)}

        return endpoints(predictor, answers, _OF_PHRASES)

    def exam(self, model: LabelSetModel, examples: list[Tree]) -> Exam:
        from keras_treenlp.tasks.phrases.checks import exam_on_rows

        return exam_on_rows(model, examples, are_scores=False)

    def made_up_examples(self, model: LabelSetModel, trees: MakeTrees) -> Sequence[Tree]:
        return trees(list(model.labels.counts))

    def _columns(self, options: ReadingOptions) -> dict[str, str]:
        return LabelSetReader().columns(options)


def _read(source: Source, split: str | None, default: str, known: Sequence[str]) -> list[Tree]:
    if source.in_memory:
        source = source.at([*map(with_cell, source.in_memory)])
    examples = read_with(LabelSetReader(known), source, split, default)
    return [each.tree for each in source.parsing(examples)]
