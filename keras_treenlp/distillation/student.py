"""The model that `tn.distil` fits: another model, seen with the teacher's scores for labels."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_treenlp.data.dataset import TreeArrays
from keras_treenlp.data.flat_trees import Column
from keras_treenlp.distillation.lessons import UNTAUGHT, Lesson
from keras_treenlp.distillation.native_student import TINY, NativeStudent
from keras_treenlp.files import PathLike
from keras_treenlp.models.base import Inputs, TaskModel
from keras_treenlp.models.heads import Batch, NoLabelsHead
from keras_treenlp.models.native_coverage import check_weights
from keras_treenlp.training.native_loop import NativeSteps
from keras_treenlp.training.native_update import check_optimizer

# Targets have a mean square of 1, and most cells give numbers between -1 and 1.
_STRETCH = 4.0


class Student(TaskModel):
    """Shares its layers with `learner`, takes `Lesson`s for examples, and saves `learner`.

    A classifier's loss at a node is the KL divergence from the target. Without classes, it is the
    mean squared distance from the target to the node's own vector, stretched.

    Args:
        learner: A `TreeClassifier` or a `PhraseEncoder`.
        targets: The table whose rows the lessons name.
    """

    def __init__(self, learner: TaskModel, targets: np.ndarray) -> None:
        super().__init__(learner.recipe)
        self.__dict__.update(learner=learner, targets=targets)  # out of Keras's sight
        self.embedding, self.encoder = learner.embedding, learner.encoder
        self.classifies = learner.labels is not None
        self.head = NoLabelsHead(self.recipe, self.variable_dtype, "The teacher gives the loss.")
        if self.classifies:
            self.output_dropout, self.output_layer = learner.output_dropout, learner.output_layer
        else:
            units, stretch = self.encoder.units, keras.initializers.Identity(_STRETCH)
            self.output_dropout = keras.layers.Dropout(0.0)
            self.output_layer = keras.layers.Dense(units, kernel_initializer=stretch)
            self.output_layer.build((None, units))
            self.output_layer.trainable = False
        self.built = True

    def flatten(self, lessons: Sequence[Lesson]) -> tuple[TreeArrays, np.ndarray]:
        """The trees, whose labels are the targets, and each node's weight in the loss."""
        trees = TreeArrays(lesson.tree for lesson in lessons)
        trees.labels = Column(np.concatenate([lesson.rows for lesson in lessons]), self.targets)
        weights = np.where(trees.parents < 0, self.recipe.root_weight, 1).astype(np.float32)
        return trees, weights * (trees.labels.rows != UNTAUGHT)

    def batch_examples(
        self, examples: list[Any], batch_size: int, seed: int | None, sample_weight: Any
    ) -> tf.data.Dataset:
        trees, weights = self.flatten(examples)
        return trees.capped_batches(batch_size, seed, np.split(weights, trees.splits[1:-1]))

    def encode_targets(
        self, inputs: Any, labels: Any, sample_weight: Any, class_weight: Any
    ) -> tuple[Any, Any, Any]:
        return inputs, labels, sample_weight

    def call(self, inputs: Inputs, training: bool = False) -> tf.Tensor:
        return self.logits(self.backbone.node_vectors(inputs, bool(training)), bool(training))

    def compute_loss(
        self, x: Any = None, y: Batch = None, y_pred: Any = None, sample_weight: Batch = None,
        training: bool = True,
    ) -> tf.Tensor:  # fmt: skip
        targets = tf.cast(y.values, y_pred.dtype)
        if self.classifies:
            log_ratios = tf.math.log(targets + TINY) - tf.nn.log_softmax(y_pred)
            losses = tf.reduce_sum(targets * log_ratios, axis=1)
        else:
            losses = tf.reduce_mean(tf.square(y_pred - targets), axis=1)
        total = tf.reduce_sum(losses * tf.cast(sample_weight.values, losses.dtype))
        return self.with_penalties(total / tf.cast(y.nrows(), total.dtype))

    def check_native_steps(self) -> None:
        self.native_backbone().program(training=True)
        check_weights(self)
        if self.compiled:
            check_optimizer(self.optimizer)

    def make_native_steps(self) -> NativeSteps | None:
        return NativeStudent(self)

    def save(self, filepath: PathLike, overwrite: bool = True, **kwargs: Any) -> None:
        self.learner.save(filepath, overwrite, **kwargs)
