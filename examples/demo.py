"""Trains on a generated treebank, scores the model, and ends with the English preset.

python examples/demo.py [FOLDER]
"""

import json
import shlex
import subprocess
import sys
from pathlib import Path

from rich.console import Console

import keras_treenlp as tn

SPLITS = {"train": 4000, "dev": 300, "test": 500}
NAMES = "very negative,negative,neutral,positive,very positive"
# No labels: _ leaves them to the model.
SENTENCES = [
    "(_ (_ (_ the) (_ soup)) (_ (_ was) (_ (_ not) (_ bad))))",
    "(_ (_ (_ the) (_ coffee)) (_ (_ was) (_ (_ not) (_ (_ very) (_ good)))))",
    "(_ (_ (_ (_ the) (_ service)) (_ (_ was) (_ slow)))"
    "   (_ (_ but) (_ (_ (_ the) (_ cake)) (_ (_ was) (_ (_ really) (_ tasty))))))",
]
REVIEW = "The actors are charming, but the jokes aren't very funny."

console = Console(markup=False, highlight=False)


def treenlp(*arguments: object, capture: bool = False) -> str:
    """Shows a command and runs it. With `capture`, gives its standard output."""
    words = [str(argument) for argument in arguments]
    console.print(f"\n$ treenlp {shlex.join(words)}", style="bold", soft_wrap=True)
    command = [sys.executable, "-m", "keras_treenlp", *words]
    output = subprocess.PIPE if capture else None
    return subprocess.run(command, stdout=output, text=True, check=True).stdout


def main(folder: Path) -> None:
    data, model, sentences = folder / "toy", folder / "toy.keras", folder / "sentences.txt"
    data.mkdir(parents=True, exist_ok=True)
    for seed, (split, count) in enumerate(SPLITS.items()):
        tn.write_trees(tn.toy_treebank(count, seed), data / f"{split}.txt")
    tn.write_trees(map(tn.Tree.from_string, SENTENCES), sentences)
    print(f"Generated {sum(SPLITS.values()):,} restaurant reviews in {data}.")

    treenlp("train", data, "--model", "rntn", "--epochs", 3, "--class-names", NAMES, "--out", model)

    scores = json.loads(treenlp("evaluate", model, data, "--split", "test", "--json", capture=True))
    print(f"Sentences right: {scores['root_accuracy']:.1%} of {scores['roots']:,}")
    print(f"Phrases right:   {scores['node_accuracy']:.1%} of {scores['nodes']:,}")

    for line in treenlp("predict", model, sentences, capture=True).splitlines():
        print("{text}  [{name}]".format(**json.loads(line)))

    treenlp("explain", REVIEW, "--html", folder / "explanation.html")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo"))
