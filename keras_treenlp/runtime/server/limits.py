"""What a request may hold, and what a bad row is told. An export and the server share these."""

from keras_treenlp.trees.texts import MAX_CHARACTERS, MAX_TOKENS

DEFAULT = "serving_default"
"""The signature of a request that names none."""
MAX_ROWS = 1024
MAX_NODES = 4096
FULL_ROWS = 64
"""A request may hold as much as so many rows at their limit."""

UNEQUAL_ROWS = "The inputs differ in their rows."
INVALID_TEXT = "The text is not valid UTF-8."
LONG_TEXT = f"The text is past the limit of {MAX_TOKENS:,} tokens or {MAX_CHARACTERS:,} characters."
LONG_ROW = f"The length is past the limit of {MAX_NODES:,}."
WRONG_LENGTH = "The length must be from 1 to the number of entries in the row."
PARENT_OUTSIDE = "A parent is out of range: count within the row, from 0."
CYCLE = "The parents form a cycle. A root's parent is -1."
SEVERAL_ROOTS = "The tree has more than one root: only one parent may be -1."


def wrong_size(limit: int, unit: str) -> str:
    return f"A request must have 1 to {limit:,} {unit}. Send smaller batches."
