"""The names under which a walk over trees feeds a program and takes its results.

A name is `place/part`. The places are `leaf`, `node` and `head`, and for a node's children `left`
and `right` with a binary cell, else `child`. The parts that a program may read are:

- `vector`, `word` and `category` of a leaf or node: its word's vector or zeros, and two ids;
- `state0`, `state1`, ... and `category` of a child;
- `key` of anything but a leaf: a number that no other row has, for random draws;
- `features` of a node to label, which is its `state0`, and any column of the forest by its name.

It must give the states of `leaf` and `node`, and may give the three results named below.
"""

FEATURES = "head/features"
INPUTS = "head/inputs"
"""The column for a head that runs apart from any walk."""
EVIDENCE = "head/evidence"
"""The column of logits that a node has from outside the walk."""
LOSS = "head/loss"
"""One number per node. Training lowers their sum."""
SCORES = "head/scores"
"""The highest of a node's scores is its predicted class, which is counted against its label."""
OUTPUT = "head/output"
"""Is handed to the caller, with a row per node."""

SIDES = ("left", "right")
_GRADIENT = "gradient of "


def state(place: str, part: int) -> str:
    return f"{place}/state{part}"


def gradient(name: str) -> str:
    """The port for the loss's gradient by another port, or by a weight."""
    return _GRADIENT + name


def parse(name: str) -> tuple[bool, str, str]:
    """Gives whether a port is a gradient, its place and its part."""
    place, _, part = name.removeprefix(_GRADIENT).partition("/")
    return name.startswith(_GRADIENT), place, part


def is_passed_up(name: str) -> bool:
    """Whether a port is a part of a state, or a term: see `native.sending`."""
    return parse(name)[2].rstrip("0123456789") in ("state", "term")


def is_block(name: str) -> bool:
    """Whether the rows of an input lie one after another."""
    return name.startswith(_GRADIENT) or name in ("leaf/vector", "node/vector")
