"""What `treenlp serve` answers for a model of phrases: the same as its export's signatures."""

from collections.abc import Callable, Mapping

import numpy as np

from keras_treenlp.runtime.server.endpoints import Endpoint, Outputs, lengths_of
from keras_treenlp.runtime.server.limits import DEFAULT
from keras_treenlp.runtime.server.rows import as_requested, text_reader, tree_reader
from keras_treenlp.runtime.tree_predictors import PhrasePredictor
from keras_treenlp.trees import Tree


def endpoints(
    predictor: PhrasePredictor,
    answers: Callable[[np.ndarray], Mapping[str, np.ndarray]],
    names_of_phrases: Mapping[str, str],
) -> dict[str, Endpoint]:
    """The arguments are as those of `signatures`."""

    def of_roots(roots: np.ndarray) -> Outputs:
        return dict(answers(roots))

    def of_phrases(nodes: list[np.ndarray]) -> Outputs:
        found, lengths = answers(np.concatenate(nodes)), lengths_of(nodes)
        cuts = lengths.cumsum()[:-1]
        outputs: Outputs = {
            name: np.split(found[key], cuts) for key, name in names_of_phrases.items()
        }
        return outputs | {"length": lengths}

    def label_trees(trees: list[Tree]) -> Outputs:
        nodes = predictor.predict_nodes(trees)
        reordered = [rows[as_requested(tree)] for rows, tree in zip(nodes, trees, strict=True)]
        return of_roots(np.array([rows[0] for rows in nodes])) | of_phrases(reordered)

    def label_phrases(texts: list[str]) -> Outputs:
        parsed = predictor.parse(texts)
        nodes = predictor.predict_nodes([each.tree for each in parsed])
        spans = [np.array(each.spans) for each in parsed]
        structure: Outputs = {
            "parents": [np.array(each.tree.parents()) for each in parsed],
            "starts": [pairs[:, 0] for pairs in spans],
            "stops": [pairs[:, 1] for pairs in spans],
        }
        return of_roots(np.array([rows[0] for rows in nodes])) | of_phrases(nodes) | structure

    def vectors(examples: list[Tree] | list[str]) -> Outputs:
        return {"vector": predictor.embed(examples)}

    trees = tree_reader(predictor.has_categories)
    on_trees = {
        DEFAULT: Endpoint(trees, label_trees),
        "trees": Endpoint(trees, label_trees),
        "tree_vectors": Endpoint(trees, vectors),
    }
    if predictor.parser is None:
        return on_trees
    return on_trees | {
        DEFAULT: Endpoint(text_reader(), lambda texts: of_roots(predictor.predict(texts))),
        "phrases": Endpoint(text_reader(), label_phrases),
        "vectors": Endpoint(text_reader(), vectors),
    }
