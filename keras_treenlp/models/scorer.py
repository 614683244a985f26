"""Models with a score on every node."""

from collections.abc import Iterable
from typing import Any

import keras

from keras_treenlp.io.label_columns import ScoreReader
from keras_treenlp.models.baseline import BaselineModel
from keras_treenlp.models.node_model import NodeModel
from keras_treenlp.models.score_head import NodeScoreHead
from keras_treenlp.models.tree_model import TreeModel
from keras_treenlp.stored.record import Description


class ScoreModel(NodeModel):
    """What the task `score` adds to a network."""

    head: NodeScoreHead
    head_type = NodeScoreHead
    predictor_kind = "scores"
    task_name = "score"

    @classmethod
    def plain_arguments(cls, x: Any, y: Any, known: Iterable[str] = ()) -> tuple[Any, Any]:
        return ScoreReader().of_frame(x, y), y

    @property
    def score_range(self) -> tuple[float, float]:
        """The lowest and the highest score in training. Predictions lie between them."""
        return self.head.low, self.head.high

    def own_facts(self) -> Description:
        return {"scale": [*self.score_range, self.head.mean, self.head.deviation]}

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"label_counts": [*map(list, self.head.counts.items())]}


@keras.saving.register_keras_serializable("keras_treenlp")
class TreeScorer(TreeModel, ScoreModel):
    """Gives a number to a text, and to every phrase. Its methods are those of `TreeClassifier`.

    Texts give an array `[text]` of scores, and trees give ragged `[tree, (node)]`.

    Example:
        model = tn.TreeScorer.from_texts(["A lovely garden!", "We waited an hour."], [4.5, 2])
        model.predict(["A lovely hour."])
    """

    predictor_kind = "scores"


@keras.saving.register_keras_serializable("keras_treenlp")
class BaselineScorer(BaselineModel, ScoreModel):
    """Scores every node from the words at and beneath it."""
