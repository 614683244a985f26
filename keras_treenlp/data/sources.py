"""What the commands' DATA argument stands for."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from keras_treenlp.data.hold_out import root_labels, split_off_dev, tree_labels
from keras_treenlp.io.format_names import Format
from keras_treenlp.io.formats.texts import as_forms, without_labels
from keras_treenlp.io.reading import iter_examples, only_trees
from keras_treenlp.io.splits import SPLITS, available_splits, split_called
from keras_treenlp.trees import Tree
from keras_treenlp.trees.labels import check_labels, sort_classes, stray_label_warning
from keras_treenlp.trees.texts import Example, IgnoredLabels, Labels, LocatedTree
from keras_treenlp.trees.tree import Brackets

SST = "sst"


@dataclass(frozen=True)
class Source:
    """Trees in a file, folder or zip, on standard input ("-"), or in the public treebank "sst".

    A file or folder that is itself called sst is "./sst". `parse` turns any texts into trees, and
    the other fields are as in `read_trees` and `read_texts`.
    """

    data: str
    format: Format | None = None
    brackets: Brackets = "label"
    encoding: str = "utf-8"
    columns: Mapping[str, str] | None = None
    parse: Callable[[Iterable[Example]], Iterator[LocatedTree]] = only_trees
    needs_labels: bool = True
    ignore_label: IgnoredLabels = ()

    def splits(self) -> list[str]:
        """Which of train, dev and test there are. A single file has none."""
        return list(SPLITS) if self.data == SST else available_splits(self.data)

    def examples(
        self,
        split: str | None = None,
        *,
        default: str = "train",
        labels: Labels = "optional",
        known: Iterable[str] = (),
    ) -> Iterator[Example]:
        """Streams `split` or, without one, `default` if the data is divided and else all of it.

        `labels` and `known` are as in `iter_examples`.
        """
        split = split or (default if self.splits() else None)
        if self.data != SST:
            return iter_examples(
                self.data,
                split=split,
                format=self.format,
                brackets=self.brackets,
                encoding=self.encoding,
                ignore_label=self.ignore_label,
                columns=self.columns,
                labels=labels,
                known=known,
                lines=labels == "ignored",
            )
        name = split_called(split)
        from keras_treenlp.data.sst import SstTrees  # Imports TensorFlow.

        trees = enumerate(SstTrees().trees(name, self.brackets), 1)
        found = (LocatedTree(tree, f"{SST} {name}", line) for line, tree in trees)
        ignored = as_forms(self.ignore_label)
        return (without_labels(each, ignored) for each in found) if ignored else found

    def located(
        self, split: str | None = None, *, default: str = "train", known: Iterable[str] = ()
    ) -> list[LocatedTree]:
        """The trees to learn from or to score. All is read before any text is parsed."""
        labels: Labels = "required" if self.needs_labels else "optional"
        examples = list(self.examples(split, default=default, labels=labels, known=known))
        return list(self.parse(examples))

    def stream(self, split: str | None = None, *, default: str = "train") -> Iterator[Tree]:
        """The trees of `examples`, one at a time."""
        return (located.tree for located in self.parse(self.examples(split, default=default)))

    def read(
        self, split: str | None = None, *, default: str = "train", known: Iterable[str] = ()
    ) -> list[Tree]:
        """The trees of `located`."""
        return [located.tree for located in self.located(split, default=default, known=known)]

    def train_and_dev(self, dev: str | None = None, seed: int = 0) -> tuple[list[Tree], list[Tree]]:
        """Trees to train on and trees to choose by. Warns of a stray label in the first.

        The second come from the data named `dev`, else from the dev split, else from a tenth of
        the training trees, held out by `seed`.
        """
        located = self.located()
        if warning := stray_label_warning(located):
            warnings.warn(warning, stacklevel=2)
        train = [each.tree for each in located]
        if dev is None and "dev" not in self.splits():
            return split_off_dev(train, tree_labels, seed)
        source = replace(self, data=dev or self.data)
        held = source.located(default="dev", known=root_labels(train))
        classes = dict.fromkeys(sort_classes({name for t in train for name in tree_labels(t)}))
        for tree, name, line, *_ in held if self.needs_labels and classes else ():
            check_labels(tree, classes, f"{name}, line {line}")
        return train, [each.tree for each in held]
