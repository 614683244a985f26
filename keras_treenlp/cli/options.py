"""Arguments and options that several commands share."""

from typing import Annotated

import typer

from keras_treenlp.trees.formats import Format
from keras_treenlp.trees.tree import Brackets

_READING = "Reading DATA"

DataArgument = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A file of trees; a folder or zip with train, dev and test; - for standard input; "
        "or sst, which downloads the Stanford Sentiment Treebank.",
    ),
]
SplitOption = Annotated[
    str | None,
    typer.Option("--split", help="train, dev or test.", rich_help_panel=_READING),
]
FormatOption = Annotated[
    Format | None,
    typer.Option("--format", help="By default the extension decides.", rich_help_panel=_READING),
]
BracketsOption = Annotated[
    Brackets,
    typer.Option(
        "--brackets",
        help="Whether a bracket's tag is a label to predict or a category to read.",
        rich_help_panel=_READING,
    ),
]
EncodingOption = Annotated[
    str,
    typer.Option("--encoding", help="Such as cp1252 or utf-16.", rich_help_panel=_READING),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
