"""`treenlp rerank`: a table of hypotheses, sorted within each n-best list."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from keras_treenlp.data.nbest import Ranking, best_first
from keras_treenlp.errors import InputError, error_at, shorten
from keras_treenlp.tasks import ModelFile, ReadingOptions
from keras_treenlp.tasks.answers import Record
from keras_treenlp.tasks.language_model import ScoreTexts, text_record
from keras_treenlp.trees.texts import Place


def rerank_table(
    saved: ModelFile, data: str, options: ReadingOptions, score_column: str | None, ranking: Ranking
) -> Iterator[Record]:
    """Yields for each `id` the best `text`, and all its `hypotheses` from best to worst."""
    if not isinstance(saved.task, ScoreTexts):
        raise InputError(
            f"{saved.path} is no language model. Train one with `treenlp pretrain TEXT "
            "--objective language_model`."
        )
    source = saved.source(data, replace(options, keep=[score_column] if score_column else []))
    examples = saved.task.read_for(saved, source)
    lists: defaultdict[str, list[int]] = defaultdict(list)
    for row, place in enumerate(places := [each.place or Place("the text") for each in examples]):
        if not place.id:
            problem = "a hypothesis needs the `id` of its list. Use a table with id and text."
            raise error_at(place.source, place.line, problem)
        lists[place.id].append(row)
    scores = [_score_at(place) for place in places] if score_column else None
    found = saved.model.score_examples(examples)
    records = list(map(text_record, examples, found))
    totals = ranking.totals([record["text"] for record in records], found, scores)
    for record, total in zip(records, totals.tolist(), strict=True):
        del record["id"]
        record["total"] = total
    for name, rows in lists.items():
        hypotheses = [records[rows[index]] for index in best_first(totals[rows])]
        yield {"id": name, "text": hypotheses[0]["text"], "hypotheses": hypotheses}


def _score_at(place: Place) -> float:
    (cell,) = place.kept
    try:
        if math.isfinite(score := float(cell)):
            return score
    except ValueError:
        pass
    problem = f"the score must be a number, such as -12.5. Received: {shorten(cell)}"
    raise error_at(place.source, place.line, problem)
