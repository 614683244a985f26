"""`treenlp explain`."""

from typing import Annotated

import typer

from keras_treenlp.cli.inference import check_model_exists, open_model
from keras_treenlp.cli.options import ImportOption, JsonOption
from keras_treenlp.cli.outputs import check_output, show
from keras_treenlp.cli.saved import saved_task
from keras_treenlp.cli.texts import ParserOption, Parsing, TooLongOption
from keras_treenlp.errors import InputError
from keras_treenlp.io.lines import STANDARD_INPUT, read_lines
from keras_treenlp.presets import SENTIMENT
from keras_treenlp.trees.texts import Place, Text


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
    html: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also write the drawing as one page.")
    ] = None,
    as_json: JsonOption = False,
    imports: ImportOption = None,
    parser: ParserOption = None,
    too_long: TooLongOption = "refuse",
) -> None:
    """Draw the tree of a text, with the label and the probability of every phrase."""
    check_model_exists(model)
    if (task := saved_task(model)) != "classify":
        raise InputError(f"explain needs a classifier, and {model} is a {task} model.")
    check_output("--html", html, model, parser)
    parsing = Parsing(parser, too_long, default=lambda: loaded.text_parser())
    text = " ".join(words)
    if text == "-":
        lines = read_lines(STANDARD_INPUT, "utf-8", advice="Convert the text to UTF-8.")
        text = "\n".join(line.rstrip() for _, line in lines)
    if not text.strip():
        raise InputError('The text is empty. Try: treenlp explain "It is not bad at all."')
    loaded = open_model(model, imports)
    located = list(parsing([Text(text.strip(), place=Place("TEXT"))]))
    for explanation in loaded.explain_located(located):
        show(explanation, as_json, html)
