import subprocess
import sys
from pathlib import Path

import keras_treenlp as tn


def test_the_public_names_are_those_pinned():
    modules = {"tn": tn} | {
        f"tn.{n}": getattr(tn, n) for n in ("cells", "layers", "sklearn", "training", "tuning")
    }
    names = {
        f"{prefix}.{name}"
        for prefix, module in modules.items()
        for name in module.__all__
        if getattr(module, name)
    }
    assert sorted(names) == Path(__file__).with_name("public_api.txt").read_text().split()


def test_trees_and_recipes_need_no_tensorflow():
    script = """
import sys, keras_treenlp as tn
tn.binarize(tn.toy_treebank(1)[0]), tn.Recipe(model="rntn")
assert not {"tensorflow", "keras"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
