import pytest

import keras_treenlp as tn

TEXTS = ["A dull mess.", "A lovely film."]


def test_a_class_may_go_by_its_display_name():
    model = tn.load_model("english_sentiment", compile=False)
    by_name = tn.evaluate(model, TEXTS, ["negative", "positive"])
    assert by_name.to_dict() == tn.evaluate(model, TEXTS, [1, 3]).to_dict()
    assert by_name.binary_root_accuracy == 1
    with pytest.raises(tn.InputError, match=r"trees\[1\]: the label 'great' did not occur"):
        tn.evaluate(model, TEXTS, ["negative", "great"])
