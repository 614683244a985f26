"""The phrases nearest to a query, found in a stream of trees, and a map of them."""

import heapq
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from keras_treenlp.trees.grouping import node_batches
from keras_treenlp.trees.texts import LocatedTree

if TYPE_CHECKING:
    from keras_treenlp.runtime.predictor import Predictor


class Neighbour(NamedTuple):
    """A phrase, the cosine between its vector and the query's, and where it stands."""

    similarity: float
    text: str
    source: str
    line: int
    vector: np.ndarray


def nearest_phrases(
    model: "Predictor",
    query: np.ndarray,
    trees: Iterable[LocatedTree],
    count: int,
    roots_only: bool,
) -> list[Neighbour]:
    """Nearest first. Phrases that differ only in case count once. Only the best are held."""
    best: dict[str, Neighbour] = {}
    for batch in node_batches(trees, size_of=lambda each: len(each.tree.nodes())):
        found = model.embed([each.tree for each in batch], phrases=True)
        vectors, starts = np.concatenate(found), np.cumsum([0, *map(len, found)])
        cosines = _unit(vectors) @ _unit(query)
        rows = starts[:-1] if roots_only else np.arange(len(vectors))
        nodes = [node for each in batch for node in each.tree.nodes()]
        floor = min(n.similarity for n in best.values()) if len(best) == count else -np.inf
        seen: set[str] = set()
        for row in rows[np.argsort(-cosines[rows], kind="stable")]:
            if cosines[row] <= floor or len(seen) == count:
                break
            if not (text := " ".join(nodes[row].tokens())):
                continue
            seen.add(key := text.casefold())
            if key not in best or best[key].similarity < cosines[row] - 1e-6:
                owner = batch[np.searchsorted(starts, row, side="right") - 1]
                place = owner.source, owner.line
                best[key] = Neighbour(float(cosines[row]), text, *place, vectors[row].copy())
        best = dict(heapq.nlargest(count, best.items(), key=lambda item: item[1].similarity))
    return list(best.values())


def in_two_dimensions(vectors: Sequence[np.ndarray]) -> np.ndarray:
    """The first two principal components of the vectors' directions."""
    directions = _unit(np.array(vectors))
    left, strengths, _ = np.linalg.svd(directions - directions.mean(axis=0), full_matrices=False)
    return np.pad(left * strengths, [(0, 0), (0, 2)])[:, :2]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
