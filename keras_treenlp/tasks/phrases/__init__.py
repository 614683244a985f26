"""What the tasks share that give an answer to a text and to every phrase of its tree."""

from __future__ import annotations

import abc
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from keras_treenlp.collector import collector_paused
from keras_treenlp.io.format_names import choose_format
from keras_treenlp.io.frames import is_frame
from keras_treenlp.io.label_columns import LabelReader
from keras_treenlp.io.options import ReadingOptions, column_names
from keras_treenlp.tasks.answers import Answer
from keras_treenlp.tasks.source import Source
from keras_treenlp.tasks.stopping import while_dev_improves
from keras_treenlp.tasks.task import Record, Task
from keras_treenlp.trees import Tree
from keras_treenlp.trees.examples import require_trees
from keras_treenlp.trees.grouping import node_batches
from keras_treenlp.trees.texts import COLUMNS, Example, LocatedTree

if TYPE_CHECKING:
    from keras_treenlp.models.baseline import BaselineModel
    from keras_treenlp.models.node_model import NodeModel
    from keras_treenlp.models.tree_model import TreeModel
    from keras_treenlp.tasks.model_file import ModelFile
    from keras_treenlp.training.recipe import Recipe


class PhraseTask(Task[Tree]):
    noun = "tree"
    options: ClassVar[tuple[str, ...]] = (
        "parser",
        "ignore_label",
        "phrases",
        "aspect_column",
        "unlabelled",
    )
    uses_predictor = True

    @abc.abstractmethod
    def model_types(self) -> tuple[type[TreeModel], type[BaselineModel]]:
        """Its model with a cell, and that with a baseline."""

    def words(self, example: Tree) -> list[str]:
        return example.tokens()

    def build(self, examples: Sequence[Tree], recipe: Recipe, **options: Any) -> NodeModel:
        from keras_treenlp.models.baseline import BaselineModel
        from keras_treenlp.models.named_layers import BASELINES

        is_baseline, init = recipe.model in BASELINES, options.get("init")
        with_cell, with_baseline = self.model_types()
        if isinstance(init, with_cell | with_baseline) and "model" not in recipe.given():
            is_baseline = isinstance(init, BaselineModel)
        kind = with_baseline if is_baseline else with_cell
        return kind.from_trees(examples, recipe=recipe, **options)

    def stopping(self, recipe: Recipe, examples: int, are_texts: bool) -> Mapping[str, int]:
        """A treebank keeps the epochs that the model's recipe was tuned with."""
        return while_dev_improves(recipe, examples) if are_texts else {}

    def to_score(
        self, model: NodeModel, examples: Iterable[Any], labels: Iterable[Any] | None
    ) -> list[Tree]:
        trees = require_trees(model.as_examples(examples, labels))
        model.usable_examples(trees)
        return trees

    def predict(
        self, saved: ModelFile, source: Source, split: str | None = None, phrases: bool = False
    ) -> Iterator[Iterable[Record]]:
        from keras_treenlp.tasks.phrases.records import answer_records

        for batch in batches_to_label(source, split):
            yield [record for record, _ in answer_records(saved.predictor, batch, phrases)]

    def answers(
        self,
        saved: ModelFile,
        source: Source,
        split: str | None = None,
        phrases: bool = False,
        aspect_column: str | None = None,
    ) -> Iterator[Answer]:
        from keras_treenlp.tasks.phrases.records import aspect_answers, text_answers

        answer = text_answers
        if aspect_column is not None:
            source, answer = source.at(keep=[aspect_column]), aspect_answers
        for batch in batches_to_label(source, split):
            yield from answer(saved.predictor, batch, phrases, self.cells)

    def _columns(self, options: ReadingOptions) -> dict[str, str]:
        return column_names(options.columns, COLUMNS)

    def _unlabelled_source(self, labelled: Source, unlabelled: Source) -> Source:
        """If it is a table, its columns are named as those of the labelled data."""
        format = choose_format(unlabelled.name, unlabelled.options.format)
        if format != "table" and not is_frame(unlabelled.data):
            return unlabelled
        columns = self._columns(labelled.options)
        columns.pop("id", None)
        like = labelled.options
        return unlabelled.at(columns=columns, no_header=like.no_header, separator=like.separator)


def read_with(
    reader: LabelReader, source: Source, split: str | None, default: str = "train"
) -> list[Example]:
    def examples(options: ReadingOptions) -> Iterator[Example]:
        return Source(source.data, options, source.parsing).examples(split, default=default)

    with collector_paused():
        return reader.read(examples, source.options, source.name)


def batches_to_label(source: Source, split: str | None) -> Iterator[list[LocatedTree]]:
    trees = source.parsing(source.to_label(split))
    return node_batches(trees, stalled=source.parsing.stalled, size_of=_size)


def _size(located: LocatedTree) -> int:
    return len(located.tree.nodes())
