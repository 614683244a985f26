"""The file formats, and the extensions that name them."""

from pathlib import PurePath
from typing import Literal, get_args

from keras_treenlp.errors import InputError

TreeFormat = Literal["brackets", "conllu", "parents", "cparents"]
"""Those that can be written too."""
ClassLayout = Literal["file-per-class", "folder-per-class"]
"""Those in which the name of a file or folder is the label of its texts."""
Format = Literal[TreeFormat, "unlabelled", "table", "phrases", "text", "label-first", ClassLayout]

JSON_LINES = (".jsonl", ".ndjson", ".json")
WORKBOOKS = (".xlsx", ".xlsm")
PARQUET = (".parquet", ".pq")
BINARY_TABLES = (*WORKBOOKS, *PARQUET)
OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")

_BY_EXTENSION: dict[str, Format] = {
    ".txt": "brackets",
    ".mrg": "brackets",
    ".ptb": "brackets",
    ".tree": "brackets",
    ".trees": "brackets",
    ".psd": "brackets",
    ".tbf": "brackets",
    ".conllu": "conllu",
    ".conll": "conllu",
    ".parents": "parents",
    ".cparents": "cparents",
    **dict.fromkeys([".csv", ".tsv", *JSON_LINES, *BINARY_TABLES], "table"),
}


def extension_of(name: str) -> str:
    """The last extension but for `.gz`, in lower case."""
    return PurePath(name.lower().removesuffix(".gz")).suffix


def format_named_by(name: str) -> Format | None:
    """The format that a file's extension stands for, if any."""
    return _BY_EXTENSION.get(extension_of(name))


def choose_format(name: str, format: Format | None) -> Format:
    """`format` if it is given, else that of the extension, else brackets."""
    if format is not None and format not in get_args(Format):
        raise InputError(f"Unknown format {format!r}. Choose from {', '.join(get_args(Format))}.")
    return format or format_named_by(name) or "brackets"
