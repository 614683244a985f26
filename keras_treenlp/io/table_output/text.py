"""Writes CSV, TSV and JSON Lines."""

import csv
import json
import math
import re
from decimal import Decimal
from pathlib import Path
from typing import Any

from keras_treenlp.io.rows import as_text
from keras_treenlp.io.table_output.draft import Draft, Writer

_OPENS_FORMULA = re.compile(r"\s*[-+=@\uff0d\uff0b\uff1d\uff20]\s*\S")
_SIGNED_NUMBER = re.compile(r"\s*[-+][0-9.,]+([eE][-+]?[0-9]+)?%?\s*")


class DelimitedWriter(Writer):
    """UTF-8. The input's semicolons and byte-order mark stay, since Excel goes by them."""

    def write(self, draft: Draft, path: Path) -> None:
        first = draft.tables[0]
        delimiter = ";" if first.delimiter == ";" else ","
        delimiter = "\t" if path.suffix.lower() == ".tsv" else delimiter
        encoding = "utf-8-sig" if first.has_bom else "utf-8"
        with path.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
            writer = csv.writer(file, delimiter=delimiter)
            writer.writerow(map(_inert, draft.header()))
            writer.writerows(map(_inert, row.values) for row in draft.rows(typed=False))


def _inert(value: Any) -> str:
    """CSV cannot mark a cell as text, so an apostrophe goes before what would be a formula."""
    text = "" if value is None or value != value else as_text(value)
    is_formula = _OPENS_FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text


class JsonLinesWriter(Writer):
    def write(self, draft: Draft, path: Path) -> None:
        names = draft.header(distinct=True)
        # In a string of JSON, the backslash form of a lone surrogate is its escape.
        with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            for row in draft.rows(typed=True):
                if row.values:
                    record = dict(zip(names, map(_for_json, row.values), strict=True))
                    file.write(json.dumps(record, ensure_ascii=False) + "\n")


def _for_json(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_for_json(each) for each in value]
    if isinstance(value, dict):
        return {key: _for_json(each) for key, each in value.items()}
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else as_text(value)
