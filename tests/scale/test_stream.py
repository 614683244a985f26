import numpy as np
import pytest
import tensorflow as tf

import keras_treenlp as tn
from keras_treenlp.data import stream

TREES = tn.toy_treebank(100)


@pytest.fixture
def shards(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "_WINDOW_NODES", 150)
    for index in range(10):
        tn.write_trees(TREES[10 * index : 10 * index + 10], tmp_path / f"part{index}.txt")
    return tn.TreeStream(tmp_path / "part*.txt")


def sentences(dataset):
    return [[b" ".join(row) for row in inputs["tokens"].to_list()] for inputs, _ in dataset]


def test_files_and_datasets_give_the_batches_of_a_list(shards):
    expected = sentences(tn.to_dataset(TREES, 8))
    rows = tf.data.Dataset.from_tensor_slices({"tree": [str(tree) for tree in TREES]})
    assert sentences(tn.to_dataset(shards, 8)) == expected
    assert sentences(tn.to_dataset(tn.TreeStream(rows), 8)) == expected


def test_each_pass_has_every_tree_in_a_new_order_that_the_seed_fixes(shards):
    dataset = tn.to_dataset(shards, 8, shuffle=True, seed=1)
    first, second = sentences(dataset), sentences(dataset)
    assert first != second
    assert first == sentences(tn.to_dataset(shards, 8, shuffle=True, seed=1))
    assert [len(batch) for batch in first] == [8] * 12 + [4]
    assert sorted(np.concatenate(first)) == sorted(*sentences(tn.to_dataset(TREES, 100)))


@pytest.mark.parametrize("engine", ["native", "tensorflow"])
def test_a_model_learns_from_a_stream_as_from_a_list_without_holding_it(
    shards, monkeypatch, engine
):
    sizes, read = [], shards.windows

    def watched(*arguments):
        for window in read(*arguments):
            sizes.append(len(window))
            yield window

    monkeypatch.setattr(shards, "windows", watched)
    weights = []
    for data in (TREES, shards):
        model = tn.TreeClassifier.from_trees(data, "rnn", units=3, embedding_dim=3, seed=0)
        model.compile(engine=engine)
        model.fit(data, batch_size=8, epochs=2, shuffle=False, verbose=0)
        weights.append(model.embedding.words.numpy())
    np.testing.assert_allclose(*weights, atol=1e-6)
    assert max(sizes) <= 32


def test_mistakes_are_named(tmp_path):
    with pytest.raises(tn.InputError, match="No file matches"):
        tn.TreeStream(tmp_path / "*.txt")
    with pytest.raises(tn.InputError, match="one tree at a time"):
        tn.TreeStream(tf.data.Dataset.range(3))
    (tmp_path / "a.txt").write_text("(1 fine)\n(1 (2 open)\n")
    with pytest.raises(tn.InputError, match=r"a\.txt.*line 2"):
        tn.TreeClassifier.from_trees(tn.TreeStream(tmp_path / "*.txt"))
