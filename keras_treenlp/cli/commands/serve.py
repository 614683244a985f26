"""`treenlp serve`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from keras_treenlp.cli.console import tell
from keras_treenlp.cli.imports import import_files
from keras_treenlp.cli.options import EngineOption, ImportOption, ModelArgument, ServedParserOption
from keras_treenlp.errors import InputError, shorten
from keras_treenlp.tasks import ModelFile


def serve(
    model: ModelArgument,
    host: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="Where to listen. 0.0.0.0 lets other machines in."),
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")
    ] = 8501,
    name: Annotated[
        str | None,
        typer.Option(help="The model's name in the routes. By default its file's, less .keras."),
    ] = None,
    model_version: Annotated[
        int, typer.Option(min=0, metavar="N", help="The model's version in the routes.")
    ] = 1,
    parser: ServedParserOption = None,
    engine: EngineOption = "auto",
    imports: ImportOption = None,
) -> None:
    """Answer TF Serving's REST requests, and show a page to type into. Prints its address."""
    # These take a tenth of a second, which the other commands are spared.
    from keras_treenlp.runtime.server.app import Service
    from keras_treenlp.runtime.server.listening import listen, run, url_of

    import_files(imports)
    saved = ModelFile(model, engine)
    saved.task.check_options(parser=parser)
    name = Path(model).stem if name is None else name
    if not name or "/" in name or ":" in name:
        raise InputError(f"{shorten(name)} cannot stand in a route. Pass a --name without / or :.")
    with listen(host, port) as listener:
        predictor = saved.predictor if parser is None else saved.predictor.with_parser(parser)
        explain = predictor.explain if "phrases" in saved.task.options else None
        service = Service(name, model_version, saved.task.endpoints(predictor), explain)

        def announce() -> None:
            url = url_of(listener)
            print(url)
            tell(f"Open that address, or POST to {url}/v1/models/{name}:predict. Ctrl-C stops.")

        run(service.app, listener, announce)
    if service.has_dropped_work:
        os._exit(0)  # An ordinary exit would wait for its thread, which cannot be interrupted.
