"""The other tests run on one thread, without oneDNN or Grappler. No user's script does."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

from tests.defaults import script

pytestmark = pytest.mark.parametrize("engine", ["auto", "tensorflow"])


def check(names, engine, folder, **variables):
    clean = {key: value for key, value in os.environ.items() if not key.startswith(("TF_", "XLA_"))}
    command = [sys.executable, script.__file__, folder, engine, *names]
    done = subprocess.run(command, env=clean | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    messages = done.stderr.split(script.START)[1]
    assert not re.findall(r"^[WE]\d{4} .*|.*Warning: .*|^WARNING:tensorflow.*", messages, re.M)
    found = json.loads(done.stdout)
    for name in names:
        np.testing.assert_allclose(found[name], script.numbers(name, engine, folder), atol=1e-3)


def test_a_script_is_quiet_and_gives_the_same_numbers(tmp_path, engine):
    check(["one_batch"], engine, tmp_path)


def test_so_is_every_kind_of_fit_with_onednn_which_some_processors_get_by_default(tmp_path, engine):
    check(script.MAKERS, engine, tmp_path, TF_ENABLE_ONEDNN_OPTS="1")
