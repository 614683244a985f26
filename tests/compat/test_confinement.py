"""No folder but `compat/` uses a private name of Keras, TensorFlow or keras-tuner."""

import ast
import importlib
import inspect
import re
from functools import cache
from pathlib import Path

import pytest

import keras_treenlp

PACKAGE = Path(keras_treenlp.__file__).parent
LIBRARIES = ("keras", "tensorflow", "keras_tuner")
PRIVATE_MODULE = re.compile(r"(keras|keras_tuner)\.src\b|tensorflow\.python\b|.*\.__internal__")
PRIVATE_NAME = re.compile(r"_[a-zA-Z]\w*")
# Public in Python's own library, despite the underscore.
STANDARD = {"_asdict", "_exit", "_field_defaults", "_fields", "_make", "_replace"}
# It chooses TensorFlow's executors, by the attributes of functions and the eager context.
EXEMPT = {PACKAGE / "engine/executors.py"}
SOURCES = {
    path: ast.parse(path.read_text())
    for path in sorted(PACKAGE.rglob("*.py"))
    if path.parent.name != "compat" and path not in EXEMPT
}


def is_own(node):
    return isinstance(node, ast.Name) and node.id in ("self", "cls")


def private_names(code):
    """Gives the names that `code` gives to its own objects, and all that it uses."""
    defined, used = set(), set()
    for node in ast.walk(code):
        match node:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                defined.add(name)
            case ast.Name(id=name, ctx=ast.Store()):
                defined.add(name)
            case ast.Attribute(value=owner, attr=name, ctx=ast.Store()) if is_own(owner):
                defined.add(name)
            case ast.Attribute(attr=name) | ast.keyword(arg=str(name)):
                used.add(name)
            case ast.Constant(str(name)):
                used.add(name)
    return {*filter(PRIVATE_NAME.fullmatch, defined)}, {*filter(PRIVATE_NAME.fullmatch, used)}


def private_modules(code):
    names = []
    for node in ast.walk(code):
        match node:
            case ast.Import():
                names += [alias.name for alias in node.names]
            case ast.ImportFrom():
                names += [f"{node.module}.{alias.name}" for alias in node.names]
            case ast.Attribute(attr="src" | "python" | "__internal__"):
                names.append(ast.unparse(node))
    return [name for name in names if PRIVATE_MODULE.match(name)]


def in_libraries(names):
    """Those of `names` that a library has as an attribute or a key."""
    found = set()
    for library in LIBRARIES:
        for path in Path(importlib.import_module(library).__file__).parent.rglob("*.py"):
            found.update(re.findall(r'[."](_[a-zA-Z]\w*)', path.read_text(errors="ignore")))
    return names & found


@cache
def private_members(base):
    return set(re.findall(r"(?:self\.|def )(_[a-zA-Z]\w*)", inspect.getsource(base)))


@pytest.mark.parametrize(
    "line",
    [
        "model._theirs()",
        "model._theirs = 1",
        "getattr(model, '_theirs', None)",
        "vars(model)['_theirs'] = 1",
        "keywords.get('_theirs')",
        "evaluate(_theirs=True)",
    ],
)
def test_the_search_finds_a_private_name(line):
    assert private_names(ast.parse(line)) == (set(), {"_theirs"})


def test_no_private_module_is_used():
    assert private_modules(ast.parse("from keras.src import backend")) == ["keras.src.backend"]
    found = {path.name: private_modules(code) for path, code in SOURCES.items()}
    assert not {name: modules for name, modules in found.items() if modules}


def test_no_private_name_of_a_library_is_used():
    names = [private_names(code) for code in SOURCES.values()]
    ours = STANDARD.union(*(defined for defined, _ in names))
    others = set().union(*(used for _, used in names)) - ours
    assert in_libraries({"_clear_losses", *others}) == {"_clear_losses"}


def test_the_names_that_compat_wraps_are_used_nowhere_else():
    files = (PACKAGE / "compat").glob("*.py")
    wrapped = set().union(*(private_names(ast.parse(path.read_text()))[1] for path in files))
    found = {path.name: wrapped & set.union(*private_names(code)) for path, code in SOURCES.items()}
    assert "_direction" in wrapped and not {name: each for name, each in found.items() if each}


def test_no_subclass_touches_a_private_member_of_a_library_class():
    found, checked = {}, 0
    for path, code in SOURCES.items():
        for node in code.body:
            if not isinstance(node, ast.ClassDef) or not node.bases:
                continue
            parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
            subclass = getattr(importlib.import_module(".".join(parts)), node.name)
            bases = [b for b in subclass.__mro__ if b.__module__.split(".")[0] in LIBRARIES]
            theirs = set().union(*map(private_members, bases))
            checked += bool(theirs)
            if shared := theirs & set.union(*private_names(node)):
                found[node.name] = shared
    assert checked and not found
