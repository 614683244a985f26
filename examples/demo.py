"""Trains on a generated treebank, scores the model, and shows how it labels each phrase.

python examples/demo.py [FOLDER]
"""

import json
import shlex
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text
from rich.tree import Tree as Outline

import keras_treenlp as tn

SPLITS = {"train": 4000, "dev": 300, "test": 500}
CLASSES = {
    "0": ("very negative", "bold red"),
    "1": ("negative", "red"),
    "2": ("neutral", "dim"),
    "3": ("positive", "green"),
    "4": ("very positive", "bold green"),
}
# No labels: _ leaves them to the model.
SENTENCES = [
    "(_ (_ (_ the) (_ soup)) (_ (_ was) (_ (_ not) (_ bad))))",
    "(_ (_ (_ the) (_ coffee)) (_ (_ was) (_ (_ not) (_ (_ very) (_ good)))))",
    "(_ (_ (_ (_ the) (_ service)) (_ (_ was) (_ slow)))"
    "   (_ (_ but) (_ (_ (_ the) (_ cake)) (_ (_ was) (_ (_ really) (_ tasty))))))",
]

console = Console(markup=False, highlight=False)


def treenlp(*arguments: object) -> str:
    """Shows a command, runs it, and gives its standard output."""
    words = [str(argument) for argument in arguments]
    console.print(f"\n$ treenlp {shlex.join(words)}", style="bold", soft_wrap=True)
    command = [sys.executable, "-m", "keras_treenlp", *words]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def outline(phrases: list[dict]) -> Outline:
    branches: list[Outline] = []
    for phrase in phrases:
        name, style = CLASSES[phrase["label"]]
        line = Text.assemble(phrase["text"], "  ", (f"[{name}]", style))
        branches.append(branches[phrase["parent"]].add(line) if branches else Outline(line))
    return branches[0]


def main(folder: Path) -> None:
    data, model, sentences = folder / "toy", folder / "toy.keras", folder / "sentences.txt"
    data.mkdir(parents=True, exist_ok=True)
    for seed, (split, count) in enumerate(SPLITS.items()):
        tn.write_trees(tn.toy_treebank(count, seed), data / f"{split}.txt")
    tn.write_trees(map(tn.Tree.from_string, SENTENCES), sentences)
    print(f"Generated {sum(SPLITS.values()):,} restaurant reviews in {data}.")

    print(treenlp("train", data, "--model", "rntn", "--epochs", 3, "--out", model), end="")

    scores = json.loads(treenlp("evaluate", model, data, "--split", "test", "--json"))
    print(f"Sentences right: {scores['root_accuracy']:.1%} of {scores['roots']:,}")
    print(f"Phrases right:   {scores['node_accuracy']:.1%} of {scores['nodes']:,}")

    for line in treenlp("predict", model, sentences, "--phrases").splitlines():
        console.print("", outline(json.loads(line)["phrases"]))


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo"))
