"""Scores texts with a language model. `treenlp pretrain` trains it, so `--task` cannot name it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from keras_treenlp.errors import InputError
from keras_treenlp.tasks.answers import input_record
from keras_treenlp.tasks.source import Source
from keras_treenlp.tasks.task import Record, Task
from keras_treenlp.text.batches import example_batches
from keras_treenlp.trees.texts import Example

if TYPE_CHECKING:
    from keras_treenlp.models.language_model import LanguageModel
    from keras_treenlp.reports.report import Report
    from keras_treenlp.tasks.model_file import ModelFile

_METHOD = (
    "Perplexity is exp(-log-probability / tokens), and lower is better. The tokens are the words "
    "and the end of each text. All unknown words count as one word, so compare only models that "
    "have the same vocabulary."
)


class ScoreTexts(Task[Example]):
    name = "language"
    noun = "text"
    headline = {"perplexity": "Perplexity"}

    def read(
        self, source: Source, split: str | None = None, like: Sequence[Example] = ()
    ) -> list[Example]:
        return list(source.parsing.within_limit(source.examples(split, labels="ignored")))

    def to_score(
        self, model: Any, examples: Iterable[Any], labels: Iterable[Any] | None
    ) -> Iterable[Example]:
        if labels is not None:
            raise InputError("A language model is scored on texts alone. Leave `labels` out.")
        return Source(examples).examples(default="test", labels="ignored")

    def report(self, model: LanguageModel, examples: Iterable[Example], subject: str) -> Report:
        from keras_treenlp.reports.report import Report, Section

        totals, tokens, unknown = [], 0, 0
        for words, scores in model.score_words(examples):
            if words:  # Training leaves out the empty texts too.
                totals.append(scores.sum())
                tokens += len(scores)
                unknown += len(model.unknown_words.among(words))
        if not totals:
            raise InputError("There are no texts to score.")
        perplexity = math.exp(-sum(totals) / tokens)
        figures = {"texts": len(totals), "tokens": tokens, "unknown_words": unknown}
        rows = [[name.replace("_", " ").capitalize(), f"{n:,}"] for name, n in figures.items()]
        rows.append(["Perplexity", f"{perplexity:,.2f}"])
        section = Section("Language model", ["", "All"], rows, [_METHOD])
        return Report(subject, figures | {"perplexity": perplexity}, [section], totals)

    def predict(
        self, saved: ModelFile, source: Source, split: str | None = None, phrases: bool = False
    ) -> Iterator[Iterable[Record]]:
        examples = source.parsing.within_limit(source.to_label(split))
        for batch in example_batches(examples, "refuse", source.parsing.stalled):
            yield map(text_record, batch, saved.model.score_examples(batch))

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise InputError(
            "A language model cannot do that. It works with evaluate, predict, rerank, similar "
            "and --init."
        )

    words = build = signatures = endpoints = exam = made_up_examples = _refuse


def text_record(example: Example, log_probability: float) -> Record:
    """The example's `text` and `log_probability`, and its `id` if it has one."""
    return input_record(example) | {"log_probability": float(log_probability)}
