"""`treenlp tune`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from keras_treenlp.cli.console import plain, print_json, results, tell
from keras_treenlp.cli.imports import import_files
from keras_treenlp.cli.options import (
    BracketsOption,
    DataArgument,
    DevOption,
    EncodingOption,
    EpochsOption,
    FormatOption,
    IgnoreLabelOption,
    ImportOption,
    JsonOption,
    ModelOption,
    MonitorOption,
    SeedOption,
    SetOption,
    TextColumnsOption,
    VectorsOption,
)
from keras_treenlp.cli.runtime import start_tensorflow
from keras_treenlp.cli.settings import recipe_from_options
from keras_treenlp.cli.texts import ParserOption, Parsing, TooLongOption, column_names
from keras_treenlp.data.sources import SST, Source
from keras_treenlp.tuning.outputs import BEST, PLOT, TABLE, trial_rows
from keras_treenlp.tuning.record import Search
from keras_treenlp.tuning.space import read_space


def tune(
    data: DataArgument,
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder of the search.")],
    trials: Annotated[
        int, typer.Option(min=1, metavar="N", help="Trials in all. More extends a search.")
    ] = 20,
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
    format: FormatOption = None,
    brackets: BracketsOption = "label",
    columns: TextColumnsOption = None,
    encoding: EncodingOption = "utf-8",
    ignore_label: IgnoreLabelOption = None,
    parser: ParserOption = None,
    too_long: TooLongOption = "refuse",
    as_json: JsonOption = False,
) -> None:
    """Search for better settings. After a kill, the same command resumes."""
    options = {"model": model, "epochs": epochs, "monitor": monitor, "seed": seed}
    recipe = recipe_from_options(recipe_file, assignments, **options)
    typed = recipe_from_options(None, assignments, **options).given()
    if seed is None:
        del typed["seed"]  # The default must not beat the seed of a file.
    entries = read_space(space)
    parsing = Parsing(parser, too_long)
    if SST in (data, dev):
        start_tensorflow()
    train, dev_trees = Source(
        data, format, brackets, encoding, column_names(columns), parsing, ignore_label=ignore_label
    ).train_and_dev(dev)
    import_files(imports)
    from keras_treenlp.tuning import TreeHyperModel, run_search

    hypermodel = TreeHyperModel(
        train, space=entries, recipe=recipe, vectors=vectors, parser=parsing.parser, **typed
    )
    search = run_search(hypermodel, dev_trees, out, trials, tuner, tell)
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
