"""`treenlp convert`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from keras_treenlp.cli.console import tell
from keras_treenlp.cli.options import DataArgument, SplitOption, reads_data
from keras_treenlp.cli.terminal import Terminal
from keras_treenlp.errors import InputError, counted
from keras_treenlp.experiments.arguments import check_output
from keras_treenlp.io.format_names import TreeFormat
from keras_treenlp.io.writing import write_trees
from keras_treenlp.tasks import ReadingOptions, Source
from keras_treenlp.trees import transforms


@reads_data(but=("target",))
def convert(
    data: DataArgument,
    out: Annotated[str, typer.Argument(metavar="OUT", help="The file to write, in UTF-8.")],
    to: Annotated[
        TreeFormat | None, typer.Option(help="The format of OUT. By default its extension decides.")
    ] = None,
    drop: Annotated[
        Literal["labels", "categories"] | None,
        typer.Option(help="Leave these out: a bracket has room for only one of them."),
    ] = None,
    binarize: Annotated[
        bool, typer.Option("--binarize", help="Write the trees that a binary cell computes on.")
    ] = False,
    split: SplitOption = None,
    **reading: Any,
) -> None:
    """Write trees in another format, unless something would be lost."""
    check_output("OUT", out, data)
    if Path(out).exists() and Path(data).resolve() in Path(out).resolve().parents:
        raise InputError(f"{out} is in the input folder, and would be overwritten. Change OUT.")
    source = Source(data, ReadingOptions(**reading))
    trees, brackets = source.trees(split), source.options.brackets
    if binarize:
        trees = map(transforms.binarize, trees)
    if drop:
        labels = drop == "labels"
        trees = (transforms.without(tree, labels=labels, categories=not labels) for tree in trees)
        brackets = "category" if labels else "label"
    count = write_trees(Terminal().track(trees, "Writing"), out, format=to, brackets=brackets)
    tell(f"Wrote {counted(count, 'tree')} to {out}.")
