"""All that differs from one task to another."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeAlias, TypeVar

from keras_treenlp.data.hold_out import hold_out_known, split_off_dev
from keras_treenlp.errors import InputError
from keras_treenlp.io.format_names import Format
from keras_treenlp.io.options import ReadingOptions
from keras_treenlp.settings import Setting
from keras_treenlp.tasks.answers import Answer, Record, result_cells
from keras_treenlp.tasks.source import Data, Source
from keras_treenlp.trees import Tree

if TYPE_CHECKING:
    import tensorflow as tf

    from keras_treenlp.data.corpus import Corpus
    from keras_treenlp.models.base import TaskModel
    from keras_treenlp.reports.report import Report
    from keras_treenlp.runtime.server.endpoints import Endpoint
    from keras_treenlp.serving.signatures import Signature
    from keras_treenlp.tasks.baselines import Baselines
    from keras_treenlp.tasks.exam import Exam
    from keras_treenlp.tasks.model_file import ModelFile
    from keras_treenlp.text.parser import Parser
    from keras_treenlp.training.recipe import Recipe

Example = TypeVar("Example")
MakeTrees: TypeAlias = Callable[[Sequence[str]], list[Tree]]
TASKS: dict[str, Task[Any]] = {}
"""By name. `register_task` fills it."""


class Task(abc.ABC, Generic[Example]):
    """Reads one kind of example, builds a model for it, and scores and serves that model.

    Training, tuning, comparing, checking and export know a task only through this class. To add
    one, subclass it and decorate the subclass with `register_task`.

    Attributes:
        name: What `--task` and a recipe call it.
        noun: What messages call one example.
        example_types: Examples of these types choose this task when none is named.
        monitors: The dev metrics that can pick the best epoch, for `--help`. A head checks its own.
        headline: The figures of its report that `compare` shows, the main one first, with titles.
        options: Which it takes of "parser", "target", "ignore_label", "class_names", "phrases",
            "aspect_column", "unlabelled" and "binary".
        settings: Its own settings, which recipes, `--set` and search spaces then know.
        defaults: Its values for the settings of every recipe, such as `monitor`.
        uses_predictor: Whether `report` also takes a predictor, which `evaluate` then gives it.
    """

    name: ClassVar[str]
    noun: ClassVar[str] = "example"
    example_types: ClassVar[tuple[type, ...]] = ()
    monitors: ClassVar[tuple[str, ...]] = ("loss",)
    headline: ClassVar[Mapping[str, str]]
    options: ClassVar[tuple[str, ...]] = ()
    settings: ClassVar[Mapping[str, Setting]] = {}
    defaults: ClassVar[Mapping[str, Any]] = {}
    uses_predictor: ClassVar[bool] = False

    @abc.abstractmethod
    def read(
        self, source: Source, split: str | None = None, like: Sequence[Example] = ()
    ) -> list[Example]:
        """The labelled examples of `split`. Without one: those of train, or all if undivided.

        Their labels are spelt and typed as those of the training examples in `like`.
        """

    @abc.abstractmethod
    def words(self, example: Example) -> Sequence[str]:
        """The words that need vectors."""

    @abc.abstractmethod
    def build(self, examples: Sequence[Example], recipe: Recipe, **options: Any) -> TaskModel:
        """An untrained model. `options` are `vectors` and `init`.

        If the task takes `parser` or `class_names`, they come too. To other tasks they may come as
        None, which a model's `**settings` ignore.
        """

    @abc.abstractmethod
    def report(self, model: Any, examples: Iterable[Example], subject: str) -> Report:
        """Scores the model, under a title that begins with `subject`."""

    @abc.abstractmethod
    def signatures(self, model: Any, parser: Parser | None) -> dict[str, Signature]:
        """What an export answers, by name. `parser` is the one for requests of text, if any."""

    def endpoints(self, predictor: Any) -> dict[str, Endpoint]:
        """What `treenlp serve` answers, by the names of `signatures` and with their tensors."""
        raise InputError(f"The task {self.name} has no `endpoints`. Use `treenlp export`.")

    def predict(
        self, saved: ModelFile, source: Source, split: str | None = None, phrases: bool = False
    ) -> Iterator[Iterable[Record]]:
        """Streams, batch by batch, what `treenlp predict` prints for each example."""
        raise InputError(f"The task {self.name} has no `predict`. Call model.predict in Python.")

    def answers(
        self,
        saved: ModelFile,
        source: Source,
        split: str | None = None,
        phrases: bool = False,
        aspect_column: str | None = None,
    ) -> Iterator[Answer]:
        """Streams each record of `predict`, with the cells that `--out` adds to its row."""
        for batch in self.predict(saved, source, split, phrases):
            yield from (Answer(record, self.cells(record)) for record in batch)

    def cells(self, record: Record) -> Record:
        """The results in one record of `predict`, by the columns of `--out`."""
        return result_cells(record)

    def labels(self, example: Example) -> Iterable[str | None]:
        """Its classes. The first is held out in proportion, and none is lost to training."""
        return ()

    def model_name(self, recipe: Recipe) -> str:
        """What messages call the model."""
        return recipe.model

    def stopping(self, recipe: Recipe, examples: int, are_texts: bool) -> Mapping[str, int]:
        """Settings that say when a job with dev data stops, in place of the default `epochs`."""
        return {}

    def baselines(
        self,
        recipe: Recipe,
        train: Sequence[Example],
        dev: Sequence[Example],
        dev_scores: Mapping[str, float],
    ) -> Baselines | None:
        """What simple methods score on `dev`, where a model of `recipe` got `dev_scores`."""
        return None

    def read_for(self, saved: ModelFile, source: Source, split: str | None = None) -> list[Example]:
        """The examples to score a saved model on."""
        return self.read(source, source.choose_split(split, "test"))

    def report_on_sides(self, model: Any, examples: Iterable[Example], subject: str) -> Report:
        """As `report`, for examples whose two labels stand for the model's low and high classes."""
        raise NotImplementedError("A task with the option `binary` needs this.")

    def check_sides(self, model: Any, examples: Sequence[Example]) -> None:
        """Objects if `report` was asked for where `report_on_sides` seems to be meant."""
        return None

    def to_score(
        self, model: Any, examples: Iterable[Any], labels: Iterable[Any] | None
    ) -> Iterable[Example]:
        """The examples that the arguments of `tn.evaluate` stand for."""
        return model.as_examples(examples, labels)

    def train_and_dev(
        self, source: Source, dev: Data | None = None, seed: int = 0
    ) -> tuple[list[Example], list[Example]]:
        """Examples to train on, and examples to choose by.

        The second come from `dev`, else from the dev split, else from a tenth of the first.
        """
        train = self.read(source)
        if dev is None and "dev" not in source.splits():
            return split_off_dev(train, self.labels, seed)
        return train, self.read_held_out(source.at(dev), "dev", train)

    def read_held_out(self, source: Source, split: str, train: Sequence[Example]) -> list[Example]:
        """The examples of `split`, or all if the data is undivided, to go with those of `train`."""
        return self.read(source, source.choose_split(None, split), train)

    def hold_out(
        self, examples: Sequence[Example], seed: int = 0
    ) -> tuple[list[Example], list[Example]]:
        """Gives `(kept, held)`, with about a tenth held, or none of too few."""
        return hold_out_known(examples, self.labels, seed)

    def read_unlabelled(self, source: Source, data: Data, format: Format | None = None) -> Corpus:
        """The texts or trees in `data`, to learn from beside the examples of `source`."""
        from keras_treenlp.data.corpus import Corpus

        plain = source.at(data, format=format, columns=None, no_header=False, separator=None)
        texts = self._unlabelled_source(source, plain)
        examples = source.parsing.track(texts.examples(labels="ignored"), "Reading")
        return Corpus(each.tree for each in source.parsing(examples))

    def _unlabelled_source(self, labelled: Source, unlabelled: Source) -> Source:
        return unlabelled

    def exam(self, model: Any, examples: list[Example]) -> Exam:
        """For the overfit check: the labels of these examples, and how to ask for them."""
        from keras_treenlp.tasks.exam import exam_on_targets

        return exam_on_targets(model, examples)

    def made_up_examples(self, model: Any, trees: MakeTrees) -> Sequence[Any]:
        """For a gradient check without data. `trees(labels)` gives a few in the model's words."""
        if not getattr(model, "labels", None):
            raise InputError(f"Pass some labelled examples for this {type(model).__name__}.")
        return trees(list(model.labels.ids))

    def root_loss(self, model: Any, trees: list[Tree], roots: tf.Tensor) -> tf.Tensor | None:
        """For the health check: the loss of these `[tree, unit]` vectors, if they give one."""
        return None

    def check_options(self, **options: object) -> None:
        """Refuses the options that the task would ignore. Those not given are None."""
        for option, value in options.items():
            if value is not None and option not in self.options:
                takers = [task.name for task in TASKS.values() if option in task.options]
                raise InputError(
                    f"--{option.replace('_', '-')} is for --task {' or '.join(takers)}, and the "
                    f"task here is {self.name}. Leave it out."
                )

    def check_reading(self, options: ReadingOptions) -> None:
        """As `check_options`, for those that say how to read."""
        ignored = None if options.ignore_label == () else options.ignore_label
        self.check_options(target=options.target, parser=options.parser, ignore_label=ignored)
