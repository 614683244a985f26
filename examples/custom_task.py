"""A new task: a number for each tree, read from the label of its root.

Try it: treenlp train DATA --import custom_task.py --task rating --out m.keras
"""

import keras
import numpy as np
import tensorflow as tf

import keras_treenlp as tn
from keras_treenlp.data.census import Census
from keras_treenlp.models.backbone_builder import BackboneBuilder
from keras_treenlp.models.base import TaskModel
from keras_treenlp.models.heads import ScoreHead
from keras_treenlp.reports.report import Report, Section
from keras_treenlp.serving.replies import reply, root_rows
from keras_treenlp.serving.rows import read_tree_request
from keras_treenlp.serving.samples import Samples
from keras_treenlp.serving.signatures import DEFAULT, Signature
from keras_treenlp.settings import POSITIVE, Setting


class RatingHead(ScoreHead):
    def encode(self, inputs, labels, weights, class_weight):
        ratings = tf.strings.to_number(root_rows(inputs, labels.values))
        return super().encode(inputs, ratings, weights, class_weight)


@keras.saving.register_keras_serializable("custom_task")
class Rater(TaskModel):
    predictor_kind = "roots"  # for `tn.load_predictor`

    def __init__(self, embedding, encoder, recipe, **kwargs):
        super().__init__(recipe, **kwargs)
        self.embedding, self.encoder = embedding, encoder
        self.add_head(RatingHead((0, self.recipe.top_rating), self.recipe, self.variable_dtype))
        self.finish(self.backbone.build())

    def call(self, trees, training=False):
        roots = root_rows(trees, self.backbone.node_vectors(trees, training))
        return self.apply_head(roots, training)  # (trees, bins)

    def predict_step(self, data):
        return self.head.predictions(super().predict_step(data))


@tn.register_task
class Rating(tn.Task):
    name = "rating"
    noun = "tree"
    monitors = ScoreHead.monitors
    headline = {"within_one": "Within one"}
    settings = {"top_rating": Setting(4.0, "Ratings go from 0 to this.", POSITIVE)}
    defaults = {"monitor": "mse", "optimizer": "adam", "learning_rate": 0.02}

    def read(self, source, split=None, like=()):
        trees = []
        for each in source.located(split):
            if not (each.tree.label or "").replace(".", "", 1).isdecimal():
                raise tn.InputError(f"{each.source}, line {each.line}: give the root a number.")
            trees.append(each.tree)
        return trees

    def words(self, example):
        return example.tokens()

    def build(self, examples, recipe, vectors=None, init=None, **_):
        builder = BackboneBuilder(None, recipe, {}, vectors=vectors, init=init)
        embedding, encoder = builder.with_cell(Census(examples))
        return builder.finish(Rater(embedding, encoder, builder.recipe))

    def report(self, model, examples, subject):
        trees = list(examples)
        errors = np.abs(model.predict(trees, verbose=0) - [float(tree.label) for tree in trees])
        figures = {"mae": float(errors.mean()), "within_one": float(np.mean(errors < 1))}
        rows = [[name, f"{value:.3f}"] for name, value in figures.items()]
        return Report(subject, figures, [Section("Ratings", ["", "Trees"], rows)], -errors)

    def signatures(self, model, parser):
        def rate(**request):
            trees, errors = read_tree_request(request)
            return reply(errors, {"rating": model.predict_step((trees,))})

        samples = Samples(model.embedding)
        expected = model.predict(samples.trees, verbose=0)
        return {DEFAULT: Signature(rate, samples.tree_request(), "rating", expected)}
