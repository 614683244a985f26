"""`treenlp compare`."""

from typing import Annotated, Any

import typer

from keras_treenlp.cli.console import show
from keras_treenlp.cli.imports import import_files
from keras_treenlp.cli.options import (
    BinaryOption,
    DataArgument,
    DevOption,
    EngineOption,
    EpochsOption,
    ImportOption,
    JsonOption,
    MonitorOption,
    RecipeOption,
    SetOption,
    TaskOption,
    VectorsOption,
    reads_data,
)
from keras_treenlp.cli.settings import recipe_from_options
from keras_treenlp.cli.terminal import Terminal
from keras_treenlp.experiments.compare import compare as compare_models


@reads_data()
def compare(
    data: DataArgument,
    models: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME...",
            help="Cells, baselines or .toml recipes, with spaces or commas between. By default the "
            "recipe's model.",
        ),
    ] = None,
    # An option takes one value, so the names after the first arrive as arguments.
    more_models: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="NAME")] = None,
    task: TaskOption = None,
    seeds: Annotated[
        int, typer.Option(metavar="N", min=1, max=1000, help="Runs for each model.")
    ] = 3,
    out: Annotated[
        str, typer.Option(metavar="DIR", help="Where each run's model and scores are kept.")
    ] = "comparison",
    split: Annotated[str, typer.Option(help="What to score: train, dev or test.")] = "test",
    dev: DevOption = None,
    test: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="By default the test split, or a tenth of DATA."),
    ] = None,
    vectors: VectorsOption = None,
    recipe_file: RecipeOption = None,
    epochs: EpochsOption = None,
    binary: BinaryOption = False,
    monitor: MonitorOption = None,
    assignments: SetOption = None,
    imports: ImportOption = None,
    engine: EngineOption = "auto",
    as_json: JsonOption = False,
    **reading: Any,
) -> None:
    """Train several models over several seeds, and test which is best. Resumes after a kill."""
    import_files(imports)
    names = None
    if models or more_models:
        names = " ".join([*(models or ()), *(more_models or ())]).replace(",", " ").split()
    settings = {"task": task, "epochs": epochs, "binary": binary or None, "monitor": monitor}
    recipe = recipe_from_options(recipe_file, assignments, **settings)
    with Terminal("Interrupted. The same command resumes.") as terminal:
        comparison = compare_models(
            data,
            names,
            seeds=seeds,
            out=out,
            split=split,
            dev=dev,
            test=test,
            recipe=recipe,
            vectors=vectors,
            engine=engine,
            code_files=imports or (),
            progress=terminal,
            **reading,
        )
    show(comparison, as_json)
    if any(run["status"] == "diverged" for run in comparison["runs"]):
        raise typer.Exit(1)
