"""`treenlp pretrain`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from keras_treenlp.cli.console import plain, print_json, tell
from keras_treenlp.cli.imports import import_files
from keras_treenlp.cli.options import (
    EngineOption,
    EpochsOption,
    ImportOption,
    InitOption,
    JsonOption,
    ModelOption,
    RecipeOption,
    SeedOption,
    SetOption,
    VectorsOption,
    reads_data,
)
from keras_treenlp.cli.settings import recipe_from_options
from keras_treenlp.cli.terminal import Terminal
from keras_treenlp.errors import counted
from keras_treenlp.experiments.arguments import check_output
from keras_treenlp.experiments.pretrain import pretrain_to_file
from keras_treenlp.tasks import ReadingOptions, Source
from keras_treenlp.training.recipe import ObjectiveName


@reads_data(but=("target", "ignore_label"))
def pretrain(
    data: Annotated[
        str,
        typer.Argument(metavar="TEXT", help="A text on each line, or any DATA. Labels are unread."),
    ],
    out: Annotated[str, typer.Option(metavar="P.keras", help="For `treenlp train --init`.")],
    objective: Annotated[
        ObjectiveName,
        typer.Option(
            help="All learn words. autoencoder adds a cell, rbm hidden layers, and "
            "language_model an LSTM that scores texts."
        ),
    ],
    dev: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Texts to choose a language model's best epoch by. By default the dev split, or "
            "a tenth of TEXT, up to 2,000 texts.",
        ),
    ] = None,
    vectors_out: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also write the words as word2vec text.")
    ] = None,
    model: ModelOption = None,
    vectors: VectorsOption = None,
    init: InitOption = None,
    recipe_file: RecipeOption = None,
    epochs: EpochsOption = None,
    seed: SeedOption = None,
    assignments: SetOption = None,
    imports: ImportOption = None,
    engine: EngineOption = "auto",
    as_json: JsonOption = False,
    **reading: Any,
) -> None:
    """Learn from text without labels, which need not fit in memory. Resumes after a kill."""
    import_files(imports)
    settings = {"objective": objective, "model": model, "epochs": epochs, "seed": seed}
    recipe = recipe_from_options(recipe_file, assignments, task="pretrain", **settings)
    for option, output in {"--out": out, "--vectors-out": vectors_out}.items():
        check_output(option, output, data, dev, vectors, init, recipe_file, reading["parser"])
    with Terminal() as terminal:
        learnt, outcome = pretrain_to_file(
            Source(data, ReadingOptions(**reading)),
            out,
            recipe,
            dev=dev,
            vectors=vectors,
            init=init,
            vectors_out=vectors_out,
            engine=engine,
            code_files=imports or (),
            progress=terminal,
        )
        if outcome.ending != "finished":
            tell(outcome.why_it_ended(Path(out)))
            raise typer.Exit(1)
    words, losses = len(learnt.embedding.vocabulary), [row["loss"] for row in outcome.history]
    dev_scores = outcome.dev_scores
    if as_json:
        best = {"best_epoch": outcome.best_epoch, "dev": dev_scores} if dev_scores else {}
        print_json({"out": out, "objective": objective, "words": words, "losses": losses, **best})
        return
    if dev_scores:
        score = dev_scores[outcome.monitor]
        print(f"Kept epoch {outcome.best_epoch}, with a {outcome.monitor} of {score:.2f} on dev.")
    print(plain(f"Saved {counted(words, 'word')} to {out}. Next: treenlp train --init {out}"))
