"""What `treenlp predict` prints for an example, and what it adds to the example's row."""

from typing import Any, NamedTuple, TypeAlias

from keras_treenlp.trees.texts import Example, text_of

Record: TypeAlias = dict[str, Any]
INPUT_KEYS = ("id", "text", "first", "second")
"""Those of a record that repeat the example."""
CELL_DECIMALS = 4


class Answer(NamedTuple):
    """The `record` to print, and the new `cells` of a table by their columns."""

    record: Record
    cells: Record


def result_cells(record: Record) -> Record:
    """The results in a record, with a `confidence` in place of the `probabilities`."""
    cells = {key: value for key, value in record.items() if key not in (*INPUT_KEYS, "phrases")}
    if "name" in cells:
        cells["label_name"] = cells.pop("name")
    if {"label", "probabilities"} <= cells.keys():
        chance = (cells.pop("probabilities") or {}).get(cells["label"])
        cells["confidence"] = None if chance is None else round(chance, CELL_DECIMALS)
    return cells


def input_record(example: Example) -> Record:
    """The example's `id`, if it has one, and its `text`."""
    id = example.place.id if example.place else None
    return ({} if id is None else {"id": id}) | {"text": text_of(example)}
