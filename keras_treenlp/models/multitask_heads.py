"""Which kind of model a set of examples calls for, as one head on a shared encoder."""

from collections.abc import Iterable, Mapping
from typing import Any

import keras

from keras_treenlp.data.census import Census
from keras_treenlp.data.pairs import Pair
from keras_treenlp.data.stream import TreeStream
from keras_treenlp.errors import InputError
from keras_treenlp.layers import TreeEmbedding, TreeEncoder
from keras_treenlp.models.base import TaskModel
from keras_treenlp.models.classifier import TreeClassifier
from keras_treenlp.models.pair import PairModel, has_inner_words
from keras_treenlp.models.pair_classifier import PairClassifier
from keras_treenlp.models.pair_scorer import PairScorer
from keras_treenlp.models.transfer import Transfer
from keras_treenlp.models.unsupervised import TreeAutoencoder
from keras_treenlp.text.parser import Parser
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.trees.examples import require_pairs

_KINDS = {k.__name__: k for k in (TreeClassifier, PairScorer, PairClassifier, TreeAutoencoder)}


class HeadExamples:
    """Labelled trees, labelled pairs, or trees without any label.

    Attributes:
        kind: The class of the head that learns from them.
    """

    def __init__(self, name: str, examples: Iterable[Any]) -> None:
        if not isinstance(name, str) or not name.isidentifier():
            raise InputError(f"A task's name goes into logs, so make it one word. Got: {name!r}")
        self.name = name
        examples = examples if isinstance(examples, TreeStream) else list(examples)
        if (first := next(iter(examples), None)) is None:
            raise InputError(f"The task {name} has no examples.")
        self._pairs = require_pairs(examples) if isinstance(first, tuple | list) else []
        self.census = Census([tree for pair in self._pairs for tree in pair[:2]] or examples)
        self.is_unlabelled = not self._pairs and not self.census.labels
        of_trees = TreeAutoencoder if self.is_unlabelled else TreeClassifier
        self.kind: type[TaskModel] = kind_for_pairs(self._pairs) if self._pairs else of_trees

    def make_head(
        self,
        embedding: TreeEmbedding,
        encoder: TreeEncoder,
        shared: Recipe,
        is_first: bool,
        parser: Parser | None,
    ) -> TaskModel:
        """`monitor` and `binary` are for the first task, and `top_down` for the classifiers."""
        settings = shared.to_dict()
        settings |= {"task": self.kind.task_name, "binary": shared.binary and is_first}
        settings["top_down"] = shared.top_down and self.kind is TreeClassifier
        arguments: dict[str, Any] = {}
        if issubclass(self.kind, PairModel):
            labels = [pair.label for pair in self._pairs if pair.label is not None]
            monitor, arguments = self.kind.monitors[0], self.kind.describe_labels(labels)
            arguments["inner_words"] = has_inner_words(self.census.trees)
        elif self.is_unlabelled:
            monitor, settings["objective"] = "loss", "autoencoder"
        else:
            monitor = "root_accuracy"
            arguments = {"label_counts": self.census.labels, "parser": parser}
        if not (is_first and "monitor" in shared.given()):
            settings["monitor"] = monitor
        return self.kind(
            embedding=embedding, encoder=encoder, recipe=Recipe(**settings), **arguments
        )

    def start_head(self, head: TaskModel, transfer: Transfer) -> None:
        transfer.fill(head, self.name)
        if isinstance(head, TreeAutoencoder) and not transfer.has_decoder(self.name):
            head.start_bias(self.census.trees)


def kind_for_pairs(pairs: Iterable[Pair]) -> type[PairClassifier] | type[PairScorer]:
    first = next((pair.label for pair in pairs if pair.label is not None), None)
    return PairClassifier if isinstance(first, str) else PairScorer


def head_config(head: TaskModel) -> dict[str, Any]:
    """Without the shared layers, which Keras would make anew for each head."""
    shared = head.config_layers
    config = {key: value for key, value in head.get_config().items() if key not in shared}
    return {"kind": type(head).__name__, "settings": config}


def head_from_config(config: Mapping[str, Any], shared: Mapping[str, Any]) -> TaskModel:
    settings = keras.saving.deserialize_keras_object(dict(config["settings"]))
    del settings["format_version"]
    kind = _KINDS[config["kind"]]
    names = kind.config_layers if kind is TreeClassifier else ("embedding", "encoder")
    return kind(**settings, **{name: shared[name] for name in names})
