"""`treenlp train`."""

import dataclasses
import functools
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from keras_treenlp.cli.console import counted, plain, print_json, tell
from keras_treenlp.cli.imports import import_files
from keras_treenlp.cli.inference import check_model_exists, open_model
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
    InitOption,
    JsonOption,
    ModelOption,
    MonitorOption,
    RecipeOption,
    SeedOption,
    SetOption,
    VectorsOption,
)
from keras_treenlp.cli.outputs import check_output
from keras_treenlp.cli.runtime import start_tensorflow
from keras_treenlp.cli.settings import recipe_from_options
from keras_treenlp.cli.tasks import (
    ColumnsOption,
    TargetOption,
    TaskOption,
    check_task_options,
    make_model,
    training_source,
)
from keras_treenlp.cli.texts import ParserOption, Parsing, TooLongOption, column_names
from keras_treenlp.data.sources import SST, Source
from keras_treenlp.errors import InputError
from keras_treenlp.experiments.fingerprint import digest_examples, digest_file, digest_inputs
from keras_treenlp.experiments.resume import RunFolder
from keras_treenlp.files import make_folder
from keras_treenlp.io.format_names import Format, choose_format
from keras_treenlp.presets import ENGLISH, model_file
from keras_treenlp.reports.history import history_files
from keras_treenlp.training.outcome import Outcome
from keras_treenlp.training.recipe import Recipe


def _setting(names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(names, help=help, metavar=metavar, rich_help_panel="Common settings")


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
        typer.Option(metavar="FILE", help="Texts or trees to learn to reconstruct, beside DATA."),
    ] = None,
    unlabelled_format: Annotated[
        Format | None,
        typer.Option(help="The --format of that file.", rich_help_panel="Reading DATA"),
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
    class_names: Annotated[
        str | None,
        typer.Option(
            metavar="NAMES",
            help="What drawings call the classes: bad,good in their order, or 0=bad,1=good.",
        ),
    ] = None,
    assignments: SetOption = None,
    imports: ImportOption = None,
    tensorboard: Annotated[
        str | None, typer.Option(metavar="DIR", help="Also write TensorBoard logs here.")
    ] = None,
    format: FormatOption = None,
    brackets: BracketsOption = "label",
    columns: ColumnsOption = None,
    target: TargetOption = None,
    encoding: EncodingOption = "utf-8",
    ignore_label: IgnoreLabelOption = None,
    parser: ParserOption = None,
    too_long: TooLongOption = "refuse",
    as_json: JsonOption = False,
) -> None:
    """Train a model and keep its best epoch. After a kill, the same command resumes."""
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
    check_task_options(
        recipe.task,
        target=target,
        parser=parser,
        class_names=class_names,
        unlabelled=unlabelled,
        ignore_label=ignore_label,
    )
    if init is not None:
        check_model_exists(init)

    @functools.cache
    def origin() -> Any:
        """Runs the user's files, and opens the model to start from, if there is one."""
        if init is not None:
            return open_model(init, imports)
        import_files(imports)
        return None

    parsing = Parsing(parser, too_long, lambda: getattr(origin(), "parser", None) or ENGLISH)
    with Interrupts() as interrupts, RunFolder.claim(out) as folder:
        for output in (folder.out, *history_files(folder.out)):
            check_output("--out", output, data, dev, vectors, init, unlabelled, recipe_file, parser)
        if tensorboard is not None:
            make_folder(tensorboard)
        inputs = dict(digest_inputs(vectors, imports))
        inputs["model to start from"] = init and digest_file(model_file(init))
        if SST in (data, dev, unlabelled):
            start_tensorflow()
        source = training_source(
            recipe.task, data, format, brackets, columns, target, encoding, parsing, ignore_label
        )
        examples, dev_examples = source.train_and_dev(dev)
        start = origin()
        from keras_treenlp.cli.fitting import fit_and_report
        from keras_treenlp.models.shared_vectors import parser_vectors

        if fixed_vectors and not (vectors or init or parser_vectors(parsing.parser)):
            raise InputError("--fixed-vectors needs pretrained vectors. Add --vectors FILE.")
        names = _class_names(class_names)
        carried = parsing.parser  # Unlabelled text alone gives the model no parser.
        corpus = None
        if unlabelled is not None:
            texts = Source(unlabelled, unlabelled_format, brackets, encoding)
            corpus = _corpus(texts, columns if recipe.task == "classify" else None, parsing)
            inputs["unlabelled text"] = digest_examples(corpus)
        network = make_model(
            examples, recipe, vectors, start, corpus, parser=carried, class_names=names
        )
        sizes = {
            "train_examples": len(network.usable_examples(examples)),
            "dev_examples": len(network.usable_examples(dev_examples)),
        }
        name = {"tag": "a tagger", "parse": "a parser"}.get(recipe.task, network.recipe.model)
        tell(
            f"Training {name} on {counted(sizes['train_examples'], 'example')}, and picking the "
            f"best epoch by {network.recipe.monitor} on {sizes['dev_examples']:,}."
        )
        identity = {"data": digest_examples(examples, dev_examples), **inputs}
        identity["recipe"] = network.recipe.to_dict()
        outcome = fit_and_report(
            network, examples, dev_examples, folder, identity, interrupts, tensorboard
        )
        if outcome.ending != "interrupted":
            folder.discard_state()
        _report(outcome, folder.out, network.recipe, sizes, as_json)
    if outcome.ending == "diverged":
        raise typer.Exit(1)


def _corpus(source: Source, table_columns: str | None, parsing: Parsing) -> Any:
    """The unlabelled text. If it is a table, its columns are named as those of DATA."""
    from keras_treenlp.data.corpus import Corpus

    if choose_format(source.data, source.format) == "table":
        named = {kind: name for kind, name in column_names(table_columns).items() if kind != "id"}
        source = dataclasses.replace(source, columns=named)
    return Corpus(each.tree for each in parsing(source.examples(labels="ignored")))


def _class_names(option: str | None) -> list[str] | dict[str, str] | None:
    if option is None:
        return None
    names = [name.strip() for name in option.split(",")]
    if not all("=" in name for name in names):
        return names
    return {label.strip(): name.strip() for label, _, name in (n.partition("=") for n in names)}


def _report(
    outcome: Outcome, out: Path, recipe: Recipe, sizes: dict[str, int], as_json: bool
) -> None:
    if outcome.ending != "finished":
        tell(_why_it_ended(outcome, out))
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
                "seconds": outcome.seconds,
                **sizes,
                "history": outcome.history,
                "recipe": recipe.to_dict(),
            }
        )
    elif outcome.best_epoch:
        scores = ", ".join(f"{name} {value:.4f}" for name, value in outcome.dev_scores.items())
        print(plain(f"Saved epoch {outcome.best_epoch} of {len(outcome.history)} to {out}"))
        print(plain(f"Dev: {scores}"))
        print(plain(f"History: {table} and {plot}"))


def _why_it_ended(outcome: Outcome, out: Path) -> str:
    done = len(outcome.history)
    if outcome.ending == "stopped_early":
        return f"Stopped early after epoch {done}: {outcome.monitor} no longer improved."
    if outcome.best_epoch:
        kept = f"{out} holds the best epoch so far."
    elif outcome.saved:
        kept = f"{out} holds the weights so far, which have not been scored."
    else:
        kept = f"{out} is left as it was." if out.exists() else "No model was saved."
    if outcome.ending == "diverged":
        return f"Training diverged in epoch {done + 1}. {kept}"
    return f"Interrupted in epoch {done + 1}. {kept}" + " The same command resumes." * bool(done)
