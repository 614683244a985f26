"""`treenlp tune`."""

import warnings
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from keras_treenlp.cli.console import plain, print_json, results, tell
from keras_treenlp.cli.imports import import_files
from keras_treenlp.cli.options import (
    DataArgument,
    DevOption,
    EngineOption,
    EpochsOption,
    ImportOption,
    JsonOption,
    ModelOption,
    MonitorOption,
    SeedOption,
    SetOption,
    TaskOption,
    VectorsOption,
    reads_data,
)
from keras_treenlp.cli.settings import recipe_from_options, typed_settings
from keras_treenlp.cli.terminal import Terminal
from keras_treenlp.experiments.arguments import choose_task
from keras_treenlp.tasks import Parsing, ReadingOptions, Source
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.tuning.outputs import BEST, PLOT, TABLE, trial_rows
from keras_treenlp.tuning.record import Search
from keras_treenlp.tuning.space import read_space


@reads_data()
def tune(
    data: DataArgument,
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder of the search.")],
    trials: Annotated[
        int, typer.Option(min=1, metavar="N", help="Trials in all. More extends a search.")
    ] = 20,
    task: TaskOption = None,
    model: ModelOption = None,
    dev: DevOption = None,
    vectors: VectorsOption = None,
    epochs: EpochsOption = None,
    recipe_file: Annotated[
        str | None, typer.Option("--recipe", metavar="FILE", help="Settings to fix, in TOML.")
    ] = None,
    space: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Changes what is searched, in TOML: a value fixes a setting, a list gives its "
            "choices, and {min, max, log} its range.",
        ),
    ] = None,
    tuner: Annotated[
        Literal["random", "bayesian", "hyperband"], typer.Option(help="How trials are chosen.")
    ] = "random",
    monitor: MonitorOption = None,
    seed: SeedOption = None,
    assignments: SetOption = None,
    imports: ImportOption = None,
    engine: EngineOption = "auto",
    as_json: JsonOption = False,
    **reading: Any,
) -> None:
    """Search for better settings. After a kill, the same command resumes."""
    import_files(imports)
    options = {"task": task, "model": model, "epochs": epochs, "monitor": monitor, "seed": seed}
    recipe = recipe_from_options(recipe_file, assignments, **options)
    # What is typed beats the space, which beats the file.
    typed = Recipe(**typed_settings(assignments, **options)).given()
    entries = {name: each for name, each in read_space(space).items() if name not in typed}
    how = ReadingOptions(**reading)
    source = Source(data, how, Parsing(how, for_training=True))
    source.parsing.track = Terminal().track
    chosen, recipe = choose_task(source, recipe, {})
    train, dev_examples = chosen.train_and_dev(source, dev)
    from keras_treenlp.tuning import TreeHyperModel, run_search

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"examples\[")  # Reading has told of them, by line.
        hypermodel = TreeHyperModel(
            train,
            space=entries,
            recipe=recipe,
            vectors=vectors,
            parser=source.parsing.parser,
            engine=engine,
        )
    with Terminal("Interrupted. The same command resumes."):
        search = run_search(hypermodel, dev_examples, out, trials, tuner, tell)
    if search is None:
        return
    _report(search, Path(out), as_json)
    if search.best is None:
        tell("No trial has a score. Try lower rates, clip_norm = 5.0, or a smaller model.")
        raise typer.Exit(1)


def _report(search: Search, folder: Path, as_json: bool) -> None:
    rows, best = trial_rows(search), search.best
    if as_json:
        recipe = search.recipe(best).to_dict() if best else None
        print_json({"monitor": search.monitor, "trials": rows, "best_recipe": recipe})
        return
    _print_table(rows)
    if best:
        print(plain(f"Best: trial {best.number}, dev {search.monitor} {best.score:.4f}"))
        print(plain(f"Recipe: {folder / BEST}"))
    print(plain(f"Trials: {folder / TABLE} and {folder / PLOT}"))


def _print_table(rows: list[dict[str, Any]]) -> None:
    """Columns that a terminal has no room for go on in a block below. Rich would cut them."""
    columns = [[name, *(_shown(row[name]) for row in rows)] for name in rows[0]]
    first, *rest = ([text.rjust(max(map(len, each))) for text in each] for each in columns)
    blocks = [first]
    for column in rest:
        if results.is_terminal and len(f"{blocks[-1][0]}  {column[0]}") > results.width:
            blocks.append(first)
        blocks[-1] = [f"{line}  {text}" for line, text in zip(blocks[-1], column, strict=True)]
    for block in blocks:
        print(*block, "", sep="\n")


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    return "-" if value is None else plain(value)
