import pytest

import keras_treenlp as tn

TREES = [tn.Tree.from_string("(3 (_ not) (1 bad))"), tn.Tree(token="x", category="NP")]


def test_a_batch_holds_every_node_in_pre_order():
    ((inputs, labels, weights),) = tn.to_dataset(TREES, sample_weight=[[1, 2, 3], 5])
    assert {key: value.to_list() for key, value in inputs.items()} == {
        "parents": [[-1, 0, 0], [-1]],
        "tokens": [[b"", b"not", b"bad"], [b"x"]],
        "positions": [[-1, 0, 1], [0]],
        "categories": [[b"", b"", b""], [b"NP"]],
    }
    assert labels.to_list() == [[b"3", b"", b"1"], [b""]]
    assert weights.to_list() == [[1, 2, 3], [5]]


def test_classes_turn_labels_into_indices():
    ((_, labels),) = tn.to_dataset(TREES, classes=["1", "3"])
    assert labels.to_list() == [[1, -1, 0], [-1]]
    with pytest.raises(tn.InputError, match="'3' is not among"):
        tn.to_dataset(TREES, classes=["1"])


def test_shuffling_changes_with_the_pass_and_repeats_with_the_seed():
    trees = [tn.Tree(str(number), token="x") for number in range(20)]

    def passes():
        data = tn.to_dataset(trees, 20, shuffle=True, seed=1)
        return [next(iter(data))[1].to_list() for _ in range(2)]

    first, second = passes()
    assert first != second and sorted(first) == sorted(second)
    assert passes() == [first, second]


def test_wrong_input_is_named():
    with pytest.raises(tn.InputError, match="Item 1 is a str"):
        tn.to_dataset([TREES[0], "text"])
    with pytest.raises(tn.InputError, match="each of the 2 trees"):
        tn.to_dataset(TREES, sample_weight=[[1, 2], 1])
