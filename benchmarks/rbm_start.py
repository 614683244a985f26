"""Does a start from RBMs help the tagger? Prints accuracy in %, as the mean over seeds.

    python benchmarks/rbm_start.py train.conllu test.conllu

The RBMs learn from the words of the training file. The tagger gets the tags of the first
`--sentences` of it. "Words" starts from the RBMs' word vectors alone, to show what the layers add.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import keras_treenlp as tn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--sentences", type=int)
    parser.add_argument("--layers", type=int, default=1)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    train = tn.read_tagged(arguments.train)[: arguments.sentences]
    test = tn.read_tagged(arguments.test)
    accuracies: dict[str, list[float]] = {}
    for seed in range(arguments.seeds):
        common = {"hidden_layers": arguments.layers, "seed": seed}
        rbms = tn.pretrain(arguments.train, "rbm", verbose=0, **common)
        with tempfile.TemporaryDirectory() as folder:
            rbms.save_vectors(words := Path(folder, "words.txt"))
            starts = {"Nothing": {}, "Words": {"vectors": words}, "RBMs": {"init": rbms}}
            for name, start in starts.items():
                model = tn.Tagger.from_sentences(train, **start, **common)
                model.compile()
                model.fit(train, verbose=0)
                scores = model.evaluate(test, verbose=0, return_dict=True)
                accuracies.setdefault(name, []).append(100 * scores["accuracy"])
    for name, values in accuracies.items():
        print(f"{name:16}{np.mean(values):.1f}  (from {min(values):.1f} to {max(values):.1f})")


if __name__ == "__main__":
    main()
