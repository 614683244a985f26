"""The groups of weights that a recipe gives a learning rate and a penalty of their own."""

from typing import Any, Literal

Group = Literal["words", "tensor"]
WORDS: Group = "words"
"""Tables with a row per word, which a batch reads only a few rows of."""
TENSOR: Group = "tensor"
"""Weights that multiply one child with the other, and so need smaller steps."""


def put_in_group(group: Group, *weights: Any) -> None:
    for weight in weights:
        weight.weight_group = group


def group_of(weight: Any) -> Group | None:
    return getattr(weight, "weight_group", None)
