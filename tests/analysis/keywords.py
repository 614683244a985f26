"""A model whose every answer can be worked out on paper."""

import numpy as np

from keras_treenlp.runtime.backend import Backend
from keras_treenlp.runtime.tree_predictors import NodePredictor
from keras_treenlp.stored.record import Record
from keras_treenlp.text.flat_parser import FlatBalancedParser


class Keywords(Backend):
    """Each keyword speaks for its class. It knows nothing of negation, unless `negator` is set."""

    engine, parser = "native", FlatBalancedParser()

    def __init__(self, classes, negator):
        self.keywords, self.negator = [words.split() for words in classes.values()], negator

    def outputs(self, batch, roots_only):
        nodes = batch if roots_only else [node for tree in batch for node in tree.nodes()]
        phrases = [" ".join(node.tokens()).lower().split() for node in nodes]
        votes = [[sum(map(words.count, own)) for own in self.keywords] for words in phrases]
        signs = [[-1 if self.negator in words else 1] for words in phrases]
        odds = 30.0 ** (np.array(votes) * signs)
        return odds / odds.sum(axis=1, keepdims=True)

    def vectors(self, trees, roots_only):
        raise NotImplementedError

    def unknown(self, words):
        return set()


def keyword_model(negator=None, **classes):
    names = list(classes)
    facts = {"task": "classify", "has_categories": False, "classes": names, "class_names": names}
    facts |= {"labels": names, "columns": list(range(len(names)))}
    return NodePredictor(Record.of(facts), Keywords(classes, negator))
