"""Arguments and options that several commands share."""

from typing import Annotated

import typer

from keras_treenlp.io.format_names import Format
from keras_treenlp.trees.tree import Brackets

_READING = "Reading DATA"

DataArgument = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A file of trees; a table of texts; a folder or zip with train, dev and test; "
        "- for standard input; or sst, which downloads the Stanford Sentiment Treebank.",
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
IgnoreLabelOption = Annotated[
    list[str] | None,
    typer.Option(
        "--ignore-label",
        metavar="LABEL",
        help="A label that stands for none, such as -1. Repeatable.",
        rich_help_panel=_READING,
    ),
]
TextColumnsOption = Annotated[
    str | None,
    typer.Option(
        "--columns",
        metavar="NAMES",
        help="What a table calls its text, label, id or parse, as in text=review,label=stars.",
        rich_help_panel=_READING,
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

DevOption = Annotated[
    str | None,
    typer.Option(
        "--dev",
        metavar="FILE",
        help="Data to choose the best epoch by. By default the dev split, or a tenth of DATA.",
    ),
]
ModelOption = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="NAME",
        help="A cell or a baseline. By default the recipe's, or tree_lstm.",
    ),
]
VectorsOption = Annotated[
    str | None,
    typer.Option(
        "--vectors", metavar="FILE", help="Pretrained word vectors, as GloVe or word2vec text."
    ),
]
InitOption = Annotated[
    str | None,
    typer.Option(
        "--init", metavar="P.keras", help="A saved model, or english_sentiment, to start from."
    ),
]
RecipeOption = Annotated[
    str | None,
    typer.Option(
        "--recipe",
        metavar="FILE",
        help="Settings in TOML. They beat the model's defaults, and options beat them.",
    ),
]
EpochsOption = Annotated[
    int | None, typer.Option("--epochs", metavar="N", help="Passes over the data.")
]
SeedOption = Annotated[
    int | None,
    typer.Option("--seed", metavar="N", help="By default the recipe's, or 0."),
]
MonitorOption = Annotated[
    str | None,
    typer.Option(
        "--monitor",
        metavar="METRIC",
        help="The dev metric to choose by: root_accuracy, node_accuracy, root_macro_f1, "
        "node_macro_f1 or loss. Other tasks have pearson, mse, accuracy, macro_f1, span_f1 "
        "and bracket_f1.",
    ),
]
BinaryOption = Annotated[
    bool,
    typer.Option("--binary", help="Drop the middle class, and tell the low side from the high."),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Any setting of a recipe, such as l2=1e-4. Repeatable."
    ),
]
ImportOption = Annotated[
    list[str] | None,
    typer.Option(
        "--import",
        metavar="FILE.py",
        help="Run this file first, so that its cells work by name. Repeatable.",
    ),
]
