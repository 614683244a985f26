"""The contract between a cell and the traversal."""

import abc
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from keras_treenlp.compat.keras_internals import records_arguments
from keras_treenlp.settings import declare_cell
from keras_treenlp.trees import Tree

State = tuple[tf.Tensor, ...]
"""Tensors of any shape with one row per node. The first, (nodes, units), is the output."""

Shape = tuple[int | None, ...]


class Children(NamedTuple):
    """The children of a batch of nodes, laid end to end, for a cell of any arity."""

    states: State
    parents: tf.Tensor
    """(children,) the row of each child's parent. Ascending; every parent has a child."""

    def sum(self, per_child: tf.Tensor) -> tf.Tensor:
        """Adds up one row per child into one row per parent."""
        return tf.math.segment_sum(per_child, self.parents)

    def spread(self, per_parent: tf.Tensor) -> tf.Tensor:
        """Repeats each parent's row for each of its children."""
        return tf.gather(per_parent, self.parents)


class Categories(NamedTuple):
    """Integer category ids, with 0 for none or unknown."""

    own: tf.Tensor
    """(nodes,)"""
    children: tf.Tensor
    """(nodes, 2) for a binary cell, else (children,)."""


class Cell(keras.layers.Layer, abc.ABC):
    """The equation of one node. `TreeEncoder` applies it to whole batches of trees.

    A subclass makes its weights in `build(input_shape)`, where `input_shape[-1]` is the width of
    a word vector, and defines `leaf` and `compose`. Both see many unrelated nodes at once, so a
    row of the result may depend on that node's rows only.

    Defining a subclass registers it for loading, and under a name: `GatedSumCell` becomes
    `gated_sum`, unless it is declared as `class GatedSumCell(Cell, name="other")`. The arguments
    of its constructor become settings, which `from_trees`, recipes and searches take by name.

    Attributes:
        arity: 2 if `compose` takes a `(left, right)` pair of states, None if it takes `Children`.
        needs_categories: Whether the cell cannot work on trees without categories.
        widens_words: Whether it reserves word columns, so that word vectors cannot stay fixed.
        is_wrapper: Whether it is made from another cell, so that it has no name of its own.
        tensor_weights: The names of the weights that get `tensor_l2` and `tensor_rate_scale`.
        units: Width of the output, for the subclass to use.
        num_categories: How many category ids there are, or 0. The encoder sets it before `build`.
    """

    arity: int | None = 2
    needs_categories = False
    widens_words = False
    is_wrapper = False
    tensor_weights: tuple[str, ...] = ("tensor",)

    def __init_subclass__(cls, name: str | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        is_ours = cls.__module__.startswith("keras_treenlp.")
        is_part_of_a_layer = is_ours and cls.__name__.startswith("_")
        is_abstract = getattr(cls.compose, "__isabstractmethod__", False)
        if is_part_of_a_layer or is_abstract or cls.is_wrapper:
            return
        keras.saving.register_keras_serializable("keras_treenlp" if is_ours else "cells")(cls)
        words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+", cls.__name__.removesuffix("Cell"))
        name = name or "_".join(words).lower()
        # A name of ours keeps its meaning; a user's is replaced when a notebook runs again.
        if name not in CELLS or not CELLS[name].__module__.startswith("keras_treenlp."):
            CELLS[name] = cls
            if not is_ours:
                lineage = [kind for kind in cls.__mro__[::-1] if _is_users_cell(kind)]
                declare_cell(name, [vars(k)["__init__"] for k in lineage if "__init__" in vars(k)])

    def __init__(self, units: int | None = None, **kwargs: Any) -> None:
        if units is not None and units < 1:
            raise ValueError(f"`units` must be at least 1. Received: units={units}")
        super().__init__(**kwargs)
        self.units: Any = units
        self.num_categories = 0

    def adapt(self, trees: Iterable[Tree], categories: Sequence[str]) -> None:
        """Lets a cell see the training trees before `build`. `categories` have ids from 1."""

    def reserve_word_columns(self) -> int:
        """How many trained numbers a model should put after each word's vector, for `leaf`."""
        return 0

    def build(self, input_shape: Shape) -> None:
        """Makes the weights. Keras layers inside a cell need not be built here."""

    @abc.abstractmethod
    def leaf(self, inputs: tf.Tensor) -> State:
        """Gives the states of nodes without children from their vectors, (nodes, input_dim)."""

    @abc.abstractmethod
    def compose(
        self,
        children: Any,
        inputs: tf.Tensor | None = None,
        categories: Categories | None = None,
        training: bool = False,
    ) -> State:
        """Gives the states of nodes from their children's.

        Args:
            children: `(left, right)` states if `arity` is 2, else `Children`.
            inputs: For `arity` None, each node's own word vector, or zeros. A binary cell gets
                None, because an inner word becomes a leaf.
            categories: None unless the trees come with categories.
            training: Whether dropout and the like should act.
        """

    @records_arguments
    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        if self.units is None or type(self).get_config is Cell.get_config:
            return config
        return {**config, "units": self.units}

    def get_build_config(self) -> dict[str, Any] | None:
        config = super().get_build_config()
        return config and {**config, "num_categories": self.num_categories}

    def build_from_config(self, config: dict[str, Any]) -> None:
        self.num_categories = config["num_categories"]
        super().build_from_config(config)


def _is_users_cell(kind: type) -> bool:
    return issubclass(kind, Cell) and not kind.__module__.startswith("keras_treenlp.")


CELLS: dict[str, type[Cell]] = {}
"""Every concrete cell defined so far, by name."""
