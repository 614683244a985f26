"""`treenlp pretrain`."""

from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from keras_treenlp.cli.console import counted, messages, plain, print_json, tell
from keras_treenlp.cli.imports import import_files
from keras_treenlp.cli.inference import check_model_exists
from keras_treenlp.cli.options import (
    BracketsOption,
    EncodingOption,
    EpochsOption,
    FormatOption,
    ImportOption,
    InitOption,
    JsonOption,
    ModelOption,
    RecipeOption,
    SeedOption,
    SetOption,
    TextColumnsOption,
    VectorsOption,
)
from keras_treenlp.cli.outputs import check_output
from keras_treenlp.cli.runtime import start_tensorflow
from keras_treenlp.cli.settings import recipe_from_options
from keras_treenlp.cli.texts import ParserOption, TooLongOption, column_names
from keras_treenlp.data.sources import SST, Source
from keras_treenlp.errors import InputError
from keras_treenlp.presets import ENGLISH, check_parser_exists
from keras_treenlp.trees.texts import Text


def pretrain(
    data: Annotated[
        str,
        typer.Argument(metavar="TEXT", help="A text on each line, or any DATA. Labels are unread."),
    ],
    out: Annotated[str, typer.Option(metavar="P.keras", help="For `treenlp train --init`.")],
    objective: Annotated[
        Literal["cooccurrence", "contrastive", "autoencoder"],
        typer.Option(help="The first two learn words, and the last a cell too."),
    ],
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
    format: FormatOption = None,
    brackets: BracketsOption = "label",
    columns: TextColumnsOption = None,
    encoding: EncodingOption = "utf-8",
    parser: ParserOption = None,
    too_long: TooLongOption = "refuse",
    as_json: JsonOption = False,
) -> None:
    """Learn from text without labels, which need not fit in memory."""
    settings = {"objective": objective, "model": model, "epochs": epochs, "seed": seed}
    recipe = recipe_from_options(recipe_file, assignments, task="pretrain", **settings)
    if Path(out).suffix != ".keras":
        raise InputError(f"--out needs a name that ends in .keras. Received: {out}")
    inputs = [data, vectors, init, recipe_file, parser]
    check_output("--out", out, *inputs)
    check_output("--vectors-out", vectors_out, *inputs)
    if vectors_out is not None and Path(vectors_out).resolve() == Path(out).resolve():
        raise InputError("--vectors-out and --out name the same file. Change one.")
    check_parser_exists(parser or ENGLISH)
    if init is not None:
        check_model_exists(init)
    if data == SST:
        start_tensorflow()
    source = Source(data, format, brackets, encoding, column_names(columns))
    examples = source.examples(labels="ignored")
    examples = chain([next(examples)], examples)  # A bad file shows before TensorFlow starts.
    import_files(imports)
    import keras

    from keras_treenlp.cli.progress import EpochBar
    from keras_treenlp.models.pretraining import pretrain as learn

    losses: list[float] = []

    class Keep(keras.callbacks.Callback):
        def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
            if not self.model.stop_training:  # as after a loss that is not a number
                self.model.save(out)
                losses.append(logs["loss"])
                tell(f"Epoch {epoch + 1}/{recipe.epochs}  loss {logs['loss']:.4f}")

    tell(f"Reading {data}.")
    with closing(EpochBar()) as bar:
        learnt = learn(
            (each if isinstance(each, Text) else each.tree for each in examples),
            vectors=vectors,
            init=init,
            recipe=recipe,
            parser=parser,
            too_long=too_long,
            callbacks=[bar, Keep()] if messages.is_interactive else [Keep()],
            verbose=0,
        )
    if learnt.diverged:
        raise typer.Exit(1)
    if not losses:
        learnt.save(out)
    if vectors_out is not None:
        learnt.save_vectors(vectors_out)
    words = len(learnt.embedding.vocabulary)
    if as_json:
        print_json({"out": out, "objective": objective, "words": words, "losses": losses})
    else:
        print(plain(f"Saved {counted(words, 'word')} to {out}. Next: treenlp train --init {out}"))
