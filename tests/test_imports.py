"""Imports go one way. Those inside functions, and those for type checks, count too."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "keras_treenlp"
# A folder may import from those before it, and from the helpers at the top of the package.
FOLDERS = [
    *("trees", "io", "drawing", "compat", "native", "stored", "cells", "engine", "layers"),
    *(
        "text",
        "data",
        "runtime",
        "training",
        "models",
        "reports",
        "serving",
        "tasks",
        "checks",
        "experiments",
        "analysis",
        "distillation",
        "tuning",
        "sklearn",
        "cli",
    ),
]
# The only imports that go back. None of them runs when its module is imported.
AGAINST_THE_GRAIN = {
    ("trees.tree", "trees.building"),  # Tree.from_parents and Tree.from_nested
    ("trees.tree", "io.formats.brackets"),  # Tree.from_string and str(tree)
    ("trees.tree", "drawing.diagram"),  # a tree in a notebook
    ("models.base", "tasks"),  # model.export
    ("models.parser_lookup", "models.loading"),  # a model's parser may come from another's file
    ("text.stored_parsers", "models.parser_lookup"),  # a parser that needs TensorFlow
    ("text.parse_texts", "models.parser_lookup"),  # a type annotation
    ("models.transfer", "models.loading"),  # and so may its first weights
    ("runtime.loading", "models.loading"),  # a file without programs
    ("runtime.loading", "models.keras_backend"),
    ("tasks.task", "tasks.model_file"),  # a type annotation
}


def module_name(file):
    return ".".join(file.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


FILES = {module_name(file): file for file in PACKAGE.rglob("*.py") if file.parent != PACKAGE}
FILES |= {file.stem: file for file in PACKAGE.glob("[!_]*.py")}


def imports_of(source):
    """The modules of the package that are imported anywhere in the source."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found |= {alias.name.removeprefix("keras_treenlp.") for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "Imports are absolute."
            for alias in node.names:
                name = f"{node.module}.{alias.name}".removeprefix("keras_treenlp.")
                found.add(name if name in FILES else name.rpartition(".")[0])
    return found & FILES.keys()


IMPORTS = {
    (module, imported)
    for module, file in FILES.items()
    for imported in imports_of(file.read_text(encoding="utf-8"))
}


def rank(module):
    is_helper = FILES[module].parent == PACKAGE
    return -1 if is_helper else FOLDERS.index(module.partition(".")[0])


def test_imports_are_found_wherever_they_stand():
    source = "def f():\n from keras_treenlp import cli\n import keras_treenlp.trees.tree, numpy"
    assert imports_of(source) == {"cli", "trees.tree"}


def test_a_folder_imports_only_from_those_before_it():
    backward = {(module, imported) for module, imported in IMPORTS if rank(imported) > rank(module)}
    assert not backward - AGAINST_THE_GRAIN


def test_the_modules_form_no_circle():
    modules = TopologicalSorter()
    for module, imported in IMPORTS - AGAINST_THE_GRAIN:
        modules.add(module, imported)
    modules.prepare()  # Raises CycleError, which names the circle.


def test_each_exception_is_still_in_use():
    assert AGAINST_THE_GRAIN <= IMPORTS
