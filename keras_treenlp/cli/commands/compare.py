"""`treenlp compare`."""

from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Column, Table

from keras_treenlp.cli.console import plain, print_json, results, tell
from keras_treenlp.cli.imports import import_files
from keras_treenlp.cli.interrupts import Interrupts
from keras_treenlp.cli.options import (
    BinaryOption,
    BracketsOption,
    DataArgument,
    DevOption,
    EncodingOption,
    EpochsOption,
    FormatOption,
    IgnoreLabelOption,
    ImportOption,
    JsonOption,
    MonitorOption,
    RecipeOption,
    SetOption,
    TextColumnsOption,
    VectorsOption,
)
from keras_treenlp.cli.runtime import start_tensorflow
from keras_treenlp.cli.settings import recipe_from_options
from keras_treenlp.cli.texts import ParserOption, Parsing, TooLongOption, column_names
from keras_treenlp.data.hold_out import hold_out_known, root_labels, tree_labels
from keras_treenlp.data.sources import SST, Source
from keras_treenlp.errors import InputError
from keras_treenlp.experiments.fingerprint import digest_inputs
from keras_treenlp.files import make_folder
from keras_treenlp.io.splits import split_called
from keras_treenlp.reports.comparison import METHOD, METRICS, compare_runs
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.trees import Tree


def compare(
    data: DataArgument,
    models: Annotated[
        list[str],
        typer.Option(metavar="NAME...", help="Cells or baselines, with spaces or commas between."),
    ],
    # An option takes one value, so the names after the first arrive as arguments.
    more_models: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="NAME")] = None,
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
    format: FormatOption = None,
    brackets: BracketsOption = "label",
    columns: TextColumnsOption = None,
    encoding: EncodingOption = "utf-8",
    ignore_label: IgnoreLabelOption = None,
    parser: ParserOption = None,
    too_long: TooLongOption = "refuse",
    as_json: JsonOption = False,
) -> None:
    """Train several models over several seeds, and test which is best. Resumes after a kill."""
    names = list(dict.fromkeys(" ".join(models + (more_models or [])).replace(",", " ").split()))
    if not names:
        raise InputError("--models needs one or more names, such as --models rnn rntn.")
    split = split_called(split)
    if test is not None and split != "test":
        raise InputError(f"--split {split} would leave --test unused. Keep one of them.")
    shared = recipe_from_options(
        recipe_file, assignments, epochs=epochs, binary=binary or None, monitor=monitor
    ).given()
    if vectors is not None:
        shared.pop("embedding_dim", None)
    plan = [
        Recipe.resolve(shared, model=name, seed=shared["seed"] + offset)
        for offset, name in product(range(seeds), names)
    ]
    parsing = Parsing(parser, too_long)
    with Interrupts() as interrupts:
        inputs = digest_inputs(vectors, imports)
        if vectors is not None and Path(vectors).is_fifo():
            raise InputError(f"{vectors} is a pipe, and each run reads the vectors. Name a file.")
        if SST in (data, dev, test):
            start_tensorflow()
        train, scored = _read(
            Source(
                data,
                format,
                brackets,
                encoding,
                column_names(columns),
                parsing,
                ignore_label=ignore_label,
            ),
            dev,
            test,
            split,
        )
        folder = make_folder(out)
        import_files(imports)
        from keras_treenlp.cli.compare_runs import Runs

        runs = Runs(folder, train, scored, vectors, inputs, interrupts, parsing.parser)
        for recipe in plan[: len(names)]:
            runs.check(recipe)
        finished = []
        for number, recipe in enumerate(plan, 1):
            tell(f"Run {number}/{len(plan)}: {recipe.model}, seed {recipe.seed}")
            finished.append(runs.finish(recipe))
    comparison = {"trees": len(scored[split]), **compare_runs(finished, split)}
    if as_json:
        print_json(comparison)
    else:
        _show(comparison)
    diverged = [run for run in finished if run["status"] == "diverged"]
    for run in diverged:
        counted = f"counts with its epoch {run['best_epoch']}" if run[split] else "is left out"
        tell(f"Warning: {run['model']} diverged with seed {run['seed']}, and {counted}.")
    if diverged:
        raise typer.Exit(1)


def _read(
    source: Source, dev: str | None, test: str | None, split: str
) -> tuple[list[Tree], dict[str, list[Tree]]]:
    """The trees to train on and, by split, those to score. All runs get the same."""
    train, dev_trees = source.train_and_dev(dev)
    scored = {"dev": dev_trees}
    if split == "train":
        scored[split] = train
    elif test is not None:
        scored[split] = replace(source, data=test).read(default="test", known=root_labels(train))
    elif split == "test" and split in source.splits():
        scored[split] = source.read(split, known=root_labels(train))
    elif split == "test":
        train, scored[split] = hold_out_known(train, tree_labels)
        if not scored[split]:
            raise InputError("Too few trees to hold some out for the test. Pass --test FILE.")
        tell(f"There is no test split, so {len(scored[split]):,} of the trees are held out as one.")
    return train, scored


def _show(comparison: dict[str, Any]) -> None:
    rows = comparison["models"]
    metrics = [metric for metric in METRICS if any(row[metric] for row in rows)]
    titles = ["Seeds", *(METRICS[metric] for metric in metrics), "Time", "p"]
    columns = (Column(title, justify="right", no_wrap=True) for title in titles)
    table = Table(Column("Model", overflow="fold"), *columns, box=None, pad_edge=False)
    for row in rows:
        p = "" if row["p_value"] is None else f"{row['p_value']:.2g}"
        table.add_row(
            plain(row["model"]),
            str(row["seeds"]),
            *(_percent(row[metric]) for metric in metrics),
            "" if row["seconds"] is None else f"{row['seconds']:,.0f} s",
            "best" if row["model"] == comparison["best"] else p,
        )
    results.print(f"Accuracy in % on {comparison['trees']:,} {comparison['split']} trees\n")
    results.print(table)
    results.print(f"\n±: {METHOD['interval']}\nTime: Mean training time of a run.")
    results.print(f"p: {METHOD['p_value']}")


def _percent(figure: dict[str, Any] | None) -> str:
    if figure is None:
        return ""
    mean, interval = figure["mean"], figure["interval"]
    return f"{100 * mean:.1f}" + (f" ± {100 * (interval[1] - mean):.1f}" if interval else "")
