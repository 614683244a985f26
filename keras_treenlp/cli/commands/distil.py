"""`treenlp distil`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from keras_treenlp.cli.console import plain, print_json, tell
from keras_treenlp.cli.imports import import_files
from keras_treenlp.cli.options import (
    ClassNamesOption,
    EngineOption,
    EpochsOption,
    ImportOption,
    InitOption,
    JsonOption,
    RecipeOption,
    SeedOption,
    SetOption,
    VectorsOption,
    reads_data,
)
from keras_treenlp.cli.settings import read_class_names, recipe_from_options
from keras_treenlp.cli.terminal import Terminal
from keras_treenlp.distillation.distil import distil as distil_to_file
from keras_treenlp.experiments.arguments import check_output


@reads_data(but=("target",))
def distil(
    data: Annotated[str, typer.Argument(metavar="TEXTS", help="A text on each line, or any DATA.")],
    teacher: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="A classifier or a sentence encoder: a name on the Hugging Face hub, or a folder.",
        ),
    ],
    out: Annotated[str, typer.Option(metavar="M.keras", help="Where to save the tree model.")],
    phrase_share: Annotated[
        float,
        typer.Option(
            metavar="SHARE", help="Score every word and whole text, and this share of the rest."
        ),
    ] = 1.0,
    use_labels: Annotated[
        bool,
        typer.Option(
            "--use-labels", help="Where TEXTS has a label, learn that instead of a score."
        ),
    ] = False,
    scores: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Keep the teacher's scores here, for other runs."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A cell. By default the recipe's, or tree_lstm."),
    ] = None,
    vectors: VectorsOption = None,
    init: InitOption = None,
    recipe_file: RecipeOption = None,
    epochs: EpochsOption = None,
    seed: SeedOption = None,
    assignments: SetOption = None,
    class_names: ClassNamesOption = None,
    imports: ImportOption = None,
    engine: EngineOption = "auto",
    as_json: JsonOption = False,
    **reading: Any,
) -> None:
    """Teach a tree model what a transformer says of each phrase. Resumes after a kill."""
    import_files(imports)
    recipe = recipe_from_options(recipe_file, assignments, model=model, epochs=epochs, seed=seed)
    for option, output in {"--out": out, "--scores": scores}.items():
        check_output(option, output, recipe_file)
    with Terminal("Interrupted. The same command resumes.") as terminal:
        learnt = distil_to_file(
            data,
            teacher,
            out,
            recipe=recipe,
            vectors=vectors,
            init=init,
            phrase_share=phrase_share,
            use_labels=use_labels,
            scores=scores,
            class_names=read_class_names(class_names),
            engine=engine,
            code_files=imports or (),
            progress=terminal,
            **reading,
        )
        outcome = learnt.outcome
        if outcome.ending != "finished":
            tell(outcome.why_it_ended(Path(out)))
        if outcome.ending not in ("finished", "stopped_early"):
            raise typer.Exit(1)
    classes = getattr(learnt, "classes", [])
    if as_json:
        best = {"best_epoch": outcome.best_epoch, "dev": outcome.dev_scores}
        print_json({"out": out, "teacher": teacher, "classes": classes, **best})
        return
    use = f'explain "Your text." --model {out}' if classes else f"train DATA --init {out}"
    print(plain(f"Saved epoch {outcome.best_epoch} to {out}. Next: treenlp {use}"))
