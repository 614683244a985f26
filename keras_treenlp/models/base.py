"""What the models of all tasks share, besides the training loop."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, cast

import keras
import tensorflow as tf

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike, replacing
from keras_treenlp.layers import TopDown, TreeEmbedding
from keras_treenlp.layers.baseline import Baseline
from keras_treenlp.layers.ngrams import NgramScores
from keras_treenlp.models.backbone import Backbone
from keras_treenlp.models.class_labels import ClassLabels
from keras_treenlp.models.description import save_description
from keras_treenlp.models.heads import Head, OutputHead
from keras_treenlp.models.native_backbone import NativeBackbone
from keras_treenlp.models.parser_lookup import ParserLike, get_parser
from keras_treenlp.models.phrase_vectors import embed
from keras_treenlp.models.shared_vectors import pop_words, share_words
from keras_treenlp.presets import ENGLISH, LATENT
from keras_treenlp.stored.config import FORMAT_VERSION
from keras_treenlp.stored.record import Description
from keras_treenlp.text.parser import Parser
from keras_treenlp.training.from_recipe import make_optimizer
from keras_treenlp.training.loop import PREDICTION_BATCH, TrainingLoop
from keras_treenlp.training.regularizers import KLSparsity, penalize_matrices
from keras_treenlp.training.replicas import count_replicas

Inputs: TypeAlias = Mapping[str, tf.RaggedTensor]


class TaskModel(TrainingLoop):
    """The base of every model: a backbone, a head, and the model's config and files.

    A subclass's constructor sets `embedding` and any `encoder`, then calls `add_head` and `finish`.

    Attributes:
        task_name: The `task` of its recipes. A subclass for another task names that one.
        head: Its targets, loss and metrics.
        ngrams: A layer whose scores are added to the logits of each node, if there is one.
        labels: Its classes, if it has any. The config holds them as `label_counts`.
        config_layers: The layers that its constructor takes, under the names of their attributes.
        learns_trees: Whether its parser is a latent one, on the model's own words and cell.
        own_layers: The attributes that `init` copies besides the backbone and the output layer.
        predictor_kind: What `apply_head` gets a row for: "nodes", "roots", "pairs" or "words".
            "scores" and "label_sets" are nodes too. With "vectors", a predictor can only embed.
            See `models.description`.
    """

    task_name: str
    head: Head
    predictor_kind = "vectors"
    learns_trees = False
    baseline: Baseline | None = None
    spelling: TreeEmbedding | None = None
    top_down: TopDown | None = None
    ngrams: NgramScores | None = None
    labels: ClassLabels | None = None
    config_layers: tuple[str, ...] = ("embedding", "encoder")
    own_layers: tuple[str, ...] = ()
    _native_backbone: NativeBackbone | None = None

    @property
    def backbone(self) -> Backbone:
        return Backbone(self.embedding, self.encoder, self.baseline, self.spelling, self.top_down)

    @property
    def classes(self) -> list[str]:
        """The label of each column of the predictions. A model of scores lacks the attribute."""
        if self.labels is None:
            raise AttributeError(f"A {type(self).__name__} has no classes.")
        return list(self.labels.classes)

    def add_head(self, head: OutputHead) -> None:
        """Sets `head`, and makes the layers that `logits` uses."""
        self.head = head
        self.output_dropout = keras.layers.Dropout(self.recipe.dropout, dtype=self.dtype_policy)
        self.output_layer = head.output_layer()

    def finish(self, width: int | None = None) -> None:
        """Ends a constructor. `width` is that of the output layer's input, if there is one."""
        if self.recipe.top_down and self.top_down is None:
            raise InputError(
                "`top_down` is for a model with a cell, in the tasks classify, score and "
                "multilabel. Leave it out."
            )
        if width is not None:
            self.output_layer.build((None, width))
        self.built = True
        penalize_matrices(self.weights, self.recipe)

    def logits(self, features: tf.Tensor, training: bool) -> tf.Tensor:
        return self.output_layer(self.output_dropout(features, training=training))

    def apply_head(self, features: tf.Tensor, training: bool) -> tf.Tensor:
        """All that follows the backbone, row by row. A saved file holds it as a program."""
        return cast(OutputHead, self.head).activate(self.logits(features, training))

    def penalize_activations(self, activations: tf.Tensor, training: bool) -> None:
        if training and self.recipe.sparsity:
            penalty = KLSparsity(self.recipe.sparsity, self.recipe.sparsity_target)
            self.add_loss(penalty(activations))

    def encode_targets(
        self, inputs: Any, labels: Any, sample_weight: Any, class_weight: Any
    ) -> tuple[Any, Any, Any]:
        return inputs, *self.head.encode(inputs, labels, sample_weight, class_weight)

    def compute_loss(
        self, x: Any = None, y: Any = None, y_pred: Any = None, sample_weight: Any = None,
        training: bool = True,
    ) -> tf.Tensor:  # fmt: skip
        targets, weights = self.head.for_loss(x, y, sample_weight, training)
        return super().compute_loss(x, targets, y_pred, weights, training)

    def with_penalties(self, loss: tf.Tensor) -> tf.Tensor:
        """Completes a subclass's own mean loss, as Keras does with a compiled one."""
        penalties = sum(tf.cast(each, loss.dtype) for each in self.losses)
        return (loss + penalties) / count_replicas()

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        return super().compute_metrics(x, *self.head.for_metrics(y, y_pred), sample_weight)

    def text_parser(self) -> Parser:
        """The parser for texts: the model's own, or else the English one."""
        with tf.init_scope():
            return getattr(self, "parser", None) or get_parser(ENGLISH)

    def compile(  # type: ignore[override]
        self,
        optimizer: Any = None,
        loss: Any = None,
        *,
        metrics: Sequence[Any] | None = None,
        weighted_metrics: Sequence[Any] | None = None,
        engine: str = "auto",
        **kwargs: Any,
    ) -> None:
        """As in Keras, with defaults from the recipe. `metrics` come on top of the task's own.

        `engine` is "auto" for native code where it is the faster, "native" for wherever it can run
        and else an error, or "tensorflow" for stock ops alone. `model.engine` tells which.
        """
        if optimizer is None:
            optimizer = make_optimizer(self.recipe, self.trainable_weights)
        super().compile(
            optimizer=optimizer,
            loss=self.head.loss(loss),
            metrics=self.head.metrics(metrics or [], weighted=False) or None,
            weighted_metrics=self.head.metrics(weighted_metrics or [], weighted=True) or None,
            engine=engine,
            **kwargs,
        )

    def use_engine(self, engine: str) -> None:
        self._native_backbone = None
        super().use_engine(engine)

    def native_backbone(self) -> NativeBackbone:
        """Raises `Unsupported` with the reason, unless native code can give the nodes' vectors."""
        self.check_native_is_wanted()
        if self._native_backbone is None:
            self._native_backbone = NativeBackbone(self.backbone, self.ngrams)
        self._native_backbone.program(training=False)
        return self._native_backbone

    def embed(
        self, examples: Iterable[Any], phrases: bool = False, batch_size: int = PREDICTION_BATCH
    ) -> Any:
        """Gives an array `[example, unit]` of the vectors of texts or trees.

        With `phrases`, it gives ragged `[example, (node), unit]`, in pre-order. A model that
        composes no phrases, such as a tagger, gives the means of their word vectors.
        """
        return embed(self, examples, phrases, batch_size)

    def save(self, filepath: PathLike, overwrite: bool = True, **kwargs: Any) -> None:
        """As in Keras. A `.keras` file appears whole or not at all."""
        asks_first = not overwrite and Path(filepath).exists()
        if Path(filepath).suffix != ".keras" or asks_first or kwargs.get("zipped") is False:
            super().save(filepath, overwrite=overwrite, **kwargs)
            return
        with replacing(filepath) as scratch:
            super().save(scratch, **kwargs)

    def own_facts(self) -> Description:
        """What a predictor of its kind must know, besides the classes."""
        return {}

    def save_assets(self, dir_path: str) -> None:
        """Keras calls this whenever it saves the model. It adds what `tn.load_predictor` reads."""
        if Path(dir_path).name == "assets":  # Else this model is a part of another.
            save_description(self, Path(dir_path))

    def export(
        self,
        filepath: PathLike,
        format: str = "tf_saved_model",
        verbose: bool | None = None,
        *,
        parser: ParserLike | None = None,
    ) -> None:
        """Writes a SavedModel for TF Serving exactly there, whole or not at all, and checks it.

        With `parser`, which is as in `tn.parse`, a classifier that carries none takes text too.
        """
        # The one import against the grain: Keras asks a model to export, and its task knows how.
        from keras_treenlp.tasks import export

        if format != "tf_saved_model":
            raise InputError(f'The only format is "tf_saved_model". Received: format={format!r}')
        export(self, filepath, parser)
        if verbose:
            print(f"Exported to {filepath}.")

    def get_config(self) -> dict[str, Any]:
        config = {
            "name": self.name,
            "dtype": keras.dtype_policies.serialize(self.dtype_policy),
            "format_version": FORMAT_VERSION,
            "recipe": self.recipe.to_dict(),
        }
        for name in self.config_layers:
            is_made_anew = name == "parser" and self.learns_trees  # from the other layers
            layer = LATENT if is_made_anew else getattr(self, name)
            config[name] = keras.saving.serialize_keras_object(layer)
        if self.ngrams is not None:
            config["ngrams"] = keras.saving.serialize_keras_object(self.ngrams)
        if {"embedding", "parser"} <= config.keys():
            share_words(config, self.embedding, self.parser)
        if self.labels is not None:
            # Pairs, because Keras would take a label such as "class_name" for a key of its own.
            config["label_counts"] = [*map(list, self.labels.counts.items())]
        return config

    @classmethod
    def from_config(
        cls, config: dict[str, Any], custom_objects: Any = None, **made: Any
    ) -> "TaskModel":
        """`made` holds the arguments that a subclass has deserialized itself."""
        arguments = dict(config)
        check_version(arguments.pop("format_version"))
        if {"embedding", "parser"} <= arguments.keys():
            made |= pop_words(arguments, custom_objects)
        return cls(**keras.saving.deserialize_keras_object(arguments, custom_objects), **made)


def check_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError("This model comes from a later release. Upgrade keras-treenlp.")
