"""Gives each word of a sentence a tag."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from keras_treenlp.data.tagged import TaggedSentence, iter_tagged
from keras_treenlp.errors import InputError
from keras_treenlp.io.frames import is_frame
from keras_treenlp.tasks.answers import CELL_DECIMALS
from keras_treenlp.tasks.source import Source
from keras_treenlp.tasks.task import Record, Task
from keras_treenlp.trees.examples import as_sentences
from keras_treenlp.trees.grouping import node_batches

if TYPE_CHECKING:
    from keras_treenlp.models.tagger import Tagger
    from keras_treenlp.reports.report import Report
    from keras_treenlp.runtime.server.endpoints import Endpoint
    from keras_treenlp.runtime.tag_predictor import TagPredictor
    from keras_treenlp.serving.signatures import Signature
    from keras_treenlp.tasks.exam import Exam
    from keras_treenlp.tasks.model_file import ModelFile
    from keras_treenlp.text.parser import Parser
    from keras_treenlp.training.recipe import Recipe


class Tag(Task[TaggedSentence]):
    name = "tag"
    noun = "sentence"
    example_types = (TaggedSentence,)
    monitors = ("accuracy", "macro_f1", "span_f1", "loss")
    headline = {"span_f1": "Span F1", "accuracy": "Accuracy", "macro_f1": "Macro-F1"}
    uses_predictor = True

    def read(
        self, source: Source, split: str | None = None, like: Sequence[TaggedSentence] = ()
    ) -> list[TaggedSentence]:
        sentences = _sentences(source, split)
        if tagged := [sentence for sentence in sentences if any(sentence.tags)]:
            return tagged
        raise InputError(f"{source.name} has words but no tags. Write each word's tag after it.")

    def words(self, example: TaggedSentence) -> Sequence[str]:
        return example.words

    def labels(self, example: TaggedSentence) -> list[str | None]:
        return [None, *example.tags]  # No one tag stands for the sentence.

    def model_name(self, recipe: Recipe) -> str:
        return "a tagger"

    def build(self, examples: Sequence[TaggedSentence], recipe: Recipe, **options: Any) -> Tagger:
        from keras_treenlp.models.tagger import Tagger

        return Tagger.from_sentences(examples, recipe=recipe, **options)

    def report(self, model: Tagger, examples: Iterable[TaggedSentence], subject: str) -> Report:
        from keras_treenlp.tasks.tag.report import evaluate_tagger

        return evaluate_tagger(model, examples, subject)

    def predict(
        self, saved: ModelFile, source: Source, split: str | None = None, phrases: bool = False
    ) -> Iterator[Iterable[Record]]:
        from keras_treenlp.tasks.tag.report import sentence_size, tag_records

        sentences = _sentences(source, source.choose_split(split, "test"))
        for batch in node_batches(sentences, stalled=source.parsing.stalled, size_of=sentence_size):
            yield tag_records(saved.predictor, batch)

    def cells(self, record: Record) -> Record:
        """A sentence is as sure as its least sure tag."""
        confidence = round(min(record["confidences"]), CELL_DECIMALS)
        cells = {"tags": " ".join(record["tags"]), "confidence": confidence}
        if "spans" in record:
            cells["spans"] = "; ".join(
                f"{span['label']}: {span['text']}" for span in record["spans"]
            )
        return cells

    def signatures(self, model: Tagger, parser: Parser | None) -> dict[str, Signature]:
        from keras_treenlp.tasks.tag.signatures import signatures

        return signatures(model)

    def endpoints(self, predictor: TagPredictor) -> dict[str, Endpoint]:
        from keras_treenlp.tasks.tag.endpoints import endpoints

        return endpoints(predictor)

    def exam(self, model: Tagger, examples: list[TaggedSentence]) -> Exam:
        from keras_treenlp.tasks.exam import exam_on_targets

        edge = [""] * (model.recipe.window // 2)
        windows = [
            tuple([*edge, *words, *edge][start : start + model.recipe.window])
            for words, _ in as_sentences(examples)
            for start in range(len(words))
        ]
        return exam_on_targets(model, examples, windows)


def _sentences(source: Source, split: str | None) -> Iterable[TaggedSentence]:
    if source.in_memory:
        return as_sentences(source.in_memory)
    if is_frame(source.data):
        raise InputError("A tagger learns from words, not from a table. Pass `tn.TaggedSentence`s.")
    return iter_tagged(source.name, source.options, split)
