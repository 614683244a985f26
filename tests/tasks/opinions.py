"""Made-up reviews, whose score and labels follow from their words."""

import random

import keras_treenlp as tn

SMALL = {"units": 4, "embedding_dim": 4, "parser": "balanced", "seed": 0}
STARS = {"awful": 10, "poor": 20, "fair": 30, "good": 40, "superb": 50}
TOPICS = {"price": "costly", "speed": "sluggish", "size": "bulky"}
FILLERS = ["the", "box", "was", "today", "we", "found", "it"]


def rated(count, seed=0):
    draw = random.Random(seed)
    words = [*STARS] * (count // len(STARS))
    return [tn.Text(_among_fillers([word], draw), str(STARS[word])) for word in words]


def tagged(count, seed=0):
    draw = random.Random(seed)
    sets = [[label for label in TOPICS if draw.random() < 0.35] for _ in range(count)]
    return [
        tn.Text(_among_fillers([TOPICS[label] for label in labels], draw), ";".join(labels) or "[]")
        for labels in sets
    ]


def _among_fillers(words, draw):
    words = [*words, *draw.sample(FILLERS, 3)]
    return " ".join(draw.sample(words, len(words)))
