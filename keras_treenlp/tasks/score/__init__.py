"""Gives a number to texts, and to every phrase of their trees."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from keras_treenlp.io.label_columns import ScoreReader
from keras_treenlp.io.options import ReadingOptions
from keras_treenlp.tasks.phrases import PhraseTask, read_with
from keras_treenlp.tasks.source import Source
from keras_treenlp.tasks.task import MakeTrees
from keras_treenlp.trees import Tree

if TYPE_CHECKING:
    from keras_treenlp.models.scorer import BaselineScorer, ScoreModel, TreeScorer
    from keras_treenlp.reports.report import Report
    from keras_treenlp.runtime.server.endpoints import Endpoint
    from keras_treenlp.runtime.tree_predictors import ScorePredictor
    from keras_treenlp.serving.signatures import Signature
    from keras_treenlp.tasks.baselines import Baselines
    from keras_treenlp.tasks.exam import Exam
    from keras_treenlp.text.parser import Parser
    from keras_treenlp.training.recipe import Recipe


class Score(PhraseTask):
    name = "score"
    monitors = ("pearson", "mae", "mse", "loss")
    headline = {"pearson": "Pearson", "spearman": "Spearman", "mae": "Mean error"}

    def read(
        self, source: Source, split: str | None = None, like: Sequence[Tree] = ()
    ) -> list[Tree]:
        return [each.tree for each in source.parsing(read_with(ScoreReader(), source, split))]

    def model_types(self) -> tuple[type[TreeScorer], type[BaselineScorer]]:
        from keras_treenlp.models.scorer import BaselineScorer, TreeScorer

        return TreeScorer, BaselineScorer

    def baselines(
        self,
        recipe: Recipe,
        train: Sequence[Tree],
        dev: Sequence[Tree],
        dev_scores: Mapping[str, float],
    ) -> Baselines | None:
        from keras_treenlp.tasks.score.baselines import score_baselines

        return score_baselines(train, dev, dev_scores)

    def report(self, model: Any, examples: Iterable[Tree], subject: str) -> Report:
        from keras_treenlp.tasks.score.report import score_report

        return score_report(model, examples, subject)

    def signatures(self, model: ScoreModel, parser: Parser | None) -> dict[str, Signature]:
        from keras_treenlp.tasks.phrases.signatures import signatures

        return signatures(model, parser, lambda scores: {"score": scores}, _OF_PHRASES)

    def endpoints(self, predictor: ScorePredictor) -> dict[str, Endpoint]:
        from keras_treenlp.tasks.phrases.endpoints import endpoints

        return endpoints(predictor, lambda scores: {"score": scores}, _OF_PHRASES)

    def exam(self, model: ScoreModel, examples: list[Tree]) -> Exam:
        from keras_treenlp.tasks.phrases.checks import exam_on_rows

        return exam_on_rows(model, examples, are_scores=True)

    def made_up_examples(self, model: ScoreModel, trees: MakeTrees) -> Sequence[Tree]:
        return trees([*map(str, model.score_range)])

    def _columns(self, options: ReadingOptions) -> dict[str, str]:
        return ScoreReader().columns(options)


_OF_PHRASES = {"score": "phrase_scores"}
