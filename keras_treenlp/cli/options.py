"""Arguments and options that several commands share."""

import dataclasses
import inspect
from collections.abc import Callable, Collection
from typing import Annotated, Any, TypeVar

import typer

from keras_treenlp.engine_names import EngineName
from keras_treenlp.io.format_names import Format
from keras_treenlp.io.options import ReadingOptions, Target
from keras_treenlp.presets import SENTIMENT
from keras_treenlp.tasks import get_task, task_names
from keras_treenlp.trees.texts import MAX_TOKENS, TooLong
from keras_treenlp.trees.tree import Brackets

READING = "Reading DATA"
_Command = TypeVar("_Command", bound=Callable[..., None])


def _reading(kind: Any, help: str, metavar: str | None = None) -> Any:
    return Annotated[kind, typer.Option(help=help, metavar=metavar, rich_help_panel=READING)]


# By their fields in `ReadingOptions`, which has the defaults.
_READING_OPTIONS = {
    "format": _reading(Format | None, "By default the extension or the first line decides."),
    "brackets": _reading(
        Brackets, "Whether a bracket's tag is a label to predict or a category to read."
    ),
    "columns": _reading(
        str | None,
        "What a table calls its text, label, id or parse, as in text=review,label=stars. "
        "Pairs have first, second and label, and tagged text has word and tag.",
        "NAMES",
    ),
    "no_header": Annotated[
        bool,
        typer.Option(
            "--no-header",
            help="The first row is data. --columns then counts from 1, as in text=4,label=2.",
            rich_help_panel=READING,
        ),
    ],
    "separator": _reading(
        str | None, "What stands between a table's cells, if not a tab or one of , ; |", "MARK"
    ),
    "sheet": _reading(
        str | None, "The sheet of a workbook. By default the one that has the columns.", "NAME"
    ),
    "encoding": _reading(str, "Such as cp1252 or utf-16."),
    "ignore_label": _reading(
        list[str] | None, "A label that stands for none, such as -1. Repeatable.", "LABEL"
    ),
    "target": _reading(
        Target | None,
        "What to predict for a pair. By default a folder's score, or a table's class if any.",
    ),
    "parser": _reading(
        str | None,
        "What builds the tree of a text. By default the model's own parser, or the English one. "
        "balanced needs no training, and suits any language. "
        "latent, in training, learns the trees from the labels.",
        "FILE|balanced|latent",
    ),
    "too_long": _reading(TooLong, f"What to do with a text of over {MAX_TOKENS:,} tokens."),
}


def reads_data(
    *, only: Collection[str] = tuple(_READING_OPTIONS), but: Collection[str] = ()
) -> Callable[[_Command], _Command]:
    """Gives a command the reading options, which it receives as `**reading`."""

    def add_options(command: _Command) -> _Command:
        signature = inspect.signature(command)
        *parameters, _ = signature.parameters.values()
        for field in dataclasses.fields(ReadingOptions):
            if field.name in only and field.name not in but:
                option = inspect.Parameter(
                    field.name,
                    inspect.Parameter.KEYWORD_ONLY,
                    default=None if field.default == () else field.default,
                    annotation=_READING_OPTIONS[field.name],
                )
                parameters.append(option)
        vars(command)["__signature__"] = signature.replace(parameters=parameters)  # for typer
        return command

    return add_options


DataArgument = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A file of trees; a table of texts (CSV, xlsx, Parquet, JSON); "
        "a folder or zip with train, dev and test, or with a folder for each class; "
        "- for standard input; or sst, which downloads the Stanford Sentiment Treebank.",
    ),
]
ModelArgument = Annotated[
    str,
    typer.Argument(metavar="M.keras", help=f"A model that `treenlp train` wrote, or {SENTIMENT}."),
]
SplitOption = Annotated[
    str | None,
    typer.Option("--split", help="train, dev or test.", rich_help_panel=READING),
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
TaskOption = Annotated[
    str | None,
    typer.Option(
        "--task",
        metavar="NAME",
        help=f"One of {', '.join(task_names())}, or yours. By default the recipe's, or classify.",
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
        "--vectors",
        metavar="FILE|NAME",
        help="Pretrained word vectors, as GloVe or word2vec text; or a hub encoder, by name or "
        "folder, to embed the words with.",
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
    int | None,
    typer.Option(
        "--epochs",
        metavar="N",
        help="Passes over the data. Without it, a classifier of texts trains while dev improves.",
    ),
]
SeedOption = Annotated[
    int | None,
    typer.Option("--seed", metavar="N", help="By default the recipe's, or 0."),
]
_MONITORS = ". ".join(f"For {name}: {', '.join(get_task(name).monitors)}" for name in task_names())
MonitorOption = Annotated[
    str | None,
    typer.Option(
        "--monitor",
        metavar="METRIC",
        help=f"The dev metric to choose by. {_MONITORS}.",
    ),
]
BinaryOption = Annotated[
    bool,
    typer.Option("--binary", help="Drop the middle class, and tell the low side from the high."),
]
ClassNamesOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAMES",
        help="What drawings call the classes: bad,good in their order, or 0=bad,1=good.",
    ),
]
EngineOption = Annotated[
    EngineName,
    typer.Option(
        "--engine",
        help="Native code where it is faster, wherever it can run, or nowhere.",
    ),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Any setting of a recipe, such as l2=1e-4. Repeatable."
    ),
]
ServedParserOption = Annotated[
    str | None,
    typer.Option(
        metavar="english|balanced|FILE",
        help="Lets a model that was trained on trees take text. By default its own.",
    ),
]
ImportOption = Annotated[
    list[str] | None,
    typer.Option(
        "--import",
        metavar="FILE.py",
        help="Run this file first, so that its cells and tasks work by name. Repeatable.",
    ),
]
