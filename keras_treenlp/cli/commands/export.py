"""`treenlp export`."""

from typing import Annotated

import typer

from keras_treenlp.cli.console import plain, tell
from keras_treenlp.cli.inference import ModelArgument, check_model_exists, open_model
from keras_treenlp.cli.options import ImportOption
from keras_treenlp.cli.saved import saved_task
from keras_treenlp.cli.tasks import check_task_options
from keras_treenlp.presets import check_parser_exists
from keras_treenlp.serving.folders import base_folder, write_next_version


def export(
    model: ModelArgument,
    folder: Annotated[
        str, typer.Argument(metavar="DIR", help="The model's base path, which holds its versions.")
    ],
    parser: Annotated[
        str | None,
        typer.Option(
            metavar="english|balanced|FILE",
            help="Lets a classifier that was trained on trees take text. By default its own.",
        ),
    ] = None,
    imports: ImportOption = None,
) -> None:
    """Write the next version of a SavedModel for TF Serving, and print its path."""
    check_model_exists(model)
    check_task_options(saved_task(model), parser=parser)
    if parser is not None:
        check_parser_exists(parser)
    base = base_folder(folder)
    loaded = open_model(model, imports)
    version = write_next_version(base, lambda scratch: loaded.export(scratch, parser=parser))
    tell("The export answers as the Keras model does.")
    print(plain(version))
