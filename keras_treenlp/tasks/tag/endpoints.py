"""What `treenlp serve` answers for a tagger: the same as its export's signature."""

import numpy as np

from keras_treenlp.runtime.server.endpoints import Endpoint, Outputs, best_names
from keras_treenlp.runtime.server.limits import DEFAULT
from keras_treenlp.runtime.server.rows import word_reader
from keras_treenlp.runtime.tag_predictor import TagPredictor


def endpoints(predictor: TagPredictor) -> dict[str, Endpoint]:
    def tag(sentences: list[list[str]]) -> Outputs:
        lengths = np.array([len(words) for words in sentences])
        scores = np.split(predictor.predict(sentences), lengths.cumsum()[:-1])
        tags = [best_names(rows, predictor.classes) for rows in scores]
        return {"tags": tags, "probabilities": scores, "length": lengths}

    return {DEFAULT: Endpoint(word_reader(), tag)}
