"""Compares the preset's predictor with its Keras model in a graph, from text to every phrase.

python benchmarks/agreement.py --data ZIP FILE.conllu...

The texts are the dev sentences of SST as one would type them, and those of the CoNLL-U files.
"""

import argparse
from pathlib import Path

import conllu
import numpy as np
import tensorflow as tf
from text import as_typed

import keras_treenlp as tn
from keras_treenlp.presets import SENTIMENT
from keras_treenlp.text.tokenizer import tokenize

BATCH = 250


def compare(name: str, texts: list[str], in_graph, predictor) -> None:
    other_tokens = other_trees = 0
    largest = 0.0
    for start in range(0, len(texts), BATCH):
        batch = texts[start : start + BATCH]
        trees = [each.tree for each in predictor.parse(batch)]
        expected = (each.to_list() for each in in_graph(tf.constant(batch)))
        answers = predictor.predict(batch), predictor.predict_nodes(trees)
        rows = zip(trees, *answers, *expected, strict=True)
        for tree, root, nodes, tokens, parents, probabilities in rows:
            if tree.tokens() != [token.decode() for token in tokens if token]:
                other_tokens += 1
            elif list(tree.parents()) != parents:
                other_trees += 1
            else:
                gaps = np.abs(nodes - probabilities), np.abs(root - probabilities[0])
                largest = max(largest, *map(np.max, gaps))
    print(f"| {name} | {len(texts):,} | {other_tokens} | {other_trees} | {largest:.1e} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("treebanks", nargs="*", type=Path, metavar="FILE.conllu")
    parser.add_argument("--data", type=Path, required=True, help="the SST zip")
    parser.add_argument("--texts", type=int, help="at most so many of each set")
    args = parser.parse_args()
    sets = {"SST dev": [as_typed(tree).text for tree in tn.read_trees(args.data, split="dev")]}
    for path in args.treebanks:
        sentences = conllu.parse(path.read_text(encoding="utf-8"))
        sets[path.stem] = [sentence.metadata["text"] for sentence in sentences]
    model = tn.load_model(SENTIMENT, compile=False)
    model.use_engine("tensorflow")

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def in_graph(texts: tf.Tensor) -> tuple[tf.RaggedTensor, ...]:
        parsed = model.parser.call(tokenize(texts, model.parser.reads_escapes))
        trees = {key: parsed[key] for key in ("tokens", "parents")}
        return trees["tokens"], trees["parents"], model(trees, training=False)

    predictor = tn.load_predictor(SENTIMENT, engine="native")
    print("| Set | Texts | Other tokens | Other tree | Largest difference in a probability |")
    print("| --- " * 5 + "|")
    for name, texts in sets.items():
        compare(name, texts[: args.texts], in_graph, predictor)


if __name__ == "__main__":
    main()
