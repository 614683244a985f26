"""What `treenlp serve` answers for a model of pairs: the same as its export's signatures."""

from keras_treenlp.runtime.pair_predictor import PairPredictor
from keras_treenlp.runtime.server.endpoints import Endpoint, Outputs, best_names
from keras_treenlp.runtime.server.limits import DEFAULT
from keras_treenlp.runtime.server.protocol import Columns
from keras_treenlp.runtime.server.rows import Reader, Rows, tree_reader
from keras_treenlp.trees import Tree


def endpoints(predictor: PairPredictor) -> dict[str, Endpoint]:
    first = tree_reader(predictor.has_categories, "first_")
    second = tree_reader(predictor.has_categories, "second_")

    def read(columns: Columns) -> Rows:
        firsts, seconds = first.read(columns), second.read(columns)
        pairs = list(zip(firsts.examples, seconds.examples, strict=True))
        return Rows(pairs, list(map(_error_of_pair, firsts.errors, seconds.errors)))

    def compare(pairs: list[tuple[Tree, Tree]]) -> Outputs:
        found = predictor.predict(pairs)
        if not predictor.classes:
            return {"score": found}
        return {"label": best_names(found, predictor.classes), "probabilities": found}

    return {
        DEFAULT: Endpoint(Reader({**first.inputs, **second.inputs}, read), compare),
        "tree_vectors": Endpoint(
            tree_reader(predictor.has_categories), lambda trees: {"vector": predictor.embed(trees)}
        ),
    }


def _error_of_pair(first: str, second: str) -> str:
    if first:
        return f"First tree: {first}"
    return f"Second tree: {second}" if second else ""
