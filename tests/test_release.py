"""The flags of the release, and the preset's answers, which change only with a new preset.

Its JSON keys and serving signatures are checked where a test runs a command or exports a model.
"""

import numpy as np
import pytest

import keras_treenlp as tn
from tests.release import command_lines, pinned

RELEASED, CURRENT = pinned("commands"), command_lines()


def assert_takes_what_it_did(now, then, name):
    assert (now["default"], now["many"]) == (then["default"], then["many"]), name
    assert then["required"] or not now["required"], name
    assert now["takes"] == ["<str>"] or set(now["takes"]) >= set(then["takes"]), name


@pytest.mark.parametrize("command", RELEASED)
def test_a_command_takes_the_arguments_and_flags_that_it_did(command):
    then, now = RELEASED[command], CURRENT[command]
    for place, argument in enumerate(then["arguments"]):
        assert_takes_what_it_did(now["arguments"][place], argument, f"argument {place + 1}")
    for flag, option in then["options"].items():
        assert_takes_what_it_did(now["options"][flag], option, flag)
    added = [option for flag, option in now["options"].items() if flag not in then["options"]]
    added += now["arguments"][len(then["arguments"]) :]
    assert not any(each["required"] for each in added)


def test_the_preset_predicts_what_it_did():
    released = pinned("english_sentiment")
    preset = tn.load_model("english_sentiment", compile=False)
    found = preset.predict(list(released), verbose=0)
    np.testing.assert_allclose(found, list(released.values()), atol=1e-4)
