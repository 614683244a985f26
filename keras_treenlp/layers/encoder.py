"""The layer that applies a cell to batches of trees."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from keras_treenlp.cells.cell import Cell, Shape, State
from keras_treenlp.compat.keras_internals import layers_of
from keras_treenlp.compat.tensorflow_internals import is_being_saved
from keras_treenlp.engine import choice
from keras_treenlp.engine.compiled_traversal import compose_tiles
from keras_treenlp.engine.forest import Forest, check, follow, indices_of, read_forest
from keras_treenlp.engine.native_traversal import walk_natively
from keras_treenlp.engine.programs import (
    CATEGORY_VECTORS,
    Encoding,
    encoder_program,
    require_float32,
    weight_name,
)
from keras_treenlp.engine.schedule import Lane, Schedule, make_schedule
from keras_treenlp.engine.step import Column, Step, offset_name
from keras_treenlp.engine.tiling import Tiling, make_tiling, padded
from keras_treenlp.engine.traversal import compose_levels
from keras_treenlp.engine_names import AUTO, NATIVE, checked_engine
from keras_treenlp.layers.padding import without_padding
from keras_treenlp.native.building import Unsupported
from keras_treenlp.native.program import Program

# One level is too little work to share between cores, so two loops run side by side.
_LANES = 2
# An output names its trees on its `row_splits`, which `PerNode` and casts pass on as they are.
_TREES = "trees_of_encoder"


class Plan(NamedTuple):
    """How a batch is to be walked. What it lacks is `()`, as `tf.distribute` fails on None."""

    schedule: Schedule
    rows: tf.Tensor
    """Each node's row of the words. A node without one has the row after the last."""
    categories: tuple[tf.Tensor, ...]
    """Each node's id, as the only item."""
    tiling: Tiling | tuple[()]
    """With one, XLA walks the batch."""


class Offsets(NamedTuple):
    """What to add to the first parts of a binary cell's states, on trees that are binary."""

    of_words: State
    """A row for each of the words, for its leaf."""
    of_nodes: State
    """A row for each node, of which those of inner nodes count."""


@keras.saving.register_keras_serializable("keras_treenlp")
class TreeEncoder(keras.layers.Layer):
    """Composes word vectors into a vector for every node, bottom up.

    The input is a dict of ragged `[tree, (node)]` tensors, with the nodes in any order:

    - `parents`: index within the tree, -1 for the root. Siblings are ordered by their index.
    - `vectors`: `[tree, (node), width]`. They count as zero where `has_token` is false.
    - `has_token`: whether the node carries a word.
    - `positions`, optional: the order of the words, if it is not that of the nodes.
    - `categories`, optional: integer ids, with 0 for none.

    The input may also be the output of another encoder, or hold that as `vectors`. Then every
    node's vector is used, whatever `has_token` says.

    A binary cell takes trees of any arity: they are binarized on the way in, and the output,
    `[tree, (node), units]`, is on the original nodes.

    Args:
        cell: The equation of one node.
        num_categories: How many category ids there are. If set, each category adds a learnt
            vector to the input of a leaf, and the cell is told the count.
        dropout: The share of each child's output to drop before it is composed, in training.
        roots_only: Return a dense `[tree, units]` tensor of the roots.
        jit_compile: Walk the trees with XLA. Keras cannot compile a model of ragged tensors as a
            whole, so in a model of your own, set it here.
        engine: "native" walks the trees in native code in training, inside a `tf.function`, or
            raises an error. "auto" uses stock ops there, which are faster, but lets a model take
            its whole step natively. "tensorflow" rules that out too.
    """

    walks_chains = False
    """Inside a graph, native code beats stock ops on chains alone, so "auto" takes it only then."""

    def __init__(
        self,
        cell: Cell,
        num_categories: int = 0,
        dropout: float = 0.0,
        roots_only: bool = False,
        jit_compile: bool = False,
        engine: str = AUTO,
        **kwargs: Any,
    ) -> None:
        if not isinstance(cell, Cell):
            raise TypeError(f"`cell` must be a `tn.cells.Cell`. Received: cell={cell!r}")
        if cell.arity not in (2, None):
            raise ValueError(f"A cell's `arity` must be 2 or None. Received: arity={cell.arity}")
        if not 0 <= dropout < 1:
            raise ValueError(f"`dropout` must be from 0 to below 1. Received: dropout={dropout}")
        super().__init__(**{"dtype": cell.dtype_policy, **kwargs})
        self.cell = cell
        self.num_categories = num_categories
        self.dropout = dropout
        self.roots_only = roots_only
        self.jit_compile = jit_compile
        self.engine = checked_engine(engine)
        self.seed_generator = keras.random.SeedGenerator() if dropout else None
        self.supports_jit = False  # as a whole: XLA would compile again for every batch

    def build(self, input_shape: Mapping[str, Shape] | Shape) -> None:
        if isinstance(input_shape, tuple | list):  # another encoder's output
            categories = {"categories": input_shape[:2]} if self._wants_categories() else {}
            input_shape = {"vectors": input_shape, **categories}
        if not isinstance(input_shape, Mapping) or "vectors" not in input_shape:
            raise ValueError(
                "The input must be a dict of `parents`, `vectors` and `has_token`. "
                f"Received: {input_shape}"
            )
        if (width := input_shape["vectors"][-1]) is None:
            raise ValueError(
                "The last axis of `vectors` must have a fixed width. Make the tensor with "
                f"`ragged_rank=1`. Received: shape={input_shape['vectors']}"
            )
        # Weights made inside a trace would have no values yet for the trial below.
        with tf.init_scope():
            self._build(width, "categories" in input_shape)

    def _build(self, width: int, has_categories: bool) -> None:
        if not self.cell.built:
            self.cell.num_categories = self.num_categories
            self.cell.build((None, width))
        self.category_vectors = None
        if self.num_categories:
            self.category_vectors = self.add_weight(
                name="category_vectors",
                shape=(self.num_categories, width),
                initializer=keras.initializers.RandomUniform(-0.05, 0.05),
            )
        self.input_width = width
        self.units = self._try_cell(bool(self.num_categories or has_categories))

    def _try_cell(self, has_categories: bool) -> int:
        """Composes two leaves, which builds any layers in the cell. Gives the output's width."""
        vectors, ids = tf.zeros([2, self.input_width], self.variable_dtype), tf.zeros([2], tf.int32)
        leaves = self._leaves(vectors)
        columns: dict[str, Column] = {}
        if self.cell.arity is None:
            columns |= {"inputs": Column(vectors[:1], True), "parents": Column(ids, False)}
        if has_categories:
            columns |= {"own": Column(ids[:1], True), "children": Column(ids, False)}
        step = Step(self.cell, leaves, columns, training=False, keep_rate=1.0)
        return step([*leaves, *(column.values for column in columns.values())])[0].shape[-1]

    def _wants_categories(self) -> bool:
        return bool(self.num_categories or self.cell.needs_categories)

    def _with_trees(self, vectors: Any) -> dict[str, tf.RaggedTensor]:
        """Another encoder's output as a dict of inputs."""
        inputs = with_trees(vectors)
        if not self._wants_categories():
            inputs.pop("categories", None)
        return inputs

    def call(
        self, inputs: Mapping[str, tf.RaggedTensor] | tf.RaggedTensor, training: bool = False
    ) -> Any:
        if not isinstance(inputs, Mapping):
            inputs = self._with_trees(inputs)
        inputs = without_padding(inputs)
        forest = read_forest(inputs, "vectors", "has_token")
        if _trees_of(inputs["vectors"]):
            forest = _with_a_word_on_every_node(forest)
        vectors = tf.cast(inputs["vectors"].flat_values, self.compute_dtype)
        words = tf.gather(vectors, indices_of(forest.has_token))
        rows = tf.cumsum(tf.cast(forest.has_token, tf.int32), exclusive=True)
        categories = inputs["categories"].flat_values if "categories" in inputs else None
        if categories is not None and not categories.dtype.is_integer:
            raise ValueError(
                "`categories` must be integer ids; `tn.layers.TreeEmbedding` makes them from "
                f"strings. Received: dtype={categories.dtype.name}"
            )
        outputs = self.encode(forest, words, rows, categories, bool(training))
        if self.roots_only:
            return tf.gather(outputs, indices_of(forest.parents < 0))
        return on_trees(outputs, inputs)

    def encode(
        self,
        forest: Forest,
        words: tf.Tensor,
        rows: tf.Tensor,
        categories: tf.Tensor | None,
        training: bool,
    ) -> tf.Tensor:
        """Gives (nodes, units). Nodes with the same one of `rows` of `words` share their leaf."""
        if program := self.program_for_trace(categories is not None, training):
            return self.walk_natively(program, forest, words, rows, categories)
        plan = self.plan(forest, rows, tf.shape(words)[0], categories, self.jit_compile)
        return tf.gather(self.follow(plan, words, training), plan.schedule.rows)

    def program(self, has_categories: bool, training: bool, vector_dropout: float = 0.0) -> Program:
        """The cell as a native program. Raises `Unsupported` with the reason, if there is none."""
        require_float32(self, "model")
        dropouts = vector_dropout, self.dropout if training else 0.0
        encoding = Encoding(
            self.input_width, has_categories, self.num_categories, training, *dropouts
        )
        return encoder_program(self.cell, encoding)

    def program_weights(self) -> dict[str, keras.Variable]:
        """By their names in `program`."""
        weights = {weight_name(place): weight for place, weight in enumerate(self.cell.weights)}
        return weights | ({CATEGORY_VECTORS: self.category_vectors} if self.num_categories else {})

    def program_for_trace(self, has_categories: bool, training: bool) -> Program | None:
        """None if the graph being traced is to hold stock ops alone, as any for export must."""
        of_model = choice.engine_of_trace()
        if not tf.inside_function() or is_being_saved() or not (training or of_model):
            return None
        asked = self.engine if of_model in (None, AUTO) else of_model
        if asked == AUTO and not self.walks_chains:
            return None
        try:
            choice.check_native_is_wanted(asked, self.jit_compile, tf.distribute.get_strategy())
            return self.program(has_categories, training)
        except Unsupported as reason:
            if asked == self.engine == NATIVE:
                raise choice.refusal(reason) from None
            return None

    def walk_natively(
        self,
        program: Program,
        forest: Forest,
        words: tf.Tensor,
        rows: tf.Tensor,
        categories: tf.Tensor | None,
    ) -> tf.Tensor:
        """As `encode`."""
        used = program.named("weight")
        weights = {
            n: tf.convert_to_tensor(w.value) for n, w in self.program_weights().items() if n in used
        }
        ids = tf.zeros_like(rows) if categories is None else self._checked(categories)
        seed = self.draw_seed() if program.is_random() else tf.constant(0)
        return walk_natively(program, self.cell.arity == 2, weights, forest, words, rows, ids, seed)

    def draw_seed(self) -> tf.Tensor:
        """For a native walk. It comes from a layer's generator, whose state checkpoints hold."""
        sources = [getattr(layer, "seed_generator", None) for layer in layers_of(self)]
        if source := next(filter(None, sources), None):
            return keras.random.randint((), 0, 2**31 - 1, seed=source)
        return tf.random.uniform((), 0, 2**31 - 1, tf.int32)

    def _checked(self, categories: tf.Tensor) -> tf.Tensor:
        categories = tf.cast(categories, tf.int32)
        if not (count := self.num_categories):
            return categories
        valid = tf.reduce_all((categories >= 0) & (categories < count))
        with tf.control_dependencies([check(valid, f"A category id is not below {count}.")]):
            return tf.identity(categories)

    def plan(
        self,
        forest: Forest,
        rows: tf.Tensor,
        word_count: tf.Tensor | int,
        categories: tf.Tensor | None,
        compiled: bool,
    ) -> Plan:
        """The part of `encode` that reads no weight, so that `tf.data` can do it ahead."""
        keys = rows = tf.where(forest.has_token, rows, word_count)
        if categories is not None:
            categories = self._checked(categories)
        if categories is not None and (count := self.num_categories):
            keys = tf.cast(rows, tf.int64) * count + tf.cast(categories, tf.int64)
        lanes, in_order = 1 if compiled else _LANES, self._words_are_leaves(categories is not None)
        schedule = make_schedule(forest, keys, self.cell.arity, lanes, in_order)
        # Grappler does not know the rank of a function's result, and would warn of it at length.
        schedule = schedule._replace(rows=tf.ensure_shape(schedule.rows, [None]))
        tiling = make_tiling(schedule, self.cell.arity) if compiled else ()
        return Plan(schedule, rows, () if categories is None else (categories,), tiling)

    def _words_are_leaves(self, has_categories: bool) -> bool:
        """Then the vectors go to the cell as they stand, and their gradient comes back so."""
        return self.cell.arity == 2 and not (has_categories and self.num_categories)

    def follow(
        self, plan: Plan, words: tf.Tensor, training: bool, offsets: Offsets | None = None
    ) -> tf.Tensor:
        """Gives the distinct outputs, of which the schedule's `rows` name each node's."""
        step, leaves, columns = self._step(plan, words, training, offsets)
        outputs = None
        if plan.tiling and tf.inside_function() and not is_being_saved():
            outputs = compose_tiles(step, plan.tiling, leaves, columns[0])
        if outputs is None:
            outputs = compose_levels(step, plan.schedule.lanes, leaves, columns)
        return outputs

    def _step(
        self, plan: Plan, words: tf.Tensor, training: bool, offsets: Offsets | None = None
    ) -> tuple[Step, State, list[dict[str, Column]]]:
        """Also gives the states of the distinct leaves, and each lane's columns."""
        vectors = tf.pad(words, [[0, 1], [0, 0]])
        leaves = self._leaves(self._leaf_inputs(plan, words, vectors))
        columns = [self._columns(plan, lane, vectors, training) for lane in plan.schedule.lanes]
        if offsets is not None:
            leaves = _with_offsets(offsets, plan.schedule, leaves, columns)
        return Step(self.cell, leaves, columns[0], training, 1 - self.dropout), leaves, columns

    def _columns(
        self, plan: Plan, lane: Lane, vectors: tf.Tensor, training: bool
    ) -> dict[str, Column]:
        columns = {}
        if self.cell.arity is None:
            columns["inputs"] = Column(tf.gather(vectors, tf.gather(plan.rows, lane.inner)), True)
            columns["parents"] = Column(lane.slot_parents, False)
        for categories in plan.categories:
            columns["own"] = Column(tf.gather(categories, lane.inner), True)
            columns["children"] = Column(tf.gather(categories, lane.slots), False)
        if training and self.dropout:
            shape = (tf.size(lane.slots), self.units)
            draws = keras.random.uniform(shape, seed=self.seed_generator)
            columns["keep"] = Column(draws >= self.dropout, False)
        return columns

    def _leaf_inputs(self, plan: Plan, words: tf.Tensor, vectors: tf.Tensor) -> tf.Tensor:
        keys = plan.schedule.leaf_keys
        if self._words_are_leaves(bool(plan.categories)):
            used = tf.minimum(tf.size(keys), tf.shape(words)[0])
            return padded(tf.slice(words, [0, 0], [used, self.input_width]), tf.size(keys))
        if plan.categories and (count := self.num_categories):
            # The product makes its gradient dense, as it is in native code.
            table = 1.0 * tf.convert_to_tensor(self.category_vectors)
            return tf.gather(vectors, keys // count) + tf.gather(table, keys % count)
        return tf.gather(vectors, keys)

    def _leaves(self, inputs: tf.Tensor) -> State:
        state = self.cell.leaf(inputs)
        if not isinstance(state, tuple | list) or state[0].shape.rank != 2:
            raise ValueError(
                f"`{type(self.cell).__name__}.leaf` must return a tuple of tensors whose first is "
                f"(nodes, units), such as `(h,)`. Received: {state}"
            )
        return tuple(state)

    def compute_output_spec(self, inputs: Any, training: bool = False) -> keras.KerasTensor:
        batch = (inputs["parents"] if isinstance(inputs, Mapping) else inputs).shape[0]
        if self.roots_only:
            return keras.KerasTensor((batch, self.units), self.compute_dtype)
        return keras.KerasTensor((batch, None, self.units), self.compute_dtype, ragged=True)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "cell": keras.saving.serialize_keras_object(self.cell),
            "num_categories": self.num_categories,
            "dropout": self.dropout,
            "roots_only": self.roots_only,
            "jit_compile": self.jit_compile,
            "engine": self.engine,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "TreeEncoder":
        return cls(**{**config, "cell": keras.saving.deserialize_keras_object(config["cell"])})


def on_trees(outputs: tf.Tensor, inputs: Mapping[str, tf.RaggedTensor]) -> tf.RaggedTensor:
    """Makes (nodes, units) a layer's ragged output, which names the trees of `inputs`."""
    splits = tf.identity(inputs["parents"].row_splits)
    nodes = tf.RaggedTensor.from_row_splits(outputs, splits, validate=False)
    trees = {key: value for key, value in inputs.items() if key != "vectors"}
    setattr(nodes.row_splits, _TREES, trees)
    return nodes


def with_trees(vectors: Any) -> dict[str, tf.RaggedTensor]:
    """The result of `on_trees` as a dict of inputs."""
    if not (trees := _trees_of(vectors)):
        raise ValueError(
            "The input must be a dict of `parents`, `vectors` and `has_token`, or the output "
            f"of another TreeEncoder for all nodes. Received: {type(vectors).__name__}"
        )
    return trees | {"vectors": vectors}


def _with_offsets(
    offsets: Offsets, schedule: Schedule, leaves: State, columns: list[dict[str, Column]]
) -> State:
    """Gives the new leaves, and adds to each lane's columns."""
    moved = list(leaves)
    for part, (of_words, of_nodes) in enumerate(zip(*offsets, strict=True)):
        # A wrapper of the cell may have widened the part.
        sizes = zip(leaves[part].shape[1:], of_nodes.shape[1:], strict=True)
        widening = [[0, wide - own] for wide, own in sizes]
        moved[part] += tf.gather(tf.pad(of_words, [[0, 1], *widening]), schedule.leaf_keys)
        for lane, of_lane in zip(schedule.lanes, columns, strict=True):
            values = tf.pad(tf.gather(of_nodes, lane.inner), [[0, 0], *widening])
            of_lane[offset_name(part)] = Column(values, True)
    return tuple(moved)


def _trees_of(vectors: Any) -> dict[str, tf.RaggedTensor]:
    """For an encoder's output, its inputs other than `vectors`; nothing for another tensor."""
    return getattr(getattr(vectors, "row_splits", None), _TREES, {})


def _with_a_word_on_every_node(forest: Forest) -> Forest:
    """Each comes after its node's children, unless the tree has words throughout to order them."""
    roots, depths = follow(forest.parents)
    gaps = tf.math.unsorted_segment_sum(tf.cast(~forest.has_token, tf.int32), roots, tf.size(roots))
    positions = tf.where(tf.gather(gaps, roots) > 0, -depths, forest.positions)
    return Forest(forest.parents, tf.ones_like(forest.has_token), positions)
