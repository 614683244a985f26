"""What the commands' DATA argument stands for."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

from keras_treenlp.data.holding import split_off_dev, tree_labels
from keras_treenlp.trees import Tree, available_splits
from keras_treenlp.trees.formats import Format
from keras_treenlp.trees.labels import stray_label_warning
from keras_treenlp.trees.reading import LocatedTree, iter_located
from keras_treenlp.trees.splits import SPLITS, split_called
from keras_treenlp.trees.tree import Brackets

SST = "sst"


@dataclass(frozen=True)
class Source:
    """Trees in a file, folder or zip, on standard input ("-"), or in the public treebank "sst".

    A file or folder that is itself called sst is "./sst". The other fields are as in `read_trees`.
    """

    data: str
    format: Format | None = None
    brackets: Brackets = "label"
    encoding: str = "utf-8"

    def splits(self) -> list[str]:
        """Which of train, dev and test there are. A single file has none."""
        return list(SPLITS) if self.data == SST else available_splits(self.data)

    def located(self, split: str | None = None, *, default: str = "train") -> Iterator[LocatedTree]:
        """Streams `split` or, without one, `default` if the data is divided and else all of it."""
        split = split or (default if self.splits() else None)
        if self.data != SST:
            return iter_located(
                self.data,
                split=split,
                format=self.format,
                brackets=self.brackets,
                encoding=self.encoding,
            )
        name = split_called(split)
        from keras_treenlp.data.sst import SstTrees  # Imports TensorFlow.

        trees = enumerate(SstTrees().trees(name, self.brackets), 1)
        return (LocatedTree(tree, f"{SST} {name}", line) for line, tree in trees)

    def stream(self, split: str | None = None, *, default: str = "train") -> Iterator[Tree]:
        """The trees of `located`, one at a time."""
        return (located.tree for located in self.located(split, default=default))

    def read(self, split: str | None = None, *, default: str = "train") -> list[Tree]:
        """The trees of `located`, as a list."""
        return list(self.stream(split, default=default))

    def train_and_dev(self, dev: str | None = None, seed: int = 0) -> tuple[list[Tree], list[Tree]]:
        """Trees to train on and trees to choose by. Warns of a stray label in the first.

        The second come from the data named `dev`, else from the dev split, else from a tenth of
        the training trees, held out by `seed`.
        """
        located = list(self.located())
        if warning := stray_label_warning(located):
            warnings.warn(warning, stacklevel=2)
        train = [each.tree for each in located]
        if dev is not None:
            return train, replace(self, data=dev).read(default="dev")
        if "dev" in self.splits():
            return train, self.read("dev")
        return split_off_dev(train, tree_labels, seed)
