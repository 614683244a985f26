"""Several tasks on one encoder, in one `fit`."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial, reduce
from typing import Any, Self, TypeAlias

import keras
import tensorflow as tf

from keras_treenlp.cells import Cell
from keras_treenlp.compat.keras_internals import is_called_by_fit, set_jit_compile
from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.layers import TreeEmbedding, TreeEncoder
from keras_treenlp.models.backbone_builder import BackboneBuilder
from keras_treenlp.models.base import TaskModel, check_version
from keras_treenlp.models.heads import NoLabelsHead
from keras_treenlp.models.multitask_heads import HeadExamples, head_config, head_from_config
from keras_treenlp.models.parser_lookup import ParserLike
from keras_treenlp.models.shared_vectors import pop_words
from keras_treenlp.models.transfer import Init, Vectors
from keras_treenlp.text.parser import Parser
from keras_treenlp.training.keras_steps import Logs
from keras_treenlp.training.position import Position
from keras_treenlp.training.recipe import RecipeLike

Data = Mapping[str, Any]
Optional: TypeAlias = tf.experimental.Optional


@keras.saving.register_keras_serializable("keras_treenlp")
class MultiTask(TaskModel):
    """One backbone with several named heads. Make one with `from_tasks`.

    `fit`, `evaluate` and `predict` take a dict from names to examples, which may leave tasks out.
    A step takes a batch of each. An epoch is one pass over the first; the others start anew
    with each, and again if they end. A task's logs have its name in front.

    Attributes:
        heads: By name. Each is a whole model, which can predict, be saved and be exported alone.
        loss_weights: The loss is the sum of these times the losses that the heads have alone.
    """

    task_name = "multitask"
    config_layers = ("embedding", "parser", "encoder")

    def __init__(
        self,
        embedding: TreeEmbedding,
        encoder: TreeEncoder,
        heads: Mapping[str, TaskModel],
        loss_weights: Mapping[str, float],
        recipe: RecipeLike,
        parser: Parser | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(recipe, **kwargs)
        self.embedding = embedding
        self.encoder = encoder
        self.parser = parser
        remedy = "Give it to the `compile` of a head, before this one."
        self.head = NoLabelsHead(self.recipe, self.variable_dtype, remedy)
        self._names = tuple(heads)
        self.head_models = list(heads.values())
        self._set_loss_weights(dict.fromkeys(heads, 1.0) | dict(loss_weights))
        self._training: tuple[str, ...] = ()
        self.built = True

    @property
    def heads(self) -> dict[str, TaskModel]:
        return dict(zip(self._names, self.head_models, strict=True))

    @property
    def loss_weights(self) -> dict[str, float]:
        return dict(zip(self._names, self._loss_weights, strict=True))

    def _set_loss_weights(self, weights: Mapping[str, float]) -> None:
        if not all(0 <= weight < math.inf for weight in self._checked(weights).values()):
            raise InputError(f"A loss weight must be 0 or more. Received: {dict(weights)}")
        self._loss_weights = tuple(float(weights[name]) for name in self._names)

    @classmethod
    def from_tasks(
        cls,
        tasks: Mapping[str, Iterable[Any]],
        cell: Cell | str | None = None,
        *,
        loss_weights: Mapping[str, float] | None = None,
        vectors: Vectors = None,
        init: Init = None,
        recipe: RecipeLike = None,
        parser: ParserLike | None = None,
        **settings: Any,
    ) -> Self:
        """Makes an untrained model with a head for each set of examples.

        Labelled trees get a `TreeClassifier`, pairs a `PairScorer` or a `PairClassifier`, and
        trees without any label the recursive autoencoder. The first task supplies the default
        recipe, and the metric that `monitor` names. The other arguments are as in
        `TreeClassifier.from_trees`.

        Example:
            model = tn.MultiTask.from_tasks({"mood": trees, "related": pairs}, "tree_lstm")
            model.predict({"related": pairs})["related"]  # [pair]
        """
        if not isinstance(tasks, Mapping) or not tasks:
            raise InputError('Pass a dict of examples by task, such as {"topic": trees}.')
        first, *_ = found = [HeadExamples(name, examples) for name, examples in tasks.items()]
        settings |= {"task": first.kind.task_name}
        builder = BackboneBuilder(cell, recipe, settings, vectors=vectors, init=init)
        carried = builder.carry(parser)
        census = sum((task.census for task in found[1:]), first.census)
        embedding, encoder = builder.with_cell(census)
        shared = builder.recipe
        heads = {
            task.name: task.make_head(embedding, encoder, shared, task is first, carried)
            for task in found
        }
        weights = {task.name: shared.reconstruction_weight for task in found if task.is_unlabelled}
        monitor = cls.log_name(first.name, heads[first.name].recipe.monitor)
        own = shared.to_dict() | {"task": cls.task_name, "monitor": monitor}
        model = cls(embedding, encoder, heads, weights | dict(loss_weights or {}), own, carried)
        for task in found:
            task.start_head(heads[task.name], builder.transfer)
        return model

    @staticmethod
    def log_name(task: str, metric: str) -> str:
        return f"{task}_{metric}"

    def compile(self, *args: Any, loss_weights: Any = None, **kwargs: Any) -> None:
        """As in Keras. For a head's own `loss` or `metrics`, `compile` that head first."""
        self._set_loss_weights(self.loss_weights | dict(loss_weights or {}))
        for head in self.head_models:
            if not head.compiled:
                head.compile()
        super().compile(*args, **kwargs)
        for head in self.head_models:
            set_jit_compile(head, self.jit_compile)

    def use_engine(self, engine: str) -> None:
        super().use_engine(engine)
        for head in self.head_models:
            head.use_engine(engine)

    def _checked(self, data: Any) -> dict[str, Any]:
        """In the order of the heads."""
        if not isinstance(data, Mapping) or not data or data.keys() - set(self._names):
            received = list(data) if isinstance(data, Mapping) else type(data).__name__
            raise InputError(f"Pass a dict with keys among {self._names}. Received: {received}")
        return {name: data[name] for name in self._names if name in data}

    def encode_targets(self, *arguments: Any) -> tuple[Any, Any, Any]:
        raise InputError("To train on single batches, use one of `heads`.")

    def labelled_batches(
        self,
        data: Any,
        batch_size: int | None = None,
        seed: int | None = None,
        sample_weight: Any = None,
        class_weight: Any = None,
    ) -> Any:
        """Gives a dataset per task. `sample_weight` and a dict as `class_weight` are by task."""

        def of_task(name: str, value: Any) -> Any:
            return self._checked(value).get(name) if isinstance(value, Mapping) else value

        batches: dict[str, tf.data.Dataset] = {}
        for name, examples in self._checked(data).items():
            head = self.heads[name]
            # A stream is shuffled by the epoch, unless the first task has a length. Then the
            # epochs are one pass, which a resumed run reads from its start, so it counts its own.
            first = next(iter(batches.values()), None)
            is_one_pass = first is not None and first.cardinality() > 0
            head.position = Position() if is_one_pass else self.position
            by_class = of_task(name, class_weight) if hasattr(head, "classes") else None
            batches[name] = head.labelled_batches(
                head.as_examples(examples, None),
                batch_size,
                seed,
                of_task(name, sample_weight),
                by_class,
            )
        return batches

    def training_steps(self, batches: Any, epochs: range | None) -> tuple[Any, int | None]:
        if self.distribute_strategy.num_replicas_in_sync > 1:
            raise InputError("Several tasks train on one device only. Leave the strategy out.")
        self._training = first, *_ = tuple(batches)
        batches = {name: self.heads[name].planned_for_gpu(each) for name, each in batches.items()}
        together = {
            name: each if name == first else each.repeat() for name, each in batches.items()
        }
        as_step = tf.autograph.experimental.do_not_convert(lambda each: (each, each[first][1]))
        steps = tf.data.Dataset.zip(together).map(as_step, synchronous=True)
        return self.in_one_pass(steps.prefetch(2), epochs)

    def batch_loss(self, data: Any, training: bool) -> tuple[tf.Tensor, Any]:
        found = {name: self.heads[name].batch_loss(data[0][name], training) for name in data[0]}
        return sum(self.loss_weights[name] * loss for name, (loss, _) in found.items()), found

    def apply_gradients(self, gradients: Sequence[Any], weights: Sequence[keras.Variable]) -> None:
        """A head without data has none, which Keras would warn of."""
        moved = [index for index, gradient in enumerate(gradients) if gradient is not None]
        self.optimizer.apply([gradients[i] for i in moved], [weights[i] for i in moved])

    def _logs(self, data: Any, loss: tf.Tensor, predictions: Any) -> Logs:
        for name, found in predictions.items():
            self.heads[name]._logs(data[0][name], *found)
        return self.get_metrics_result()

    def reset_metrics(self) -> None:
        for head in self.head_models:
            head.reset_metrics()

    def get_metrics_result(self) -> Logs:
        return self._joined(
            {name: self.heads[name].get_metrics_result() for name in self._training}
        )

    def _joined(self, logs: Mapping[str, Logs]) -> Logs:
        """The logs of the whole, from those of its heads."""
        named = {
            self.log_name(name, metric): value
            for name, values in logs.items()
            for metric, value in values.items()
        }
        return named | {"loss": sum(self.loss_weights[name] * logs[name]["loss"] for name in logs)}

    def evaluation_steps(self, batches: Any) -> tf.data.Dataset:
        """One task's batches after another's. A step holds one batch, and gaps for the others."""
        batches = {name: self.heads[name].planned_for_gpu(each) for name, each in batches.items()}

        def steps_of(task: str) -> tf.data.Dataset:
            @tf.autograph.experimental.do_not_convert
            def as_step(*batch: Any) -> tuple[Any, ...]:
                gaps = {name: Optional.empty(each.element_spec) for name, each in batches.items()}
                return (gaps | {task: Optional.from_value(batch)},)

            return batches[task].map(as_step)

        return reduce(lambda a, b: a.concatenate(b), map(steps_of, batches)).prefetch(2)

    def test_step(self, data: Any) -> Logs:
        def score(head: TaskModel, batch: Optional) -> None:
            head.test_step(batch.get_value())

        for name, batch in data[0].items():
            tf.cond(batch.has_value(), partial(score, self.heads[name], batch), lambda: None)
        # Run eagerly, a head whose turn has not come may have no metrics yet.
        heads = {name: self.heads[name] for name in data[0]}
        ready = [n for n in heads if all(getattr(m, "built", True) for m in heads[n].metrics)]
        return self._joined({name: heads[name].get_metrics_result() for name in ready})

    def evaluate(  # type: ignore[override]
        self, x: Data, y: None = None, batch_size: int | None = None, **kwargs: Any
    ) -> dict[str, float]:
        """Gives a dict of the logs. Every example of every task counts once."""
        if is_called_by_fit(kwargs):
            return super().evaluate(x, **kwargs)
        # Head by head, as that also works on several devices.
        batches = self.labelled_batches(x, batch_size, sample_weight=kwargs.get("sample_weight"))
        logs = {}
        for name, each in batches.items():
            steps = self.heads[name].evaluation_steps(each)
            logs[name] = keras.Model.evaluate(self.heads[name], steps, verbose=0, return_dict=True)
        return self._joined(logs)

    def predict(self, x: Data, *args: Any, **kwargs: Any) -> dict[str, Any]:  # type: ignore[override]
        """Gives what each head's `predict` gives, by name."""
        data = self._checked(x)
        return {name: self.heads[name].predict(data[name], *args, **kwargs) for name in data}

    def call(self, inputs: Data, training: bool = False) -> dict[str, Any]:
        return {n: self.heads[n](x, training=training) for n, x in self._checked(inputs).items()}

    def export(self, filepath: PathLike, *args: Any, **kwargs: Any) -> None:
        raise InputError(f"Export one head, such as model.heads[{self._names[0]!r}].")

    def get_config(self) -> dict[str, Any]:
        heads = self.heads.items()
        rows = [[name, self.loss_weights[name], head_config(head)] for name, head in heads]
        return super().get_config() | {"heads": rows}

    @classmethod
    def from_config(
        cls, config: dict[str, Any], custom_objects: Any = None, **made: Any
    ) -> TaskModel:
        check_version(config["format_version"])
        rest = dict(config)
        shared = pop_words(rest, custom_objects)
        shared["encoder"] = keras.saving.deserialize_keras_object(
            rest.pop("encoder"), custom_objects
        )
        rows = rest.pop("heads")
        heads = {name: head_from_config(head, shared) for name, _, head in rows}
        weights = {name: weight for name, weight, _ in rows}
        return super().from_config(
            rest, custom_objects, heads=heads, loss_weights=weights, **shared
        )
