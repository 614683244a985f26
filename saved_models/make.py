"""Distils the English preset. It needs `pip install '.[hub]'`.

python saved_models/make.py SST TEXTS parser.keras trained.keras

TEXTS holds the folders products, posts and emotions, each with a train.csv.
"""

import argparse
import random
from pathlib import Path

import corpus
from teacher import WORDS_OF_SIGN, Teacher

import keras_treenlp as tn

SHORT_PHRASES, MOST_WORDS = 9000, 6
STUDENT = {
    "class_names": ["very negative", "negative", "neutral", "positive", "very positive"],
    "use_labels": True,
    "phrase_share": 0.08,
    "epochs": 4,
    "batch_size": 50,
    "min_word_count": 10,  # for a word that the parser's table lacks
    "seed": 0,
}
FIRST = {"dropout": 0.3, "embedding_dropout": 0.2, "root_weight": 3.0}
# The comments' classes are rough, so a second stage gives the treebank more say.
SECOND = {"dropout": 0.2, "embedding_dropout": 0.15, "root_weight": 2.0}
SECOND |= {"composition_dropout": 0.0, "learning_rate": 0.03}


def make_teacher(treebank: list[tn.Tree], rated: list[tn.Tree]) -> Teacher:
    """It is asked mostly about short phrases, so it learns mostly from such."""
    nodes = (node for tree in treebank for node in tree.nodes() if node.label)
    short = {" ".join(node.tokens()): node for node in nodes if len(node.tokens()) <= MOST_WORDS}
    chosen = [short[text] for text in random.sample(sorted(short), SHORT_PHRASES)]
    chosen += [tree for tree in [*rated[::2], *treebank[::10]] if tree.label]
    return Teacher([" ".join(tree.tokens()) for tree in chosen], [tree.label for tree in chosen])


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    for name in ("sst", "texts", "parser", "out"):
        options.add_argument(name)
    args = options.parse_args()
    random.seed(0)
    parser, folder = tn.load_model(args.parser).parser, Path(args.texts)
    words = list(parser.embedding.fixed.vocabulary.names)
    treebank, rated = corpus.treebank(args.sst), corpus.rated(folder)
    comments = corpus.comments(folder)
    made_up = corpus.for_the_teacher([each.text for each in rated + comments], words)
    rated, comments, made_up = (tn.parse(each, parser) for each in (rated, comments, made_up))
    always = 2 * rated + made_up + [tn.Tree(token=word) for word in words + 20 * [*WORDS_OF_SIGN]]
    teacher = make_teacher(treebank, rated)
    shared = {**STUDENT, "scores": f"{args.out}.scores"}
    first, second = 2 * treebank + comments + always, 3 * treebank + comments[::4] + always
    random.shuffle(first)
    random.shuffle(second)
    start = tn.distil(first, teacher, parser=args.parser, **shared, **FIRST)
    tn.distil(second, teacher, args.out, init=start, **shared, **SECOND)


if __name__ == "__main__":
    main()
