"""Learning from text alone, and starting from what another model has learnt."""

import numpy as np
import pytest
import tensorflow as tf
from scipy import linalg, sparse

import keras_treenlp as tn
from keras_treenlp.data.cooccurrence import count_neighbours, factorize, positive_pmi
from keras_treenlp.data.vectors import read_vectors
from keras_treenlp.models.unsupervised import TreeAutoencoder, WordModel
from tests.weights import with_random_weights

TREES = tn.toy_treebank(60)
SMALL = {"embedding_dim": 6, "seed": 0, "verbose": 0}
# Animals and tools never stand in the same place.
TEXTS = [f"the {w} sleeps here" for w in ("cat", "dog")] + [
    f"a {w} broke again" for w in ("saw", "axe")
]


def test_the_factorization_recovers_a_planted_matrix():
    generator = np.random.default_rng(0)
    planted = generator.normal(size=(40, 3)) @ generator.normal(size=(3, 40))
    for rank in (3, 50):
        left, right = factorize(sparse.csr_array(planted), rank)
        assert left.shape == (40, rank)
        np.testing.assert_allclose(left @ right.T, planted, atol=1e-8)


def test_neighbours_are_counted_by_distance_within_a_sentence():
    counts = count_neighbours([[0, 1, 2], [3], [2, 1]], 4, reach=2).toarray()
    assert counts.tolist() == [[0, 1, 0.5, 0], [1, 0, 2, 0], [0.5, 2, 0, 0], [0, 0, 0, 0]]
    assert not positive_pmi(sparse.csr_array(np.ones((3, 3)))).toarray().round(9).any()


def test_words_in_the_same_company_get_the_same_vector_and_it_can_be_written(tmp_path):
    model = tn.pretrain(iter(TEXTS * 3), "cooccurrence", **SMALL)
    model.save_vectors(tmp_path / "vectors.txt.gz")
    words, matrix, _ = read_vectors(tmp_path / "vectors.txt.gz", wanted=[], max_extra=99)
    cat, dog, saw = (matrix[words.index(word)] for word in ("cat", "dog", "saw"))
    assert cat @ dog == pytest.approx(cat @ cat, rel=1e-4)
    assert abs(cat @ saw) < 0.01 * (cat @ cat)
    np.testing.assert_allclose(model.embed([tn.Tree(token="Cat")]), [cat], atol=1e-4)


def test_true_windows_come_to_outscore_corrupted_ones():
    model = tn.pretrain(TEXTS * 50, "contrastive", epochs=4, dropout=0, **SMALL)
    # Each of 4 words starts at a loss of 1. A word swapped for itself or its like stays there.
    assert model.history.history["loss"][-1] < 0.4 * 4
    again = tn.pretrain(TEXTS * 6, "contrastive", init=model, epochs=1, dropout=0, **SMALL)
    assert again.history.history["loss"][0] < 0.5 * 4


@pytest.fixture(scope="module")
def autoencoder():
    return tn.pretrain(TREES, "autoencoder", "rnn", units=6, epochs=12, min_word_count=1, **SMALL)


def test_the_autoencoder_learns_and_its_vectors_keep_their_length(autoencoder):
    losses = autoencoder.history.history["loss"]
    assert losses[-1] < 0.9 * losses[0]
    vectors = autoencoder.embed(TREES)
    assert np.linalg.norm(vectors, axis=1).min() > 0.05
    assert np.linalg.svd(vectors - vectors.mean(axis=0))[1][1] > 0.05  # They are not on a line.


def test_the_decoder_starts_at_the_mean_target_and_has_the_loss_of_the_equation(autoencoder):
    model = TreeAutoencoder(autoencoder.embedding, autoencoder.encoder, autoencoder.recipe)
    trees = [tn.Tree.from_string("(_ (_ not) (_ (_ very) (_ bad)))")]
    model.start_bias(trees)
    nodes = autoencoder.embed(trees, phrases=True).values.numpy()
    centred = nodes[1:].astype(float) - nodes[1:].mean(axis=0)
    spread = centred.T @ centred
    white = centred @ np.linalg.inv(linalg.sqrtm(spread + 0.01 * np.trace(spread) / 6 * np.eye(6)))
    targets = (white / np.linalg.norm(white, axis=1, keepdims=True)).reshape(2, 12)
    np.testing.assert_allclose(model.decoder.bias, targets.mean(axis=0), atol=1e-4)
    ((inputs, _),) = tn.to_dataset(trees)
    expected = np.sum((model.decoder(nodes[[0, 2]]) - targets) ** 2)
    assert float(model(inputs)) == pytest.approx(expected, rel=1e-4)


def test_a_classifier_starts_from_the_words_and_the_cell(autoencoder, tmp_path):
    autoencoder.save(tmp_path / "p.keras")
    novel = tn.Tree.from_string("(0 (0 brand) (1 new))")
    model = tn.TreeClassifier.from_trees([*TREES[:3], novel], init=tmp_path / "p.keras")
    assert (model.recipe.model, model.recipe.units) == ("rnn", 6)
    assert "brand" in model.embedding.vocabulary
    np.testing.assert_allclose(model.embed(TREES), autoencoder.embed(TREES), atol=1e-6)
    with pytest.warns(UserWarning, match="only its word vectors"):
        assert tn.TreeClassifier.from_trees(TREES, "rntn", init=autoencoder).recipe.model == "rntn"
    with pytest.raises(tn.InputError, match="embedding_dim = 6"):
        tn.TreeClassifier.from_trees(TREES, init=autoencoder, embedding_dim=7)


def with_categories(names):
    return [
        tn.Tree.from_parents([1, -1, 1], tokens="abc", labels=labels, categories=names)
        for labels in ("bbc", "ccb")
    ]


def randomized(model):
    return with_random_weights(model, 1.0)


def scores(model, trees):
    return model(next(iter(tn.to_dataset(trees)))[0]).values.numpy()


@pytest.mark.parametrize("cell", ["su_rnn", "mv_rnn"])
def test_new_classes_and_categories_leave_the_old_ones_as_they_were(cell):
    old_trees, options = with_categories(["m", "n", "m"]), {"units": 3, "embedding_dim": 3}
    options |= {"min_pair_count": 1} if cell == "su_rnn" else {}
    old = randomized(tn.TreeClassifier.from_trees(old_trees, cell, **options))
    new_trees = [*with_categories(["a", "n", "z"]), tn.Tree("a", token="d")]
    new = tn.TreeClassifier.from_trees(new_trees, init=old)
    kept = scores(new, old_trees)[:, 1:]
    np.testing.assert_allclose(kept / kept.sum(1, keepdims=True), scores(old, old_trees), atol=1e-5)


@pytest.mark.parametrize("scales", [("012", "01"), ("01", "012")])
def test_on_another_scale_the_output_starts_afresh(scales):
    before, now = ([tn.Tree(label, token="a") for label in scale] for scale in scales)
    old = randomized(tn.TreeClassifier.from_trees(before, "rnn", units=3, embedding_dim=3))
    new = tn.TreeClassifier.from_trees(now, init=old)
    assert not np.allclose(new.output_layer.kernel[:, :2], old.output_layer.kernel[:, :2])
    np.testing.assert_array_equal(new.encoder.cell.kernel, old.encoder.cell.kernel)


def test_tuned_words_can_be_kept_fixed(tmp_path):
    (tmp_path / "v.txt").write_text("a 1 2\nother 3 4\n")
    trees = [tn.Tree(label, token="a") for label in "01"]
    old = randomized(tn.TreeClassifier.from_trees(trees, "rnn", vectors=tmp_path / "v.txt"))
    new = tn.TreeClassifier.from_trees(trees, init=old, tune_vectors=False)
    assert not new.embedding.vocabulary
    np.testing.assert_allclose(new.embed(trees), old.embed(trees), atol=1e-6)
    WordModel(new.embedding, new.recipe).save_vectors(tmp_path / "v.txt")
    assert read_vectors(tmp_path / "v.txt", wanted=[], max_extra=9).words == ["a", "other"]


def test_a_cell_takes_only_the_words_of_a_baseline():
    old = randomized(tn.BaselineClassifier.from_trees(TREES, "feedforward", embedding_dim=3))
    new = tn.TreeClassifier.from_trees(TREES, init=old)
    np.testing.assert_array_equal(new.embedding.words, old.embedding.words)


def test_a_model_without_labels_gives_no_report(autoencoder):
    with pytest.raises(tn.InputError, match="no labels"):
        tn.evaluate(autoencoder, TREES)


def test_the_preset_goes_on_with_its_parser_and_one_table_of_words(tmp_path):
    preset = tn.load_model("english_sentiment", compile=False)
    model = tn.MultiTask.from_tasks({"mood": TREES}, init=preset)
    assert model.heads["mood"].recipe.inherit_weight == 0  # These are trees, not texts.
    model.save(tmp_path / "m.keras")
    head = tn.load_model(tmp_path / "m.keras").heads["mood"]
    assert head.embedding.fixed is head.parser.embedding.fixed
    np.testing.assert_allclose(scores(head, TREES[:2]), scores(preset, TREES[:2]), atol=1e-5)


def test_taggers_and_parsers_start_from_their_like(tmp_path):
    small = {"units": 3, "embedding_dim": 3}
    (tmp_path / "v.txt").write_text("".join(f"{w} 1 2\n" for t in TREES for w in t.tokens()))
    old = randomized(tn.Tagger.from_sentences(TREES, vectors=tmp_path / "v.txt", units=3))
    words = tf.ragged.constant([TREES[0].tokens()])
    new = tn.Tagger.from_sentences(TREES[::-1], init=old)
    np.testing.assert_allclose(new(words).values, old(words).values, atol=1e-5)
    old = randomized(tn.TreeParser.from_trees(TREES, context_units=2, context_layers=0, **small))
    ((inputs, _),) = tn.to_dataset(TREES[:2])
    new = tn.TreeParser.from_trees(TREES[::-1], init=old)
    np.testing.assert_allclose(new(inputs)["margin"], old(inputs)["margin"], rtol=1e-4)


@pytest.mark.parametrize(
    ("corpus", "objective", "message"),
    [
        (TEXTS, None, "Name an objective"),
        (["one", ""], "contrastive", "no sentence of two or more words"),
        (["all words differ"], "contrastive", "min_word_count"),
        ([3], "contrastive", r"corpus\[0\]"),
    ],
)
def test_mistakes_are_named(corpus, objective, message):
    with pytest.raises(tn.InputError, match=message):
        tn.pretrain(corpus, objective)
