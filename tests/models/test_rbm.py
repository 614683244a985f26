"""RBMs against exact enumeration, their stacks, and the models that start from them."""

import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit, logsumexp, softmax

import keras_treenlp as tn
from keras_treenlp.models.pretraining import prepare

KINDS = ["binary", "gaussian"]
TREES = tn.toy_treebank(40)
TAGGED = [tn.TaggedSentence(tree.tokens(), [word[0] for word in tree.tokens()]) for tree in TREES]
SMALL = {"embedding_dim": 4, "units": 5, "hidden_layers": 2, "seed": 0, "verbose": 0}


def bits(count):
    return np.array(list(itertools.product([0.0, 1.0], repeat=count)))


def exact_log_likelihood(kind, rows, kernel, hidden_bias, visible_bias):
    """Sums the energy over all hidden states. Gaussian units integrate in closed form."""
    hidden = bits(len(hidden_bias))

    def negative_energies(visible):
        own = visible @ visible_bias
        if kind == "gaussian":
            own = -((visible - visible_bias) ** 2).sum(axis=1) / 2
        return own[:, None] + (visible @ kernel + hidden_bias) @ hidden.T

    if kind == "binary":
        log_partition = logsumexp(negative_energies(bits(len(visible_bias))))
    else:
        shifts = hidden @ kernel.T
        log_masses = hidden @ hidden_bias + shifts @ visible_bias + (shifts**2).sum(axis=1) / 2
        log_partition = logsumexp(log_masses) + len(visible_bias) * np.log(2 * np.pi) / 2
    return logsumexp(negative_energies(rows), axis=1).mean() - log_partition


def two_clusters(kind, count):
    generator = np.random.default_rng(0)
    centres = np.array([[1, 1, 0, 0], [0, 0, 1, 1]])[generator.integers(2, size=count)]
    if kind == "binary":
        return np.abs(centres - (generator.random(centres.shape) < 0.05)).astype("float32")
    return generator.normal(4 * centres - 2).astype("float32")


@pytest.mark.parametrize("kind", KINDS)
def test_the_gradient_of_a_long_chain_is_that_of_the_exact_likelihood(kind):
    keras.utils.set_random_seed(0)
    rows, generator = two_clusters(kind, 4), np.random.default_rng(1)
    spread = {"binary": 2, "gaussian": 1}[kind]  # Enough that one step does not mix the chain.
    weights = [generator.normal(0, spread, shape) for shape in [(4, 3), (3,), (4,)]]
    exact = []
    for array in weights:
        for index in np.ndindex(array.shape):
            sides = []
            for change in (1e-5, -2e-5):
                array[index] += change
                sides.append(exact_log_likelihood(kind, rows, *weights))
            array[index] += 1e-5
            exact.append((sides[1] - sides[0]) / 2e-5)

    def gradient(gibbs_steps):
        rbm = tn.RBM(3, kind, gibbs_steps)
        rbm.build((None, 4))
        rbm.set_weights(weights)
        with tf.GradientTape() as tape:
            loss = rbm.compute_loss(np.tile(rows, (10_000, 1)))
        return np.concatenate([np.ravel(each) for each in tape.gradient(loss, rbm.weights)])

    np.testing.assert_allclose(gradient(50), exact, atol=0.02)
    assert np.abs(gradient(1) - exact).max() > 0.02  # So the test can tell a biased gradient.


@pytest.mark.parametrize("kind", KINDS)
def test_the_exact_likelihood_rises_in_training_and_the_model_reloads(kind, tmp_path):
    keras.utils.set_random_seed(0)
    rows, rbm, likelihoods = two_clusters(kind, 2000), tn.RBM(3, kind), []

    def record(*_):
        likelihoods.append(exact_log_likelihood(kind, rows, *rbm.get_weights()))

    rbm.build(rows.shape)
    rbm.compile(keras.optimizers.Adam(0.02))
    callback = keras.callbacks.LambdaCallback(on_train_begin=record, on_epoch_end=record)
    losses = rbm.fit(rows, None, 50, 4, verbose=0, callbacks=[callback]).history["loss"]
    assert likelihoods[0] < likelihoods[1] < likelihoods[-1]
    assert likelihoods[-1] > likelihoods[0] + 0.7
    assert 0 < losses[-1] < losses[0]

    rbm.save(tmp_path / "rbm.keras")
    loaded = tn.load_model(tmp_path / "rbm.keras")
    assert (loaded.visible, int(loaded.optimizer.iterations)) == (kind, 160)
    np.testing.assert_array_equal(loaded.free_energy(rows), rbm.free_energy(rows))
    np.testing.assert_allclose(loaded.as_dense()(rows), rbm(rows), atol=1e-6)


def test_what_an_rbm_cannot_learn_from_is_refused():
    with pytest.raises(tn.InputError, match="visible='real'"):
        tn.RBM(2, "real")
    with pytest.raises(tn.InputError, match="units=0"):
        tn.RBM(0)
    with pytest.raises(tn.InputError, match="leave out labels"):
        tn.RBM(2).compute_loss([[1.0]], [1])
    with pytest.raises(tf.errors.InvalidArgumentError, match='use visible="gaussian"'):
        tn.RBM(2).compute_loss([[2.0]])
    with pytest.raises(tf.errors.InvalidArgumentError, match="no NaN"):
        tn.RBM(2, "gaussian").compute_loss([[np.nan]])


def test_a_stack_keeps_two_clusters_apart_without_their_labels():
    keras.utils.set_random_seed(0)
    rows = two_clusters("gaussian", 1000)
    network = tn.stack_rbms(rows, [8, 3], "gaussian", learning_rate=0.05, epochs=4, verbose=0)
    left, right = network(np.array([[2.0, 2, -2, -2], [-2, -2, 2, 2]])).numpy()
    assert [layer.units for layer in network.layers] == [8, 3]
    assert np.abs(left - right).max() > 0.8


@pytest.fixture(scope="module")
def pretrained():
    """The model, and its words and kernels on windows at the start and after each epoch."""
    snapshots = []

    class Watch(keras.callbacks.Callback):
        def on_epoch_end(self, *_):
            kernels = [rbm.kernel.numpy() for rbm in self.model.on_windows.rbms]
            snapshots.append([self.model.embedding.words.numpy(), *kernels])

        on_train_begin = on_epoch_end

    model = tn.pretrain(TREES, "rbm", epochs=2, batch_size=2, callbacks=[Watch()], **SMALL)
    return model, snapshots


def through(stack, rows):
    rows = (rows - stack.mean.numpy()) / stack.scale.numpy()
    for rbm in stack.rbms:
        rows = expit(rows @ rbm.kernel.numpy() + rbm.hidden_bias.numpy())
    return rows


def on_top(model, features):
    kernel, bias = model.output_layer.get_weights()
    return softmax(features @ kernel + bias, axis=-1)


def test_pretraining_moves_one_level_at_a_time_and_never_the_words(pretrained):
    moved = [
        [not np.array_equal(*pair) for pair in zip(before, after, strict=True)]
        for before, after in itertools.pairwise(pretrained[1])
    ]
    assert moved == [[False, True, False], [False, False, True]]


def test_the_rows_are_windows_and_running_means_within_a_text(pretrained):
    model, words = pretrained[0], sorted(pretrained[0].embedding.vocabulary)[:3]
    a, b, c = model.embed([tn.Tree(token=word) for word in words])
    texts = [
        tn.Tree(children=[tn.Tree(token=w) for w in text]) for text in (words[:2], words[::-1])
    ]
    ((inputs, _),) = tn.to_dataset(texts, 2)
    windows, means = model.rows(inputs)
    np.testing.assert_allclose(windows[1], [*a, *b, 0, 0, 0, 0], atol=1e-6)
    np.testing.assert_allclose(means, [a, (a + b) / 2, c, (c + b) / 2, (a + b + c) / 3], atol=1e-5)


def test_a_tagger_starts_out_computing_what_the_stack_on_windows_does(pretrained, tmp_path):
    rbms, words = pretrained[0], pretrained[0].embedding.vocabulary[:3]
    rbms.save(tmp_path / "rbms.keras")
    tagger = tn.Tagger.from_sentences(
        TAGGED, init=tmp_path / "rbms.keras", hidden_activation="sigmoid"
    )
    tagger.spelling.words.assign(0 * tagger.spelling.words)
    window = rbms.embed([tn.Tree(token=word) for word in words]).ravel()
    hidden = through(rbms.on_windows, window)
    np.testing.assert_allclose(
        tagger(tf.ragged.constant([words]))[0, 1], on_top(tagger, hidden), atol=1e-6
    )
    again = tn.Tagger.from_sentences(TAGGED, init=tagger)
    np.testing.assert_array_equal(again.upper_layers[0].kernel, rbms.on_windows.rbms[1].kernel)


def test_feedforward_starts_out_computing_what_the_stack_on_means_does(pretrained):
    rbms = pretrained[0]
    model = tn.BaselineClassifier.from_trees(TREES, "feedforward", init=rbms, activation="sigmoid")
    tree = tn.Tree(children=[tn.Tree(token=word) for word in rbms.embedding.vocabulary[:3]])
    ((inputs, _),) = tn.to_dataset([tree], 1)
    root = model.node_features(inputs, False)[0]
    np.testing.assert_allclose(root, through(rbms.on_means, rbms.embed([tree])[0]), atol=1e-6)


def test_a_model_that_cannot_take_the_layers_says_that_it_takes_the_words(pretrained):
    rbms = pretrained[0]
    with pytest.warns(UserWarning, match="RBMs for a tagger or `feedforward`, so only its word"):
        model = tn.TreeClassifier.from_trees(TREES, "rnn", init=rbms)
    with pytest.warns(UserWarning, match="has window = 3, so only its word vectors"):
        tagger = tn.Tagger.from_sentences(TAGGED, init=rbms, window=5)
    assert (tagger.recipe.units, tagger.upper_layers) == (150, [])
    word = [tn.Tree(token=rbms.embedding.vocabulary[0])]
    np.testing.assert_array_equal(tagger.embed(word), rbms.embed(word))
    assert model.recipe.embedding_dim == 4


def test_pretraining_goes_on_from_its_own_model_and_needs_an_epoch_for_each_level(pretrained):
    rbms = pretrained[0]
    model = prepare(TREES[:9], "rbm", init=rbms).model
    for new, old in zip(model.on_means.weights, rbms.on_means.weights, strict=True):
        np.testing.assert_array_equal(new, old)
    with pytest.raises(tn.InputError, match="Set epochs to 2 or more"):
        tn.pretrain(TREES, "rbm", epochs=1, **SMALL)


def test_a_stack_takes_lists_and_refuses_rows_to_validate_on():
    rows = [[0.0, 1.0], [1.0, 0.0]]
    assert tn.stack_rbms(rows, [3], verbose=0).output_shape == (None, 3)
    with pytest.raises(tn.InputError, match="validation_split"):
        tn.stack_rbms(rows, [3, 2], validation_data=(rows,))


def test_a_width_without_a_list_and_an_unfitted_rbm_get_a_remedy():
    for units in (3, []):
        with pytest.raises(tn.InputError, match="a width for each layer"):
            tn.stack_rbms([[0.0, 1.0]], units)
    with pytest.raises(tn.InputError, match="Call `fit` first"):
        tn.RBM(3).as_dense()
