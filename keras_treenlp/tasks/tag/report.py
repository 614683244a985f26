"""Predictions and reports for tagged sentences."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress
from typing import Any

import numpy as np

from keras_treenlp.data.spans import are_span_tags, find_spans, true_and_predicted_spans
from keras_treenlp.data.tagged import TaggedSentence, usable_sentences
from keras_treenlp.drawing.phrases import DECIMALS
from keras_treenlp.errors import counted
from keras_treenlp.reports.class_sections import (
    calibration_sections,
    confusion_section,
    percent,
    recall_section,
    summary_section,
)
from keras_treenlp.reports.classification import ClassScores, share
from keras_treenlp.reports.predictions import finite
from keras_treenlp.reports.report import Report, Section
from keras_treenlp.runtime.loading import as_predictor
from keras_treenlp.runtime.predictor import Predictor
from keras_treenlp.trees.examples import as_sentences
from keras_treenlp.trees.grouping import node_batches


def sentence_size(sentence: TaggedSentence) -> int:
    return len(sentence.words)


def tag_records(model: Predictor, batch: Sequence[TaggedSentence]) -> Iterator[dict[str, Any]]:
    """Yields each sentence's `tokens`, `tags` and `confidences`, and `spans` if tags mark any."""
    sizes, classes = [*map(sentence_size, batch)], model.classes
    probabilities, marks_spans = finite(model.predict(batch)), are_span_tags(classes)
    for sentence, rows in zip(batch, np.split(probabilities, np.cumsum(sizes)[:-1]), strict=True):
        tags = [classes[index] for index in rows.argmax(axis=1)]
        record: dict[str, Any] = {
            "text": " ".join(sentence.words),
            "tokens": list(sentence.words),
            "tags": tags,
            "confidences": rows.max(axis=1).astype(float).round(DECIMALS).tolist(),
        }
        if marks_spans:
            record["spans"] = [
                {"text": " ".join(sentence.words[start:stop]), "label": kind, "span": [start, stop]}
                for kind, start, stop in sorted(find_spans(tags), key=lambda span: span.start)
            ]
        yield record


def evaluate_tagger(model: Any, sentences: Iterable[Any], subject: str = "Evaluation") -> Report:
    """Scores a `Tagger` on the words that have a tag."""
    given, model = as_sentences(sentences), as_predictor(model)
    tagged = [given[index] for index in usable_sentences(given, model.classes)]
    batches = node_batches(tagged, size_of=sentence_size)
    records = [record for batch in batches for record in tag_records(model, batch)]
    predicted, confidences = ([each[key] for each in records] for key in ("tags", "confidences"))
    title = f"{subject}: {counted(len(tagged), 'sentence')}"
    true = [sentence.tags for sentence in tagged]
    return tag_report(title, true, predicted, model.classes, confidences)


def tag_report(
    title: str,
    true: Sequence[Sequence[str | None]],
    predicted: Sequence[Sequence[str]],
    known: Sequence[str],
    confidences: Sequence[Sequence[float]] | None = None,
) -> Report:
    """True tags that are not among the `known` ones become classes that are never predicted."""
    unseen = {tag for tags in true for tag in tags if tag} - set(known)
    classes = [*known, *sorted(unseen)]
    ids = {tag: index for index, tag in enumerate(classes)}
    words = [
        (ids[tag], ids[guess])
        for tags, guesses in zip(true, predicted, strict=True)
        for tag, guess in zip(tags, guesses, strict=True)
        if tag
    ]
    sure = None if confidences is None else list(compress(chain(*confidences), chain(*true)))
    targets, guesses = zip(*words, strict=True)
    scores = ClassScores(classes, targets, guesses, sure)
    figures = {"sentences": len(true), "words": scores.count, "classes": classes}
    figures |= scores.to_dict()
    groups, notes = {"Words": scores}, []
    if count := scores.support[len(known) :].sum():
        notes.append(f"Words whose tag did not occur in training count as errors: {count:,}.")
    sections = [summary_section(groups, more_notes=notes)]
    if are_span_tags(known):
        total, by_kind = _score_spans(true, predicted)
        figures |= {f"span_{name}": total[name] for name in ("precision", "recall", "f1")}
        figures |= {"spans": total["spans"], "span_kinds": by_kind}
        sections.append(_span_section([("All", total), *by_kind.items()]))
    sections += [recall_section(groups), confusion_section("Confusion", scores)]
    sections += calibration_sections(groups)
    sizes = [sum(map(bool, tags)) for tags in true]
    right = [part.sum() for part in np.split(scores.correct, np.cumsum(sizes)[:-1])]
    return Report(title, figures, sections, right)


def _score_spans(
    true: Sequence[Sequence[str | None]], predicted: Sequence[Sequence[str]]
) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    counts: list[Counter[str]] = [Counter() for _ in range(3)]
    for wanted, found in map(true_and_predicted_spans, true, predicted):
        for counter, spans in zip(counts, (wanted, found, wanted & found), strict=True):
            counter.update(span.kind for span in spans)

    def figures(wanted: int, found: int, right: int) -> dict[str, Any]:
        return {
            "spans": wanted,
            "precision": share(right, found),
            "recall": share(right, wanted),
            "f1": share(2 * right, wanted + found),
        }

    kinds = sorted(counts[0] | counts[1])
    by_kind = {kind: figures(*(counter[kind] for counter in counts)) for kind in kinds}
    return figures(*(counter.total() for counter in counts)), by_kind


def _span_section(kinds: list[tuple[str, dict[str, Any]]]) -> Section:
    rows = [
        [kind, f"{each['spans']:,}", *(percent(each[key]) for key in ("precision", "recall", "f1"))]
        for kind, each in kinds
        if kind
    ]
    note = "A span is right if its first word, its last word and its kind are."
    return Section("Spans", ["Kind", "Count", "Precision", "Recall", "F1"], rows, [note])
