"""`tn.suspects`: the rows most likely to be mislabelled, from cross-validated predictions."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from keras_treenlp.analysis.display import row_name, subject_of
from keras_treenlp.analysis.doubts import DOUBTS, Doubt
from keras_treenlp.drawing.text import one_line
from keras_treenlp.errors import InputError, counted
from keras_treenlp.experiments.arguments import keeping_random_state
from keras_treenlp.experiments.progress import Progress
from keras_treenlp.io.options import only_reading
from keras_treenlp.presets import ENGLISH
from keras_treenlp.reports.report import Report, Section
from keras_treenlp.tasks import Parsing, Source, Task, get_task
from keras_treenlp.tasks.source import Data
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.trees import Tree
from keras_treenlp.trees.texts import Example, LocatedTree, text_of
from keras_treenlp.trees.transforms import with_root_label_only

_LEAST_ROWS = 10
_TEXT_WIDTH = 160


def suspects(
    data: Data,
    *,
    task: str = "classify",
    top: int = 20,
    folds: int = 5,
    seed: int = 0,
    split: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Report:
    """Ranks rows by how firmly a model that has not seen them rejects their labels.

    Args:
        data: Labelled texts or trees, as for `tn.train`. Only the label of a whole text counts.
        task: "classify", "score" or "multilabel".
        top: How many rows to give.
        folds: The rows are dealt into so many parts. Each is judged by a model of the others.
        seed: Decides how they are dealt.
        split: The part of a folder to check. By default "train".
        progress: Lets the command show a bar.
        **options: How to read, as in `tn.train`.

    Returns:
        A report that prints as a table. Its `suspects` is a list of dicts, the worst first.

    Example:
        >>> for row in tn.suspects("reviews.csv", top=5).suspects:
        ...     print(row["line"], row["label"], row["suggested"])
    """
    reading = only_reading(options, "suspects")
    if task not in DOUBTS:
        raise InputError(f"suspects takes --task {' or '.join(DOUBTS)}. Received: {task!r}")
    if top < 1 or folds < 2:
        raise InputError(
            f"`top` must be 1 or more, and `folds` 2 or more. Received: {top}, {folds}"
        )
    track = (progress or Progress()).track
    source = Source(data, reading, parsing := _RecordedParsing(reading, track=track))
    get_task(task).read(source, split)
    rows = [row for row in parsing.rows if row.tree.label]
    trees = [with_root_label_only(row.tree) for row in rows]
    if len(rows) < max(_LEAST_ROWS, folds):
        raise InputError(
            f"{source.name} has {counted(len(rows), 'labelled row')}, and {folds} folds need at "
            f"least {max(_LEAST_ROWS, folds)}."
        )
    recipe = Recipe(task=task, head_first=True, negations=0, seed=seed)
    doubts: dict[int, Doubt] = {}
    with keeping_random_state():
        for held in track(_deal(trees, folds, seed), "Cross-validating"):
            doubts.update(_judge(get_task(task), trees, held, recipe, source))
    disputed = sorted((at for at in doubts if doubts[at].disputed), key=lambda at: -doubts[at].size)
    listed = [_describe(rows[at], doubts[at]) for at in disputed[:top]]
    figures = {"rows": len(rows), "disputed": len(disputed), "suspects": listed}
    return Report(f"Suspect labels in {subject_of(source.name)}", figures, [_section(figures)])


@dataclass
class _RecordedParsing(Parsing):
    """A task's reader gives bare trees. This keeps their texts and places."""

    rows: list[LocatedTree] = field(default_factory=list)

    def __call__(self, examples: Iterable[Example]) -> Iterator[LocatedTree]:
        self.rows = list(super().__call__(examples))
        return iter(self.rows)


def _deal(trees: Sequence[Tree], folds: int, seed: int) -> list[list[int]]:
    """The indices of each fold. The rows of a label are spread evenly over them."""
    order = random.Random(seed).sample(range(len(trees)), len(trees))
    order.sort(key=lambda at: trees[at].label or "")
    return [order[fold::folds] for fold in range(folds)]


def _judge(
    task: Task[Tree], trees: Sequence[Tree], held: Sequence[int], recipe: Recipe, source: Source
) -> Iterator[tuple[int, Doubt]]:
    """With `head_first`, a model is fitted as soon as it is built."""
    from keras_treenlp.runtime.loading import as_predictor

    others = [trees[at] for at in sorted(set(range(len(trees))) - set(held))]
    if len({tree.label for tree in others}) < 2:
        raise InputError(f"{source.name} needs two different labels, each on two rows or more.")
    predictor = as_predictor(task.build(others, recipe, parser=source.parsing.parser or ENGLISH))
    for at, answer in zip(held, predictor.predict([trees[at] for at in held]), strict=True):
        yield at, DOUBTS[task.name](predictor, trees[at].label or "", answer)


def _describe(row: LocatedTree, doubt: Doubt) -> dict[str, Any]:
    return {
        "place": str(row.place),
        "line": row.line,
        "id": row.id,
        "text": text_of(row),
        "label": row.tree.label,
        "suggested": doubt.suggested,
        "doubt": round(doubt.size, 4),
    }


def _section(figures: dict[str, Any]) -> Section:
    rows = [
        [
            *(row_name(each), one_line(each["text"], _TEXT_WIDTH)),
            *(each["label"], each["suggested"], f"{each['doubt']:.1f}"),
        ]
        for each in figures["suspects"]
    ]
    title = f"A model disputes {figures['disputed']:,} of {counted(figures['rows'], 'row')}"
    if not rows:
        return Section(title, [], [])
    note = "Each row was judged by a model that had not seen it. Read a row before you change it."
    return Section(title, ["Where", "Text", "Label", "Suggested", "Doubt"], rows, [note], 4)
