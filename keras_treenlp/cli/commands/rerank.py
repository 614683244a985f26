"""`treenlp rerank`."""

from typing import Annotated, Any

import typer

from keras_treenlp.cli.console import print_json, tell
from keras_treenlp.cli.options import EngineOption, reads_data
from keras_treenlp.data.nbest import Ranking
from keras_treenlp.experiments.rerank import rerank_table
from keras_treenlp.tasks import ModelFile, ReadingOptions


@reads_data(but=("target", "ignore_label", "parser", "brackets"))
def rerank(
    model: Annotated[str, typer.Argument(metavar="LM.keras", help="A language model.")],
    data: Annotated[
        str,
        typer.Argument(metavar="TABLE", help="A row per hypothesis: its text, and its list's id."),
    ],
    score_column: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The recognizer's own score, where higher is better."),
    ] = None,
    weight: Annotated[
        float, typer.Option(help="Multiplies the log-probability before that score is added.")
    ] = 1.0,
    word_bonus: Annotated[
        float, typer.Option(help="Added for each word, since short hypotheses are more likely.")
    ] = 0.0,
    engine: EngineOption = "auto",
    **reading: Any,
) -> None:
    """Sort n-best lists with a language model, and print one line of JSON for each list."""
    saved, ranking = ModelFile(model, engine), Ranking(weight, word_bonus)
    for record in rerank_table(saved, data, ReadingOptions(**reading), score_column, ranking):
        print_json(record)
    if score_column is None:
        tell("The language model decided alone. To add the recognizer's score, use --score-column.")
