"""`treenlp check`."""

import typer

from keras_treenlp.cli.console import print_json
from keras_treenlp.cli.imports import import_files
from keras_treenlp.cli.options import (
    BracketsOption,
    DataArgument,
    EncodingOption,
    FormatOption,
    IgnoreLabelOption,
    ImportOption,
    JsonOption,
    ModelOption,
    RecipeOption,
    SeedOption,
    SetOption,
    TextColumnsOption,
    VectorsOption,
)
from keras_treenlp.cli.runtime import start_tensorflow
from keras_treenlp.cli.settings import recipe_from_options
from keras_treenlp.cli.texts import ParserOption, Parsing, TooLongOption, column_names
from keras_treenlp.data.sources import Source


def check(
    data: DataArgument,
    model: ModelOption = None,
    recipe_file: RecipeOption = None,
    assignments: SetOption = None,
    vectors: VectorsOption = None,
    seed: SeedOption = None,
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
    """Check a model before you train it: gradients, health and overfitting. Exit 1 if one fails."""
    recipe = recipe_from_options(recipe_file, assignments, model=model, seed=seed)
    parsing = Parsing(parser, too_long)
    start_tensorflow()
    import_files(imports)
    from keras_treenlp.checks.gradients import check_gradients
    from keras_treenlp.checks.health import check_health
    from keras_treenlp.checks.overfit import check_overfit
    from keras_treenlp.models.classifier_choice import make_classifier
    from keras_treenlp.models.shared_vectors import defaults_for_text
    from keras_treenlp.models.transfer import Transfer

    trees = Source(
        data, format, brackets, encoding, column_names(columns), parsing, ignore_label=ignore_label
    ).read()
    # The checks copy the model, and no gradient reaches a parser, so it is left out.
    start = Transfer(vectors)
    recipe = defaults_for_text(parsing.parser, recipe, start)
    classifier = make_classifier(trees, recipe, start.vectors)
    checks = {"gradients": check_gradients, "health": check_health, "overfit": check_overfit}
    results = {}
    for name, run in checks.items():
        results[name] = run(classifier, trees, seed=recipe.seed or 0)
        if not as_json:
            print(results[name], end="\n\n")
    passed = all(results.values())
    if as_json:
        details = {name: result.to_dict() for name, result in results.items()}
        print_json({"model": recipe.model, "passed": passed, **details})
    else:
        print("All three checks passed." if passed else "A check failed.")
    raise typer.Exit(0 if passed else 1)
