"""Measures the way from plain text to a labelled tree.

python benchmarks/text.py tokenizer FILE.conllu...   agreement with nltk's treebank tokenizer
python benchmarks/text.py model SST [--model M]      gold trees against parsed and balanced ones
python benchmarks/text.py phrases SST --texts DIR    what sentence labels alone teach about phrases
python benchmarks/text.py sides TEXTS [--model M]    texts of other kinds on the right side
python benchmarks/text.py speed SST                  the preset's predictor against DistilBERT

`phrases` needs the extra `hub`.
"""

import argparse
import json
import sys
import tempfile
from difflib import SequenceMatcher
from pathlib import Path
from statistics import mean

import conllu
import numpy as np
from nltk.tokenize.treebank import TreebankWordDetokenizer, TreebankWordTokenizer

import keras_treenlp as tn
from keras_treenlp.cli.runtime import start_tensorflow
from keras_treenlp.cli.settings import recipe_from_options
from keras_treenlp.presets import SENTIMENT
from keras_treenlp.tasks import Source
from keras_treenlp.tasks.parse.report import bracket_scores
from keras_treenlp.text.flat_tokenizer import split_texts

PHRASE_EPOCHS = 3
FUNCTION_WORDS = {"the", "a", "an", "of", "to", "in", "it", "that", "is", "'s", ",", "."}


def agreement_with_nltk(sentences: list[str]) -> float:
    """The share of nltk's tokens that we give too, in the same order."""
    same = total = 0
    for sentence, words in zip(sentences, split_texts(sentences), strict=True):
        theirs = TreebankWordTokenizer().tokenize(sentence)
        blocks = SequenceMatcher(None, theirs, words.tokens, autojunk=False).get_matching_blocks()
        same += sum(block.size for block in blocks)
        total += len(theirs)
    return same / total


def as_typed(tree: tn.Tree) -> tn.Text:
    words = [token.replace("\\", "") for token in tree.tokens()]
    return tn.Text(
        TreebankWordDetokenizer().detokenize(words, convert_parentheses=True), tree.label
    )


def root_scores(model, trees: list[tn.Tree]) -> dict[str, float]:
    report = tn.evaluate(model, trees)
    return {"five_classes": report.root_accuracy, "binary": report.binary_root_accuracy}


def measure_model(name: str, trees: list[tn.Tree]) -> dict:
    model, texts = tn.load_model(name), [*map(as_typed, trees)]
    words = [tree.tokens() for tree in trees]
    scores = {"gold": root_scores(model, trees)}
    for title, parser in {"parsed": model.text_parser(), "balanced": "balanced"}.items():
        scores[title] = root_scores(model, tn.parse(texts, parser))
        scores[title]["bracket_f1"] = bracket_scores(trees, tn.parse(words, parser))["bracket_f1"]
    return scores


def measure_sides(name: str, folder: Path, split: str) -> dict[str, float]:
    predictor, shares = tn.load_predictor(name), {}
    for kind in ("products", "posts", "films"):
        texts = tn.read_texts(folder / kind / f"{split}.csv")
        opinions = [each for each in texts if each.label != "neutral"]
        answers = predictor.predict([each.text for each in opinions])
        is_positive = answers[:, 3:].sum(axis=1) > answers[:, :2].sum(axis=1)
        shares[kind] = np.mean(is_positive == [each.label == "positive" for each in opinions])
    return shares


def start_without_sst(folder: Path) -> tn.TreeClassifier:
    """A new cell that learns the sides of whole reviews, posts and comments. Naming the cell
    keeps the preset's out, which has seen SST's labels."""
    sys.path.append(str(Path(__file__).parents[1] / "saved_models"))
    import corpus

    films = Source(folder / "films" / "train.csv").examples()
    texts = [tn.Text(each.text, "3" if each.label == "positive" else "1") for each in films]
    texts += corpus.rated(folder) + corpus.comments(folder)
    return tn.train(texts, model="tree_lstm", epochs=3, seed=0, verbose=False)


def measure_phrases(source: Source, split: str, recipe: tn.Recipe, parser: str, **start) -> dict:
    """Trains as on a table of texts, and explains the gold trees, whose phrases have labels."""
    train, dev = (tn.parse(map(as_typed, source.trees(each)), parser) for each in ("train", "dev"))
    model = tn.TreeClassifier.from_trees(train, recipe=recipe, parser=parser, **start)
    model.compile()
    model.fit(train, validation_data=dev, epochs=PHRASE_EPOCHS, verbose=0)
    trees = list(source.trees(split))
    labels = np.array([int(node.label) for tree in trees for node in tree.nodes()])
    phrases = [phrase for each in model.explain(trees) for phrase in each.phrases]
    sides, levels = np.array([(phrase.side, phrase.level) for phrase in phrases]).T
    is_function = np.array([phrase.text.lower() in FUNCTION_WORDS for phrase in phrases])
    return {
        **root_scores(model, tn.parse(map(as_typed, trees), parser)),
        "polarity": np.mean((sides == (labels > 2))[labels != 2]),
        "function_words_coloured": np.mean(levels[is_function] > 0),
        "function_words_strong": np.mean(levels[is_function] > 1),
        "neutral_coloured": np.mean(levels[labels == 2] > 0),
        "neutral_strong": np.mean(levels[labels == 2] > 1),
        "opinions_coloured": np.mean(levels[labels != 2] > 0),
    }


def race_distilbert(ours: list, data: Path | str, rounds: int) -> None:
    """`ours` is a command that takes a file of batches, as the peer does."""
    from speed import HERE, race

    texts = [as_typed(tree) for tree in tn.read_trees(data, split="test") if tree.label != "2"]
    # Sorted by length, so that DistilBERT spends little on padding.
    for size, chosen in {1: texts[:400], 64: sorted(texts, key=lambda t: len(t.text))}.items():
        rows = [each.text for each in chosen]
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "batches.json")
            file.write_text(json.dumps([rows[at : at + size] for at in range(0, len(rows), size)]))
            commands = {
                "ours": [*ours, file],
                "distilbert": [HERE / "peers/run", "distilbert", file],
            }
            runs = race(commands, size, rounds)
    for name, run in runs.items():
        right = np.mean(np.equal(run["positive"], [each.label in ("3", "4") for each in chosen]))
        print(f"{name}: {right:.1%} right of {len(chosen):,}, {run['size_mb']:.0f} MB")


def main() -> None:
    options = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    options.add_argument("what", choices=["tokenizer", "model", "sides", "phrases", "speed"])
    options.add_argument("data", nargs="+")
    options.add_argument("--split", default="test")
    options.add_argument("--model", default=SENTIMENT)
    options.add_argument("--parser", default="english")
    options.add_argument("--texts", type=Path, help="holds products, posts, films and emotions")
    options.add_argument("--seeds", type=int, default=3)
    options.add_argument("--rounds", type=int, default=3)
    options.add_argument("--set", action="append", metavar="KEY=VALUE")
    args = options.parse_args()
    if args.what == "speed":
        print("| Batch | Who | Texts/s | Median ms | 99th percentile ms | Ours to it |")
        worker = [sys.executable, Path(__file__).with_name("text_worker.py"), args.model]
        race_distilbert(worker, args.data[0], args.rounds)
        return
    start_tensorflow()
    if args.what == "tokenizer":
        treebanks = (conllu.parse(Path(name).read_text(encoding="utf-8")) for name in args.data)
        sentences = [each.metadata["text"] for treebank in treebanks for each in treebank]
        result = {"sentences": len(sentences), "agreement": agreement_with_nltk(sentences)}
    elif args.what == "model":
        result = measure_model(args.model, list(Source(args.data[0]).trees(args.split)))
    elif args.what == "sides":
        result = measure_sides(args.model, Path(args.data[0]), args.split)
    else:
        recipes = (recipe_from_options(None, args.set, seed=seed) for seed in range(args.seeds))
        source, init = Source(args.data[0]), start_without_sst(args.texts)
        runs = [
            measure_phrases(source, args.split, each, args.parser, init=init) for each in recipes
        ]
        result = {key: mean(float(run[key]) for run in runs) for key in runs[0]}
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
