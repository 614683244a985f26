"""`treenlp explain`."""

from typing import Annotated, Any

import typer

from keras_treenlp.cli.console import show
from keras_treenlp.cli.imports import import_files
from keras_treenlp.cli.options import EngineOption, ImportOption, JsonOption, reads_data
from keras_treenlp.drawing.aspect_view import AspectView
from keras_treenlp.drawing.aspects import checked_aspects
from keras_treenlp.errors import InputError
from keras_treenlp.experiments.arguments import check_output
from keras_treenlp.io.lines import STANDARD_INPUT, read_lines
from keras_treenlp.presets import SENTIMENT
from keras_treenlp.tasks import ModelFile, ReadingOptions
from keras_treenlp.trees.texts import Place, Text


@reads_data(only=("parser", "too_long"))
def explain(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="TEXT", help="The text, or - for standard input. Put -- before a leading -."
        ),
    ],
    model: Annotated[
        str,
        typer.Option(
            metavar="M.keras", help="A classifier that `treenlp train` wrote, or a preset."
        ),
    ] = SENTIMENT,
    aspect: Annotated[
        list[str] | None,
        typer.Option(metavar="WORDS", help="Also give the opinion toward this. Repeatable."),
    ] = None,
    html: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also write the drawing as one page.")
    ] = None,
    as_json: JsonOption = False,
    engine: EngineOption = "auto",
    imports: ImportOption = None,
    **reading: Any,
) -> None:
    """Draw the tree of a text, with the label and the probability of every phrase."""
    import_files(imports)
    saved = ModelFile(model, engine)
    if "phrases" not in saved.task.options:
        raise InputError(f"explain needs a classifier, and {model} is a {saved.task.name} model.")
    check_output("--html", html, model, reading["parser"])
    text, aspects = " ".join(words), checked_aspects(aspect or ())
    if text == "-":
        lines = read_lines(STANDARD_INPUT, "utf-8", advice="Convert the text to UTF-8.")
        text = "\n".join(line for _, line in lines)
    if not text.strip():
        raise InputError('The text is empty. Try: treenlp explain "It is not bad at all."')
    source = saved.source([Text(text, place=Place("TEXT"))], ReadingOptions(**reading))
    for explanation in saved.predictor.explain_located(list(source.parsing(source.examples()))):
        view = AspectView(explanation, aspects, saved.predictor.scale) if aspects else explanation
        show(view, as_json, html)
