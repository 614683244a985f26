"""A small generated treebank of restaurant reviews, for demos and tests."""

import random

from keras_treenlp.trees import Tree

# Scores run from -2 to 2; the label is the score plus 2.
_ADJECTIVES = {
    -2: ["awful", "terrible", "dreadful", "horrible"],
    -1: ["bad", "bland", "poor", "dull", "slow", "stale"],
    0: ["average", "ordinary", "typical", "plain"],
    1: ["good", "nice", "fresh", "pleasant", "tasty", "friendly"],
    2: ["superb", "wonderful", "excellent", "great"],
}
_VERBS = {-2: ["hated"], -1: ["disliked"], 0: ["tried", "saw"], 1: ["liked"], 2: ["loved"]}
_NOUNS = ["soup", "bread", "coffee", "service", "room", "view", "menu", "music", "cake", "waiter"]
_DETERMINERS = ["the", "this", "their", "our"]
_COPULAS = ["was", "is", "seemed"]
_INTENSIFIERS = ["very", "really", "truly"]
_NEGATIONS = ["not", "never", "hardly"]


def toy_treebank(count: int, seed: int = 0) -> list[Tree]:
    """Generates binary trees with a label from "0" to "4" on every node.

    - An intensifier takes a phrase to the extreme of its side: "very good" is 4.
    - A negation takes it to the mild class of the other side: "not very good" is 1.
    - "X but Y" takes the label of Y.
    - Any other phrase takes the label of its part that is not neutral.
    """
    generator = random.Random(seed)
    return [_sentence(generator) for _ in range(count)]


def _score(tree: Tree) -> int:
    return int(tree.label or 2) - 2


def _side(tree: Tree) -> int:
    return max(-1, min(1, _score(tree)))


def _word(generator: random.Random, words: list[str], score: int = 0) -> Tree:
    return Tree(str(score + 2), token=generator.choice(words))


def _join(left: Tree, right: Tree, score: int | None = None) -> Tree:
    score = (_score(left) or _score(right)) if score is None else score
    return Tree(str(score + 2), children=[left, right])


def _opinion(generator: random.Random, words: dict[int, list[str]]) -> Tree:
    score = generator.choice(list(words))
    phrase = _word(generator, words[score], score)
    if generator.random() < 0.35:
        phrase = _join(_word(generator, _INTENSIFIERS), phrase, 2 * _side(phrase))
    if generator.random() < 0.35:
        negations = _NEGATIONS if words is _ADJECTIVES else _NEGATIONS[1:]
        phrase = _join(_word(generator, negations), phrase, -_side(phrase))
    return phrase


def _clause(generator: random.Random) -> Tree:
    thing = _join(_word(generator, _DETERMINERS), _word(generator, _NOUNS))
    if generator.random() < 0.2:
        return _join(_word(generator, ["we", "they"]), _join(_opinion(generator, _VERBS), thing))
    return _join(thing, _join(_word(generator, _COPULAS), _opinion(generator, _ADJECTIVES)))


def _sentence(generator: random.Random) -> Tree:
    sentence = _clause(generator)
    if generator.random() < 0.4:
        contrast = _clause(generator)
        while _side(contrast) == _side(sentence):
            contrast = _clause(generator)
        rest = _join(Tree("2", token="but"), contrast)
        sentence = _join(sentence, rest, _score(contrast))
    return _join(sentence, Tree("2", token="."))
