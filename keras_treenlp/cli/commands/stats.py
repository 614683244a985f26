"""`treenlp stats`."""

from typing import Any

from rich.table import Column, Table

from keras_treenlp.cli.console import plain, print_json, results
from keras_treenlp.cli.options import DataArgument, JsonOption, SplitOption, reads_data
from keras_treenlp.cli.terminal import Terminal
from keras_treenlp.errors import InputError
from keras_treenlp.tasks import ReadingOptions, Source
from keras_treenlp.tasks.classify.other_tasks import holds_pairs
from keras_treenlp.trees.statistics import describe

_TITLES = {
    "trees": "Trees",
    "nodes": "Nodes",
    "labelled_nodes": "Labelled nodes",
    "tokens": "Tokens",
    "distinct_tokens": "Distinct tokens",
    "max_tokens": "Most tokens in a tree",
    "max_depth": "Greatest depth",
    "max_children": "Most children of a node",
}
_MAX_LABELS_SHOWN = 25


@reads_data(but=("target",))
def stats(
    data: DataArgument,
    split: SplitOption = None,
    as_json: JsonOption = False,
    **reading: Any,
) -> None:
    """Count the trees, tokens and labels of a file or a split (train, unless you name one)."""
    source = Source(data, ReadingOptions(**reading))
    try:
        counts = describe(Terminal().track(source.trees(split), "Counting"))
    except InputError as error:
        if not holds_pairs(source, split):
            raise
        advice = "It seems to hold pairs, which `treenlp train --task pair` reads as they are."
        raise InputError(f"{error} {advice}") from None
    if splits := source.splits():
        counts |= {"split": split or "train", "splits": splits}
    if as_json:
        print_json(counts)
        return
    results.print(_summary(counts))
    if counts["labels"]:
        results.print()
        results.print(_label_table(counts))


def _summary(counts: dict[str, Any]) -> Table:
    table = Table(Column(), Column(justify="right"), box=None, show_header=False)
    if "split" in counts:
        table.add_row(f"Split (of {', '.join(counts['splits'])})", counts["split"])
    for key, title in _TITLES.items():
        table.add_row(title, f"{counts[key]:,}")
    table.add_row("Distinct categories", f"{len(counts['categories']):,}")
    table.add_row("All trees binary", "yes" if counts["binary"] else "no")
    return table


def _label_table(counts: dict[str, Any]) -> Table:
    labels = counts["labels"]
    numbers = (Column(title, justify="right") for title in ("Nodes", "Share", "Roots"))
    table = Table("Label", *numbers, box=None)
    shown = list(labels)
    if len(labels) > _MAX_LABELS_SHOWN:
        shown = sorted(labels, key=labels.get, reverse=True)[:_MAX_LABELS_SHOWN]
        table.caption = f"--json lists all {len(labels):,} labels"
    for label in shown:
        share = labels[label] / counts["labelled_nodes"]
        roots = counts["root_labels"].get(label, 0)
        table.add_row(plain(label), f"{labels[label]:,}", f"{share:.1%}", f"{roots:,}")
    return table
