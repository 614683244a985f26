"""`treenlp export`."""

from typing import Annotated

import typer

from keras_treenlp.cli.console import plain, tell
from keras_treenlp.cli.imports import import_files
from keras_treenlp.cli.options import ImportOption, ModelArgument, ServedParserOption
from keras_treenlp.presets import check_parser_exists
from keras_treenlp.serving.folders import base_folder, write_next_version
from keras_treenlp.tasks import ModelFile


def export(
    model: ModelArgument,
    folder: Annotated[
        str, typer.Argument(metavar="DIR", help="The model's base path, which holds its versions.")
    ],
    parser: ServedParserOption = None,
    imports: ImportOption = None,
) -> None:
    """Write the next version of a SavedModel for TF Serving, and print its path."""
    import_files(imports)
    saved = ModelFile(model)
    saved.task.check_options(parser=parser)
    if parser is not None:
        check_parser_exists(parser)
    base = base_folder(folder)
    version = write_next_version(base, lambda scratch: saved.model.export(scratch, parser=parser))
    tell("The export answers as the Keras model does.")
    print(plain(version))
