import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keras_treenlp as tn
from keras_treenlp.data.batch_order import BatchOrder
from keras_treenlp.data.dataset import follow


def batches_of(order, epoch):
    examples, bounds = order.of_epoch(epoch)
    return [batch.tolist() for batch in np.split(examples, bounds[1:-1])]


def test_without_a_seed_the_examples_keep_their_order():
    assert batches_of(BatchOrder(np.array([3, 5, 3]), 2), 7) == [[0, 1], [2]]
    assert batches_of(BatchOrder(np.array([40_000, 3, 5, 3]), 3), 0) == [[0], [1, 2, 3]]
    assert len(BatchOrder(np.zeros(0, int), 2)) == 0


@given(st.lists(st.integers(1, 50_000), min_size=1), st.integers(1, 9), st.integers(0, 99))
def test_every_epoch_takes_each_example_once_in_as_many_batches(sizes, batch_size, epoch):
    order = BatchOrder(np.array(sizes), batch_size, seed=1)
    batches = batches_of(order, epoch)
    assert sorted(np.concatenate(batches)) == list(range(len(sizes)))
    assert len(batches) == len(order)
    for batch in batches:
        assert 1 <= len(batch) <= batch_size
        assert sum(sizes[example] for example in batch[1:]) <= 32_768


def test_an_order_depends_on_its_seed_and_its_epoch_alone():
    def order(seed, epoch):
        return batches_of(BatchOrder(np.ones(20, int), 8, seed), epoch)

    assert order(1, 2) == order(1, 2)
    assert order(1, 3) != order(1, 2) != order(2, 2) != order(1, 3)


@pytest.mark.parametrize("seed", [None, 1])
def test_tf_data_follows_the_order_pass_by_pass(seed):
    order = BatchOrder(np.array([3, 20_000, 20_000, 5, 3, 9, 1]), 3, seed)
    dataset = follow(order, lambda rows: rows)
    assert dataset.cardinality() == len(order)
    for epoch in range(3):
        assert [rows.numpy().tolist() for rows in dataset] == batches_of(order, epoch)


def test_an_empty_batch_is_refused():
    with pytest.raises(tn.InputError, match="at least 1"):
        BatchOrder(np.ones(3, int), 0)
