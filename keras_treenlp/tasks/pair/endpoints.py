"""What `treenlp serve` answers for a model of pairs: the same as its export's signatures."""

from typing import Any

from keras_treenlp.runtime.pair_predictor import PairPredictor
from keras_treenlp.runtime.server.endpoints import Endpoint, Outputs, best_names
from keras_treenlp.runtime.server.limits import DEFAULT
from keras_treenlp.runtime.server.protocol import Columns, Tensor
from keras_treenlp.runtime.server.rows import Reader, Rows, read_texts, text_reader, tree_reader


def endpoints(predictor: PairPredictor) -> dict[str, Endpoint]:
    first = tree_reader(predictor.has_categories, "first_")
    second = tree_reader(predictor.has_categories, "second_")

    def read_trees(columns: Columns) -> Rows:
        return _paired(first.read(columns), second.read(columns), "tree")

    def read_text_pairs(columns: Columns) -> Rows:
        return _paired(
            read_texts(columns["first_text"]), read_texts(columns["second_text"]), "text"
        )

    def compare(pairs: list[tuple[Any, Any]]) -> Outputs:
        found = predictor.predict(pairs)
        if not predictor.classes:
            return {"score": found}
        return {"label": best_names(found, predictor.classes), "probabilities": found}

    def vectors(examples: list[Any]) -> Outputs:
        return {"vector": predictor.embed(examples)}

    trees = Endpoint(Reader({**first.inputs, **second.inputs}, read_trees), compare)
    on_trees = {
        DEFAULT: trees,
        "trees": trees,
        "tree_vectors": Endpoint(tree_reader(predictor.has_categories), vectors),
    }
    if predictor.parser is None:
        return on_trees
    texts = Reader({"first_text": Tensor(str), "second_text": Tensor(str)}, read_text_pairs)
    return on_trees | {
        DEFAULT: Endpoint(texts, compare),
        "vectors": Endpoint(text_reader(), vectors),
    }


def _paired(firsts: Rows, seconds: Rows, noun: str) -> Rows:
    def error_of_pair(first: str, second: str) -> str:
        if first:
            return f"First {noun}: {first}"
        return f"Second {noun}: {second}" if second else ""

    pairs = list(zip(firsts.examples, seconds.examples, strict=True))
    return Rows(pairs, list(map(error_of_pair, firsts.errors, seconds.errors)))
