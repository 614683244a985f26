"""The `treenlp` command.

A command parses, calls the library and prints. Each loads at start-up, so none imports TensorFlow.
"""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from keras_treenlp import __version__
from keras_treenlp.cli.commands.check import check
from keras_treenlp.cli.commands.compare import compare
from keras_treenlp.cli.commands.convert import convert
from keras_treenlp.cli.commands.distil import distil
from keras_treenlp.cli.commands.drivers import drivers
from keras_treenlp.cli.commands.evaluate import evaluate
from keras_treenlp.cli.commands.explain import explain
from keras_treenlp.cli.commands.export import export
from keras_treenlp.cli.commands.predict import predict
from keras_treenlp.cli.commands.pretrain import pretrain
from keras_treenlp.cli.commands.rerank import rerank
from keras_treenlp.cli.commands.serve import serve
from keras_treenlp.cli.commands.similar import similar
from keras_treenlp.cli.commands.stats import stats
from keras_treenlp.cli.commands.suspects import suspects
from keras_treenlp.cli.commands.train import train
from keras_treenlp.cli.commands.tune import tune
from keras_treenlp.cli.console import discard_output, tell
from keras_treenlp.cli.runtime import prepare_tensorflow
from keras_treenlp.cli.terminal import Terminal
from keras_treenlp.errors import InputError

_NOT_FOR_SERVING = {
    "keras",
    "keras_tuner",
    "matplotlib",
    "openpyxl",
    "pyarrow",
    "requests",
    "scipy",
    "tensorflow",
    "tensorflow_datasets",
    "tensorflow_serving",
}
_CLOSED_PIPE = 141  # What a shell reports for any program whose reader has left.


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """Ends any command tidily on Ctrl-C, on SIGTERM, and when its output is no longer read."""
        try:
            with Terminal():
                return super().invoke(ctx)
        except BrokenPipeError:
            discard_output()
            raise typer.Exit(_CLOSED_PIPE) from None


app = typer.Typer(
    cls=_Commands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(train)
app.command()(evaluate)
app.command()(predict)
app.command()(explain)
app.command()(drivers)
app.command()(suspects)
app.command()(serve)
app.command()(export)
app.command()(compare)
app.command()(stats)
app.command()(convert)
app.command()(check)
app.command()(tune)
app.command()(pretrain)
app.command()(rerank)
app.command()(distil)
app.command()(similar)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"treenlp {__version__}")
        raise typer.Exit


@app.callback()
def _treenlp(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Train and use neural networks over trees of language."""


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    tell(f"Warning: {message}")


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs a command and exits: with status 2 and one message if the user made a mistake."""
    prepare_tensorflow()
    os.environ.setdefault("NO_GCE_CHECK", "true")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Line by line, so that results stream through a pipe and a closed one shows at once.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            app(arguments, prog_name="treenlp")
    except (InputError, OSError) as error:
        tell(f"Error: {error}")
        sys.exit(2)
    except ModuleNotFoundError as error:
        if (module := str(error.name).partition(".")[0]) not in _NOT_FOR_SERVING:
            raise
        tell(
            f"Error: This needs {module}, which the install for serving leaves out. For the whole "
            "install, run `pip install .` in a clone of keras-treenlp."
        )
        sys.exit(2)
