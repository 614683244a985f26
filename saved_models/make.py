"""Distils the English preset. It needs a GPU, and `pip install torch transformers nltk`.

python saved_models/make.py SST TEXTS parser.keras trained.keras [--without-sst]

TEXTS holds the folders films, products, posts and emotions, each with a train.csv.
"""

import argparse
import random
from pathlib import Path

import corpus
from teacher import Teacher, labelled_phrases, labelled_without_sst

import keras_treenlp as tn

NETWORKS = 3
STUDENT = {
    "class_names": ["very negative", "negative", "neutral", "positive", "very positive"],
    "epochs": 3,
    "batch_size": 64,
    "dropout": 0.0,
    "composition_dropout": 0.0,
    "embedding_dropout": 0.05,
    "min_word_count": 20,  # for a word that the parser's table lacks
    "root_weight": 3.0,
    "seed": 0,
}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    for name in ("sst", "texts", "parser", "out"):
        options.add_argument(name)
    options.add_argument("--without-sst", action="store_true", help="use none of SST's labels")
    args = options.parse_args()
    folder, teacher = Path(args.texts), Teacher()
    if args.without_sst:
        teacher.add_network(labelled_without_sst(folder), seed=9)
    else:
        examples = labelled_phrases(args.sst, folder / "emotions" / "train.csv")
        for seed in range(NETWORKS):
            teacher.add_network(examples, seed)
    words = list(tn.load_model(args.parser).parser.embedding.fixed.vocabulary.names)
    texts = corpus.training_texts(args.sst, folder)
    questions = corpus.questions(texts, corpus.make_writer(texts), words)
    trees = tn.parse(questions, args.parser) + corpus.single_words(words)
    random.shuffle(trees)
    tn.distil(trees, teacher, args.out, parser=args.parser, **STUDENT)


if __name__ == "__main__":
    main()
