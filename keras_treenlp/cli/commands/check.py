"""`treenlp check`."""

from typing import Any

import typer

from keras_treenlp.cli.console import print_json
from keras_treenlp.cli.imports import import_files
from keras_treenlp.cli.options import (
    DataArgument,
    EngineOption,
    ImportOption,
    JsonOption,
    ModelOption,
    RecipeOption,
    SeedOption,
    SetOption,
    TaskOption,
    VectorsOption,
    reads_data,
)
from keras_treenlp.cli.settings import recipe_from_options
from keras_treenlp.experiments.check import run_checks
from keras_treenlp.tasks import ReadingOptions, Source


@reads_data()
def check(
    data: DataArgument,
    task: TaskOption = None,
    model: ModelOption = None,
    recipe_file: RecipeOption = None,
    assignments: SetOption = None,
    vectors: VectorsOption = None,
    seed: SeedOption = None,
    imports: ImportOption = None,
    engine: EngineOption = "auto",
    as_json: JsonOption = False,
    **reading: Any,
) -> None:
    """Check a model before you train it: gradients, health and overfitting. Exit 1 if one fails."""
    import_files(imports)
    recipe = recipe_from_options(recipe_file, assignments, task=task, model=model, seed=seed)
    found = {}
    source = Source(data, ReadingOptions(**reading))
    for name, result in run_checks(source, recipe, vectors, engine):
        found[name] = result
        if not as_json:
            print(result, end="\n\n")
    passed = all(found.values())
    if as_json:
        details = {name: result.to_dict() for name, result in found.items()}
        print_json({"model": recipe.model, "passed": passed, **details})
    else:
        print("All three checks passed." if passed else "A check failed.")
    raise typer.Exit(0 if passed else 1)
