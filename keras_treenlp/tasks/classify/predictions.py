"""A classifier's answers for one batch of trees."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from keras_treenlp.drawing.decisive import decisive_phrase
from keras_treenlp.drawing.phrases import phrase_offsets, phrase_texts
from keras_treenlp.reports.predictions import describe_class, finite
from keras_treenlp.runtime.predictor import by_tree
from keras_treenlp.runtime.tree_predictors import NodePredictor
from keras_treenlp.tasks.answers import Answer, result_cells
from keras_treenlp.trees import Tree
from keras_treenlp.trees.texts import LocatedTree


def predict_nodes(predictor: NodePredictor, batch: Sequence[Tree]) -> np.ndarray:
    """Gives `[node, class]` probabilities for the nodes of one batch laid end to end."""
    return finite(np.concatenate(predictor.predict_nodes(batch)))


def prediction_records(
    located: Iterable[LocatedTree],
    probabilities: np.ndarray,
    classes: Sequence[str],
    phrases: bool,
    names: Sequence[str] | None = None,
) -> Iterator[dict[str, Any]]:
    """Yields each tree's `text`, `label` and `probabilities`; with `phrases`, every node's too.

    A row's `id` is added if it has one, and the label's `name` if the classes have `names`.
    """

    def describe(text: str, row: np.ndarray) -> dict[str, Any]:
        named = {"name": names[int(row.argmax())]} if names and names != classes else {}
        return {"text": text, **describe_class(row, classes), **named}

    offset = 0
    for each in located:
        parents = each.tree.parents()
        rows = probabilities[offset : offset + len(parents)]
        offset += len(parents)
        record: dict[str, Any] = {} if each.id is None else {"id": each.id}
        record |= describe(
            " ".join(each.tree.tokens()) if each.text is None else each.text, rows[0]
        )
        if phrases:
            places = zip(each.tree.spans(), phrase_offsets(each), strict=True)
            per_node = zip(phrase_texts(each), rows, places, parents, strict=True)
            record["phrases"] = [
                describe(text, row)
                | {"span": list(span), "parent": parent, "start": start, "stop": stop}
                for text, row, (span, (start, stop)), parent in per_node
            ]
        yield record


def text_answers(
    predictor: NodePredictor, batch: Sequence[LocatedTree], phrases: bool
) -> Iterator[Answer]:
    """The verdict on each text. A neutral one has no decisive phrase."""
    trees = [each.tree for each in batch]
    nodes = predict_nodes(predictor, trees)
    records = prediction_records(batch, nodes, predictor.classes, phrases, predictor.class_names)
    for each, record, rows in zip(batch, records, by_tree(nodes, trees), strict=True):
        support = predictor.scale.support(rows)
        phrase = None if support is None else decisive_phrase(each, support.tolist())
        yield Answer(record, result_cells(record) | {"decisive_phrase": phrase})


def aspect_answers(
    predictor: NodePredictor, batch: Sequence[LocatedTree], phrases: bool
) -> Iterator[Answer]:
    """The verdict on the phrase around each row's aspect, which is its first `kept` cell."""
    nodes = predict_nodes(predictor, [each.tree for each in batch])
    records = prediction_records(batch, nodes, predictor.classes, phrases, predictor.class_names)
    explanations = predictor.explain_located(batch)
    for each, record, explanation in zip(batch, records, explanations, strict=True):
        phrase = explanation.toward(aspect := each.kept[0])
        for key in record.keys() & {"label", "name", "probabilities"}:
            record[key] = getattr(phrase, key) if phrase else None
        text = phrase.text if phrase else None
        cells = result_cells(record) | {"decisive_phrase": text}
        yield Answer(record | {"aspect": aspect, "phrase": text}, cells)
