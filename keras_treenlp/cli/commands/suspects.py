"""`treenlp suspects`."""

from typing import Annotated, Any

import typer

from keras_treenlp.analysis.doubts import DOUBTS
from keras_treenlp.analysis.suspects import suspects as find_suspects
from keras_treenlp.cli.console import show
from keras_treenlp.cli.options import DataArgument, JsonOption, SplitOption, reads_data
from keras_treenlp.cli.terminal import Terminal


@reads_data(but=("target",))
def suspects(
    data: DataArgument,
    task: Annotated[
        str, typer.Option(metavar="NAME", help=f"One of {', '.join(DOUBTS)}.")
    ] = "classify",
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many rows to list.")] = 20,
    folds: Annotated[
        int, typer.Option(min=2, metavar="N", help="Parts, each judged by a model of the others.")
    ] = 5,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Deals the rows to the folds.")] = 0,
    as_json: JsonOption = False,
    split: SplitOption = None,
    **reading: Any,
) -> None:
    """List the rows of DATA that are most likely to be mislabelled."""
    with Terminal() as terminal:
        report = find_suspects(
            data,
            task=task,
            top=top,
            folds=folds,
            seed=seed,
            split=split,
            progress=terminal,
            **reading,
        )
    show(report, as_json)
