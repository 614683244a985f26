"""Scores or classifies two sentences together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from keras_treenlp.data.pairs import (
    Pair,
    PairRow,
    as_pairs,
    has_texts,
    iter_unlabelled_pairs,
    labelled_rows,
    rows_in_memory,
    with_trees,
)
from keras_treenlp.tasks.source import Source
from keras_treenlp.tasks.task import MakeTrees, Record, Task
from keras_treenlp.trees.grouping import node_batches

if TYPE_CHECKING:
    from keras_treenlp.models.pair import PairModel
    from keras_treenlp.reports.report import Report
    from keras_treenlp.runtime.pair_predictor import PairPredictor
    from keras_treenlp.runtime.server.endpoints import Endpoint
    from keras_treenlp.serving.signatures import Signature
    from keras_treenlp.tasks.exam import Exam
    from keras_treenlp.tasks.model_file import ModelFile
    from keras_treenlp.text.parser import Parser
    from keras_treenlp.training.recipe import Recipe


class ComparePairs(Task[Pair]):
    name = "pair"
    noun = "pair"
    example_types = (Pair,)
    monitors = ("pearson", "mse", "accuracy", "macro_f1", "loss")
    headline = {
        "pearson": "Pearson",
        "spearman": "Spearman",
        "mse": "MSE",
        "accuracy": "Accuracy",
        "macro_f1": "Macro-F1",
    }
    options = ("parser", "target", "ignore_label", "unlabelled")
    uses_predictor = True

    def read(
        self, source: Source, split: str | None = None, like: Sequence[Pair] = ()
    ) -> list[Pair]:
        if source.in_memory:
            return _parsed(source, rows_in_memory(source.in_memory))
        classes = sorted({name for pair in like for name in self.labels(pair)})
        if like:
            source = source.at(target="class" if classes else "score")
        return _read(source, split, classes)

    def words(self, example: Pair) -> list[str]:
        return [*example.first.tokens(), *example.second.tokens()]

    def labels(self, example: Pair) -> list[str]:
        return [example.label] if isinstance(example.label, str) else []

    def build(self, examples: Sequence[Pair], recipe: Recipe, **options: Any) -> PairModel:
        from keras_treenlp.models.multitask_heads import kind_for_pairs

        return kind_for_pairs(examples).from_pairs(examples, recipe=recipe, **options)

    def read_for(self, saved: ModelFile, source: Source, split: str | None = None) -> list[Pair]:
        classes = saved.predictor.classes
        source = _as_in_training(saved.predictor, source).at(target="class" if classes else "score")
        return _read(source, source.choose_split(split, "test"), classes)

    def report(self, model: PairModel, examples: Iterable[Pair], subject: str) -> Report:
        from keras_treenlp.tasks.pair.report import evaluate_pairs

        return evaluate_pairs(model, examples, subject)

    def predict(
        self, saved: ModelFile, source: Source, split: str | None = None, phrases: bool = False
    ) -> Iterator[Iterable[Record]]:
        from keras_treenlp.tasks.pair.report import pair_records, row_size

        source = _as_in_training(saved.predictor, source)
        split = source.choose_split(split, "test")
        rows = with_trees(iter_unlabelled_pairs(source.data, source.options, split), source.parsing)
        for batch in node_batches(rows, stalled=source.parsing.stalled, size_of=row_size):
            yield pair_records(saved.predictor, batch)

    def signatures(self, model: PairModel, parser: Parser | None) -> dict[str, Signature]:
        from keras_treenlp.tasks.pair.signatures import signatures

        return signatures(model, parser)

    def endpoints(self, predictor: PairPredictor) -> dict[str, Endpoint]:
        from keras_treenlp.tasks.pair.endpoints import endpoints

        return endpoints(predictor)

    def exam(self, model: PairModel, examples: list[Pair]) -> Exam:
        from keras_treenlp.tasks.exam import exam_on_targets

        return exam_on_targets(model, examples, [tuple(pair[:2]) for pair in examples])

    def made_up_examples(self, model: Any, trees: MakeTrees) -> list[Pair]:
        labels = model.labels.ids if hasattr(model, "classes") else model.score_range
        sides = trees([])
        return list(map(Pair, sides, sides[1:], labels))


def _as_in_training(model: PairPredictor, source: Source) -> Source:
    """A folder has two kinds of tree, and a model reads the kind that it learnt from."""
    learnt_from = "parents" if model.inner_words else "cparents"
    return source.at(format=source.options.format or learnt_from)


def _read(source: Source, split: str | None, classes: Sequence[str]) -> list[Pair]:
    return _parsed(source, labelled_rows(source.data, source.options, split, classes))


def _parsed(source: Source, rows: list[PairRow]) -> list[Pair]:
    if not has_texts(rows):
        return as_pairs(rows)
    return as_pairs(with_trees(source.parsing.track(rows, "Parsing"), source.parsing))
