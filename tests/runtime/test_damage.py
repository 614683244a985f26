"""A damaged description gives our error, or else a model that runs. It never crashes."""

import json
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest

import keras_treenlp as tn
from keras_treenlp.native import checking
from keras_treenlp.native.building import Builder
from keras_treenlp.native.program import Op, Program
from keras_treenlp.stored.description_file import MEMBER
from keras_treenlp.stored.record import Record

pytestmark = pytest.mark.filterwarnings("ignore:The parser knows few")
SAVED = Path(__file__).parents[1] / "saved"
TREES = tn.toy_treebank(3)
EXAMPLES = {"with_parser": ["Not bad."], "pair_scorer": [TREES[:2]], "tagger": TREES}
ODD = [None, True, -1, 0, 1, 2, 3, 7, 2**31, 10**30, 0.5, float("nan"), "", "@llvm", [], [1], {}]


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write(members, path):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def places_in(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


def mutate(description, draw):
    """Drops a value, moves it by one, or puts an odd one or one from elsewhere in its place."""
    places = [place for place in places_in(description) if place != (description, "version")]
    (holder, key), (other, other_key) = draw.sample(places, 2)
    way = draw.randrange(4)
    if way == 0:
        del holder[key]
    elif way == 1 and type(holder[key]) is int:
        holder[key] += draw.choice([-1, 1])
    else:
        holder[key] = json.loads(json.dumps(other[other_key])) if way == 2 else draw.choice(ODD)


def count_refusals(path, examples, count, folder):
    members, draw, refused = members_of(path), random.Random(0), 0
    for _ in range(count):
        mutate(description := json.loads(members[MEMBER]), draw)
        damaged = write(members | {MEMBER: json.dumps(description)}, folder / "damaged.keras")
        try:
            assert len(tn.load_predictor(damaged).predict(examples))
        except tn.InputError:
            refused += 1
    return refused


@pytest.mark.parametrize("name", EXAMPLES)
def test_mutations_are_refused_or_run(name, tmp_path):
    assert count_refusals(SAVED / f"v1-programs-{name}.keras", EXAMPLES[name], 50, tmp_path) > 35


@pytest.mark.parametrize("name", [*EXAMPLES, "child_sum_lstm", "su_rnn", "mv_rnn"])
def test_many_mutations_are_refused_or_run(name, tmp_path):
    tn.load_model(SAVED / f"v1-{name}.keras", compile=False).save(path := tmp_path / "m.keras")
    assert count_refusals(path, EXAMPLES.get(name, TREES), 400, tmp_path) > 300


@pytest.mark.parametrize(
    ("member", "content", "problem"),
    [
        (MEMBER, b"{", "is not JSON"),
        (MEMBER, b"[" * 100_000, "is not JSON"),
        (MEMBER, b'{"version": 1, "x": {"@weight": "none"}}', "names a weight"),
        ("model.weights.h5", b"no HDF5", "weights cannot be read"),
    ],
    ids=["cut", "deep", "no weight", "no weights"],
)
def test_the_error_names_the_file_and_a_remedy(member, content, problem, tmp_path):
    members = members_of(SAVED / "v1-programs-tagger.keras") | {member: content}
    with pytest.raises(tn.InputError, match=f"m.keras is damaged: .*{problem}.*save it anew"):
        tn.load_predictor(write(members, tmp_path / "m.keras"))


def test_the_description_of_a_later_release_is_passed_over(tmp_path):
    members = members_of(SAVED / "v1-programs-tagger.keras") | {MEMBER: b'{"version": 2}'}
    assert tn.load_predictor(write(members, tmp_path / "m.keras")).task == "tag"


ROW = Op("input", (), "head", (1, 4), ("head/x",))
MATRIX = Op("weight", (), None, (4, 3), ("w",))


@pytest.mark.parametrize(
    "op",
    [
        Op("slice", (0,), "head", (1, 2), (1, 3)),
        Op("slice", (0,), "head", (1, 2), (1, -1)),
        Op("reshape", (0,), "head", (5,)),
        Op("tanh", (2,), "head", (1, 4)),
        Op("tanh", (0,), "leaf", (1, 4)),
        Op("add", (0,), "head", (1, 4)),
        Op("matmul", (0, 1), "head", (1, 4), (False,)),
        Op("matmul", (0, 1), "head", (1, 4), (True,)),
        Op("concat", (0, 0), "head", (1, 7), (1,)),
        Op("transpose", (0,), "head", (4, 4), (1, 1)),
        Op("broadcast", (0,), "head", (1, 8)),
        Op("gather", (1, 0), "head", (3,)),
        Op("children_sum", (0,), "node", (1, 4)),
        Op("constant", (), None, (2,), (1.0,)),
        Op("fill", (), None, (), ("1.0",)),
        Op("total", (0,), None, (1, 4)),
    ],
    ids=lambda op: op.kind,
)
def test_an_operation_that_does_not_fit_is_named(op):
    with pytest.raises(checking.BadProgram, match=f"operation 2 of a program, '{op.kind}'"):
        checking.check_program(Program((ROW, MATRIX, op), (("a", 0), ("b", 1), ("c", 2))))


def test_a_program_has_limits():
    builder = Builder()
    value = builder.input("head/x", "head", (1,))
    with pytest.raises(checking.BadProgram, match="too large"):
        checking.check_program(builder.program({"y": value.broadcast((2**30,))}))
    for _ in range(checking.MOST_DEPTH):
        value = value.apply("tanh")
    with pytest.raises(checking.BadProgram, match="chain"):
        checking.check_program(builder.program({"y": value}))


def test_a_file_cannot_name_a_weight_after_an_array_of_the_walk():
    program = Program((MATRIX._replace(attributes=("splits",)),), (("y", 0),))
    weights = {"splits": np.zeros((4, 3), np.float32)}
    equations = Record({"e": {"program": program, "weights": weights}}).equations("e")
    assert list(equations.weights) == list(equations.program.named("weight")) == ["weight 0"]
