"""Writes api.md and settings.md from the code: `python docs/reference.py`."""

import inspect
import json
import re
from functools import reduce
from pathlib import Path
from typing import Any

import keras_treenlp as tn
from keras_treenlp.training.recipe import FIELDS

FOLDER = Path(__file__).parent
# Every public name. After a colon come its public members; `()` asks for a member's signature.
SECTIONS = {
    "Whole jobs": """
        train; evaluate; compare; pretrain; distil; similar; drivers; suspects; load_model;
        load_predictor; parse""",
    "Data": """
        Tree: from_string() from_parents() from_nested with_labels nodes parents tokens token_nodes
        positions spans; Text; Pair; TaggedSentence; read_trees; read_texts; read_pairs;
        read_tagged; write_trees; binarize; toy_treebank; to_dataset; TreeStream;
        SstTrees: prepare; Recipe: load save replace to_dict to_toml; InputError""",
    "Models": """
        TreeClassifier: from_trees() from_texts() explain() embed() export() class_names embedding
        encoder; BaselineClassifier: from_trees from_texts explain export class_names embedding;
        TreeScorer: from_trees from_texts explain export score_range embedding encoder;
        TreeMultiLabeler: from_trees from_texts explain export predict_labels thresholds
        choose_thresholds embedding encoder; PairScorer: from_pairs() export embedding encoder;
        PairClassifier: from_pairs export embedding encoder; Tagger: from_sentences() tag export;
        TreeParser: from_trees export; MultiTask: from_tasks heads loss_weights;
        RBM: free_energy; stack_rbms;
        sklearn.TextClassifier; sklearn.TextRegressor; Task; register_task""",
    "Cells and layers": """
        cells.Cell; cells.Children; cells.Categories; cells.TreeRNNCell; cells.SURNNCell;
        cells.MVRNNCell; cells.RNTNCell; cells.TreeLSTMCell; cells.ChildSumLSTMCell;
        layers.TreeEmbedding; layers.TreeEncoder; layers.TopDown; layers.PerNode""",
    "Training, checks and searches": """
        training.SGD; training.Adagrad; training.RMSprop; training.Adam; training.NodeLoss;
        training.RootAccuracy; training.NodeAccuracy; training.MacroF1; check_gradients;
        check_health; check_overfit; check_cell; tuning.TreeHyperModel; tuning.run_search;
        tuning.read_search""",
}
API = """# API reference

These names, and the members named here or in a guide, keep working in later releases. Anything
else may change. `help(name)` describes the arguments. Every model is a `keras.Model`. All but `RBM`
also have `recipe` and `embed`, and those with classes have `classes`.
`docs/reference.py` writes this page.
"""
SETTINGS = """# Settings

Give a setting as `--set NAME=VALUE`, as a keyword in Python, or in a [recipe](training.md#recipes).
Each model and task replaces some of these defaults: `print(tn.Recipe(model="rntn").to_toml())`
shows the result. Texts also turn on `head_first`, `pooling`, `ngrams`, `negations` and
`inherit_weight`; a model's own settings are in `model.recipe`.
`docs/reference.py` writes this page.

| Setting and default | Meaning |
| --- | --- |
"""


def signature(subject: Any) -> str:
    """Without types, which `help` shows."""
    shown = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(subject).parameters.values()
        if parameter.name != "self"
    ]
    return re.sub(r"<function .*? at \w+>", "...", str(inspect.Signature(shown)))


def entry(line: str) -> str:
    name, _, listed = (part.strip() for part in line.partition(":"))
    subject, members = reduce(getattr, name.split("."), tn), listed.split()
    is_made_otherwise = any(member.startswith("from_") for member in members) and name != "Tree"
    is_bare = is_made_otherwise or name in ("InputError", "SstTrees", "Task")
    summary = " ".join(inspect.getdoc(subject).split("\n\n")[0].split())
    summary = re.sub(r" See `\w+`.*", "", summary)  # It names a base class, which is not public.
    text = f"- `tn.{name}{'' if is_bare else signature(subject)}`  \n  {summary}"
    for place, member in enumerate(members):
        if member.endswith("()"):
            members[place] = member[:-2] + signature(getattr(subject, member[:-2]))
    return f"{text} Members: `{'`, `'.join(members)}`.\n" if members else f"{text}\n"


def api_page() -> str:
    sections = [
        f"\n## {title}\n\n" + "".join(map(entry, names.split(";")))
        for title, names in SECTIONS.items()
    ]
    return API + "".join(sections)


def settings_page() -> str:
    rows = []
    for name, setting in FIELDS.items():
        default = "" if setting.default is None else f"={json.dumps(setting.default)}"
        rule = setting.rule.expected if setting.rule else ""
        choices = f" {rule.capitalize()}." if rule.startswith("one of") else ""
        rows.append(f"| `{name}{default}` | {setting.meaning}{choices} |\n")
    return SETTINGS + "".join(rows)


PAGES = {"api.md": api_page, "settings.md": settings_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        (FOLDER / file).write_text(page(), encoding="utf-8")
