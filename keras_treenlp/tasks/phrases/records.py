"""A predictor's answers for trees: as arrays to score, and as the rows of `treenlp predict`."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from keras_treenlp.drawing.decisive import decisive_phrase
from keras_treenlp.drawing.phrases import NodeAnswer, phrase_offsets, phrase_texts
from keras_treenlp.errors import InputError
from keras_treenlp.reports.predictions import finite
from keras_treenlp.runtime.tree_predictors import PhrasePredictor
from keras_treenlp.tasks.answers import Answer, Record, input_record
from keras_treenlp.trees import Tree
from keras_treenlp.trees.grouping import node_batches
from keras_treenlp.trees.texts import LocatedTree

Cells = Callable[[Record], Record]


def answer_records(
    predictor: PhrasePredictor, batch: Sequence[LocatedTree], phrases: bool
) -> Iterator[tuple[Record, np.ndarray]]:
    """Yields a record for each tree, and the predictions for its nodes.

    A record has the row's `id` if any, its `text` and the answer; with `phrases`, every node's too.
    """
    predictions = predictor.predict_nodes([each.tree for each in batch])
    for each, rows in zip(batch, map(finite, predictions), strict=True):
        nodes = predictor.scale.answers(rows if phrases else rows[:1])
        answers = [_described(predictor, answer) for answer in nodes]
        record = input_record(each) | answers[0]
        if phrases:
            places = zip(each.tree.spans(), phrase_offsets(each), strict=True)
            per_node = zip(phrase_texts(each), answers, places, each.tree.parents(), strict=True)
            record["phrases"] = [
                {"text": text, **answer}
                | {"span": list(span), "parent": parent, "start": start, "stop": stop}
                for text, answer, (span, (start, stop)), parent in per_node
            ]
        yield record, rows


def _described(predictor: PhrasePredictor, answer: NodeAnswer) -> Record:
    """A label has its `name` only if the classes have names of their own."""
    record = answer.to_dict()
    name = record.pop("name", None)
    return record if predictor.class_names == predictor.classes else record | {"name": name}


def text_answers(
    predictor: PhrasePredictor, batch: Sequence[LocatedTree], phrases: bool, cells: Cells
) -> Iterator[Answer]:
    """The verdict on each text. A neutral one has no decisive phrase."""
    for each, (record, rows) in zip(batch, answer_records(predictor, batch, phrases), strict=True):
        support = predictor.scale.support(rows)
        phrase = None if support is None else decisive_phrase(each, support.tolist())
        yield Answer(record, cells(record) | {"decisive_phrase": phrase})


def aspect_answers(
    predictor: PhrasePredictor, batch: Sequence[LocatedTree], phrases: bool, cells: Cells
) -> Iterator[Answer]:
    """The verdict on the phrase around each row's aspect, which is its first `kept` cell."""
    records, explanations = (
        answer_records(predictor, batch, phrases),
        predictor.explain_located(batch),
    )
    for each, (record, _), explanation in zip(batch, records, explanations, strict=True):
        phrase = explanation.toward(aspect := each.kept[0])
        answer = _described(predictor, (phrase or explanation.phrases[0]).answer)
        record |= answer if phrase else dict.fromkeys(answer)
        text = phrase.text if phrase else None
        own = cells(record) | {"decisive_phrase": text}
        yield Answer(record | {"aspect": aspect, "phrase": text}, own)


def labels_and_answers(
    predictor: PhrasePredictor, trees: Iterable[Tree]
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """For each labelled node: its label, its prediction, and whether it is a root."""
    labels: list[str] = []
    answers, are_roots = [], []
    for batch in node_batches(trees):
        for tree, rows in zip(batch, predictor.predict_nodes(batch), strict=True):
            own = {at: node.label for at, node in enumerate(tree.nodes()) if node.label}
            labels += own.values()
            answers.append(rows[list(own)])
            are_roots += [at == 0 for at in own]
    if not any(are_roots):
        raise InputError("None of these texts has a label to score.")
    return labels, finite(np.concatenate(answers)), np.array(are_roots)
