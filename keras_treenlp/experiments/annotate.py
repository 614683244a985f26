"""`treenlp predict --out`: the table that was read, with the results beside each row."""

from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import replace

from keras_treenlp.errors import CountedInRows, InputError
from keras_treenlp.files import PathLike
from keras_treenlp.io.rows import Table, WholeRow
from keras_treenlp.io.table_output import writing_table
from keras_treenlp.io.table_output.draft import Draft
from keras_treenlp.tasks import ModelFile, Source
from keras_treenlp.tasks.answers import INPUT_KEYS, Answer, Record
from keras_treenlp.trees.texts import Place

_NOT_ONE_EACH = "The task does not give one result for each row, so --out cannot place them."


def annotate(
    saved: ModelFile,
    source: Source,
    out: PathLike,
    split: str | None = None,
    phrases: bool = False,
    aspect_column: str | None = None,
) -> Generator[Record, None, None]:
    """Streams what `treenlp predict` prints, and writes `out` after the last record.

    A text past the limit is refused alone: its row stays, without results.
    """
    too_long = "skip" if source.options.too_long == "refuse" else source.options.too_long
    with writing_table(out) as draft:
        rows = _WaitingRows(draft)
        options = replace(source.options, too_long=too_long, watch=rows.watch)
        parsing = replace(source.parsing, options=options, skipped=rows.refuse)
        watched = Source(source.data, options, parsing)
        for answer in saved.task.answers(saved, watched, split, phrases, aspect_column):
            rows.add(answer)
            yield answer.record
        rows.finish()


class _WaitingRows:
    """Follows a task as it reads, and gives each row to a draft once its answer has come.

    A task answers its examples in order, and reads at most a few batches ahead. So only those rows
    wait here. Data that is no table gets a row for each example.
    """

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._waiting: deque[tuple[Table, WholeRow]] = deque()
        self._refused: set[tuple[str, int]] = set()
        self._stand_in: Table | None = Table(CountedInRows("the results"), (), iter(()))
        self._answers = 0

    def watch(self, table: Table) -> Table:
        """For `ReadingOptions.watch`."""
        self._stand_in = None

        def rows() -> Iterator[WholeRow]:
            for row in table.rows:
                self._waiting.append((table, row))
                yield row

        return replace(table, rows=rows())

    def refuse(self, place: Place) -> None:
        """Notes that no answer will come for this row."""
        self._refused.add((place.source, place.line))

    def add(self, answer: Answer) -> None:
        self._answers += 1
        cells = answer.cells
        if answer.record.get("text") == "":
            cells = dict.fromkeys(cells)
        if self._stand_in:
            own = {key: answer.record[key] for key in INPUT_KEYS if key in answer.record}
            row = WholeRow(self._answers, list(own), list(own.values()))
            self._draft.add(self._stand_in, row, cells)
            return
        self._pass_unanswered()
        if not self._waiting:
            raise InputError(_NOT_ONE_EACH)
        self._draft.add(*self._waiting.popleft(), cells)

    def finish(self) -> None:
        self._pass_unanswered()
        if self._waiting:
            raise InputError(_NOT_ONE_EACH)
        if not self._answers:
            raise InputError("No text got a result, so nothing was written.")

    def _pass_unanswered(self) -> None:
        while self._waiting:
            table, row = self._waiting[0]
            if row.is_example and (table.source, row.line) not in self._refused:
                break
            self._draft.add(*self._waiting.popleft(), {})
