import warnings

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import keras_treenlp as tn
from keras_treenlp.models.class_labels import ClassLabels
from keras_treenlp.models.node_head import NodeHead
from keras_treenlp.training.losses import labels_for

STARS = dict.fromkeys("12345", 1)


def test_the_node_rule_gives_the_same_on_tensors_and_arrays():
    labels = ClassLabels(STARS, binary=True)
    recipe = tn.Recipe(binary=True, inherit_weight=3, root_weight=5)
    head = NodeHead(labels, recipe, "float32")
    given = [["5", "", "1", "3", ""], ["3", "5", ""], ["", "1", ""], ["1"]]
    parents = tf.ragged.constant([[-1, 0, 0, 2, 2], [-1, 0, 0], [-1, 0, 0], [-1]])
    by_tree, by_class = [1.0, 1.0, 1.0, 0.5], {"positive": 2.0}
    # The first root weighs 2: three heirs share 3 times that. The second tree's root is neutral.
    columns = [1, 1, 0, 1, 1, -1, -1, -1, -1, 0, -1, 0]
    weights = [10, 2, 1, 2, 2, 0, 0, 0, 0, 1, 0, 2.5]

    inputs = {"parents": parents}
    scored = head.encode(inputs, tf.ragged.constant(given), tf.constant(by_tree), by_class)
    on_tensors = [each.values for each in head.for_loss(inputs, *scored, training=True)]
    sizes = parents.row_lengths().numpy()
    ids = np.array([labels.ids.get(label, -1) for tree in given for label in tree])
    on_arrays = head.array_terms(ids, np.repeat(by_tree, sizes), sizes, by_class)
    assert_allclose(on_tensors, [columns, weights])
    assert_allclose(on_arrays, [columns, weights])
    assert head.for_loss(inputs, *scored, training=False)[0][0].numpy().tolist() == [
        1,
        -1,
        0,
        -1,
        -1,
    ]


@pytest.mark.parametrize(
    ("labels", "class_weight", "expected"),
    [
        ("12345", {1: 2, 5: 3}, [2, 1, 1, 1, 3]),
        ("12345", {np.int64(5): 2, 4.0: 3}, [1, 1, 1, 3, 2]),
        ("12345", {"1": 2}, [2, 1, 1, 1, 1]),
        ("12345", {0: 2, 1: 3}, [2, 3, 1, 1, 1]),
        ("012", {1: 2}, [1, 2, 1]),
        ("abc", {1: 2, "c": 3}, [1, 2, 3]),
    ],
)
def test_class_weights_go_by_label_before_column(labels, class_weight, expected):
    with warnings.catch_warnings(action="error"):
        assert ClassLabels(dict.fromkeys(labels, 1)).weights(class_weight).tolist() == expected


@pytest.mark.parametrize("class_weight", [{0: 1, 5: 1}, {"6": 1}, {1.5: 1}, [1, 2], "even"])
def test_class_weights_for_no_class_are_refused(class_weight):
    with pytest.raises(tn.InputError, match="keys are among"):
        ClassLabels(STARS).weights(class_weight)


def test_fit_weights_the_label_that_a_number_spells_and_warns_of_the_doubt():
    trees = [tn.Tree(token="food", label=star) for star in STARS]
    model = tn.BaselineClassifier.from_trees(trees, "bag", seed=0, average_steps=0)
    model.compile()
    with pytest.warns(UserWarning, match="taken as labels"):
        model.fit(trees, epochs=2, verbose=0, class_weight={1: 50.0})
    assert model.classes[model.predict(trees, verbose=0)[0, 0].numpy().argmax()] == "1"


def test_a_cell_declares_its_tensor_weights():
    class SlowKernelCell(tn.cells.TreeRNNCell):
        tensor_weights = ("kernel",)

    settings = {"tensor_rate_scale": 0.5, "word_rate_scale": 2, "tensor_l2": 0.25, "l2": 0}
    model = tn.TreeClassifier.from_trees(tn.toy_treebank(3), SlowKernelCell(2), **settings)
    model.compile()
    model.optimizer.build(model.trainable_weights)
    kernel = model.encoder.cell.kernel
    assert [weight.path for weight in model.weights if weight.regularizer] == [kernel.path]
    ones = [tf.ones(weight.shape) for weight in model.trainable_weights]
    before = [weight.numpy() for weight in model.trainable_weights]
    model.optimizer.apply(ones, model.trainable_weights)
    steps = {
        weight.path: (old - weight.numpy()).mean()
        for weight, old in zip(model.trainable_weights, before, strict=True)
    }
    plain = steps[model.output_layer.kernel.path]
    found = [steps[kernel.path], steps[model.embedding.words.path]]
    assert_allclose(found, [0.5 * plain, 2 * plain], rtol=1e-4)


def test_a_loss_declares_that_it_takes_one_hot_rows():
    def brier(labels, scores):
        return tf.reduce_sum((labels - scores) ** 2, axis=1)

    brier.takes_one_hot = True
    assert_allclose(labels_for(brier, tf.constant([1]), tf.zeros((1, 3))), [[0, 1, 0]])
