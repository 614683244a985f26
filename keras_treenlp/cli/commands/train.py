"""`treenlp train`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from keras_treenlp.cli.console import plain, print_json, tell
from keras_treenlp.cli.imports import import_files
from keras_treenlp.cli.options import (
    READING,
    BinaryOption,
    ClassNamesOption,
    DataArgument,
    DevOption,
    EngineOption,
    EpochsOption,
    ImportOption,
    InitOption,
    JsonOption,
    ModelOption,
    MonitorOption,
    RecipeOption,
    SeedOption,
    SetOption,
    TaskOption,
    VectorsOption,
    reads_data,
)
from keras_treenlp.cli.settings import read_class_names, recipe_from_options
from keras_treenlp.cli.terminal import Terminal
from keras_treenlp.experiments.arguments import check_output
from keras_treenlp.experiments.history import history_files
from keras_treenlp.experiments.outcome import Outcome
from keras_treenlp.experiments.train import train as train_model
from keras_treenlp.io.format_names import Format
from keras_treenlp.training.recipe import Recipe


def _setting(names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(names, help=help, metavar=metavar, rich_help_panel="Common settings")


@reads_data()
def train(
    data: DataArgument,
    out: Annotated[str, typer.Option(metavar="M.keras", help="The model file to write.")],
    dev: DevOption = None,
    task: TaskOption = None,
    model: ModelOption = None,
    vectors: VectorsOption = None,
    init: InitOption = None,
    unlabelled: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Texts or trees without labels, to learn from beside DATA."
        ),
    ] = None,
    unlabelled_format: Annotated[
        Format | None,
        typer.Option(help="The --format of that file.", rich_help_panel=READING),
    ] = None,
    recipe_file: RecipeOption = None,
    epochs: EpochsOption = None,
    seed: SeedOption = None,
    binary: BinaryOption = False,
    monitor: MonitorOption = None,
    fixed_vectors: Annotated[
        bool, _setting("--fixed-vectors", "Leave the pretrained vectors as they are.")
    ] = False,
    lowercase: Annotated[
        bool | None, _setting("--lowercase/--no-lowercase", "Look words up in lower case.")
    ] = None,
    units: Annotated[int | None, _setting("--units", "Width of a phrase vector.", "N")] = None,
    batch_size: Annotated[int | None, _setting("--batch-size", "Examples per step.", "N")] = None,
    learning_rate: Annotated[
        float | None, _setting("--learning-rate", "The first learning rate.", "RATE")
    ] = None,
    dropout: Annotated[
        float | None, _setting("--dropout", "Before the output; 0 turns all kinds off.", "SHARE")
    ] = None,
    class_weight: Annotated[
        Literal["none", "balanced"] | None,
        _setting("--class-weight", "With balanced, each class weighs the same in all."),
    ] = None,
    patience: Annotated[
        int | None, _setting("--patience", "Stop after so many epochs without a better one.", "N")
    ] = None,
    class_names: ClassNamesOption = None,
    assignments: SetOption = None,
    imports: ImportOption = None,
    engine: EngineOption = "auto",
    tensorboard: Annotated[
        str | None, typer.Option(metavar="DIR", help="Also write TensorBoard logs here.")
    ] = None,
    as_json: JsonOption = False,
    **reading: Any,
) -> None:
    """Train a model and keep its best epoch. After a kill, the same command resumes."""
    import_files(imports)
    recipe = recipe_from_options(
        recipe_file,
        assignments,
        task=task,
        model=model,
        epochs=epochs,
        seed=seed,
        binary=binary or None,
        monitor=monitor,
        tune_vectors=False if fixed_vectors else None,
        lowercase=lowercase,
        units=units,
        batch_size=batch_size,
        learning_rate=learning_rate,
        dropout=dropout,
        class_weight=class_weight,
        patience=patience,
    )
    check_output("--out", out, recipe_file)
    with Terminal() as terminal:
        trained = train_model(
            data,
            out,
            dev=dev,
            recipe=recipe,
            vectors=vectors,
            fixed_vectors=fixed_vectors,
            init=init,
            unlabelled=unlabelled,
            unlabelled_format=unlabelled_format,
            class_names=read_class_names(class_names),
            tensorboard=tensorboard,
            engine=engine,
            code_files=imports or (),
            progress=terminal,
            **reading,
        )
        _report(trained.outcome, Path(out), trained.recipe, as_json)
    if trained.outcome.ending == "diverged":
        raise typer.Exit(1)


def _report(outcome: Outcome, out: Path, recipe: Recipe, as_json: bool) -> None:
    if outcome.ending != "finished":
        tell(outcome.why_it_ended(out))
    table, plot = history_files(out)
    if as_json:
        print_json(
            {
                "out": str(out) if outcome.saved else None,
                "model": recipe.model,
                "status": outcome.ending,
                "epochs": len(outcome.history),
                "best_epoch": outcome.best_epoch or None,
                "resumed_after": outcome.resumed_after,
                "monitor": outcome.monitor,
                "dev": outcome.dev_scores,
                "baselines": asdict(outcome.baselines) if outcome.baselines else None,
                "seconds": outcome.seconds,
                "train_examples": outcome.train_examples,
                "dev_examples": outcome.dev_examples,
                "history": outcome.history,
                "recipe": recipe.to_dict(),
            }
        )
    elif outcome.best_epoch:
        scores = ", ".join(f"{name} {value:.4f}" for name, value in outcome.dev_scores.items())
        epochs = recipe.epochs if outcome.ending == "interrupted" else len(outcome.history)
        print(plain(f"Saved epoch {outcome.best_epoch} of {epochs} to {out}"))
        print(plain(f"Dev: {scores}"))
        print(plain(f"History: {table} and {plot}"))
