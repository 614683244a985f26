"""Explains a sentence, trains on a generated treebank, and shows the README's comparisons.

python examples/demo.py [FOLDER]
"""

import json
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

from rich.console import Console

import keras_treenlp as tn

SPLITS = {"train": 4000, "dev": 500}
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


def treenlp(*arguments: object, capture: bool = True) -> str:
    """Shows a command, runs it, and gives its output. Its messages show only if it fails."""
    words = [str(argument) for argument in arguments]
    console.print(f"$ treenlp {shlex.join(words)}", style="dim", soft_wrap=True)
    command = [sys.executable, "-m", "keras_treenlp", *words]
    output = subprocess.PIPE if capture else None
    result = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True, check=False)
    if result.returncode:
        sys.exit(result.stderr)
    return result.stdout


def train_and_predict(folder: Path) -> None:
    data, model, sentences = folder / "toy", folder / "toy.keras", folder / "sentences.txt"
    data.mkdir(exist_ok=True)
    for seed, (split, count) in enumerate(SPLITS.items()):
        tn.write_trees(tn.toy_treebank(count, seed), data / f"{split}.txt")
    tn.write_trees(map(tn.Tree.from_string, SENTENCES), sentences)

    options = ["--model", "rntn", "--epochs", 3, "--class-names", NAMES, "--out", model, "--json"]
    run = json.loads(treenlp("train", data, *options))
    scores = run["baselines"]
    print(f"Trained on {run['train_examples']:,} generated reviews in {run['seconds']:.0f} s.")
    print(f"Dev sentences right: {scores['model']:.1%}; with TF-IDF: {scores['linear_ngrams']:.1%}")
    for line in treenlp("predict", model, sentences).splitlines():
        print("{text}  [{name}]".format(**json.loads(line)))


def print_bars(groups: dict[str, dict[str, float]]) -> None:
    most = max(value for bars in groups.values() for value in bars.values())
    for group, bars in groups.items():
        for rank, (name, value) in enumerate(bars.items()):
            bar = "█" * round(30 * value / most)
            line = f"{'' if rank else group:<18} {name:<20} {bar} {value:.1f}"
            console.print(line, style="dim" if rank else "blue")


def heading(text: str) -> None:
    console.print(f"\n{text}", style="bold")


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    heading("Every phrase gets its own opinion")
    treenlp("explain", REVIEW, "--html", folder / "explanation.html", capture=False)
    heading("A tree learns negation and contrast")
    train_and_predict(folder)
    recorded = runpy.run_path(str(Path(__file__).parents[1] / "docs" / "chart.py"))
    heading("Training speed, as recorded in docs/results.md")
    print_bars(recorded["speeds"]())
    heading("Accuracy on real texts in %, as recorded there")
    print_bars(recorded["accuracies"]())


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo"))
