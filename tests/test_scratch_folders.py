import errno
import os
import subprocess
import sys

import pytest

from keras_treenlp.errors import InputError
from keras_treenlp.files import replacing, write_text
from keras_treenlp.serving.folders import write_next_version


@pytest.mark.skipif(os.name != "posix", reason="needs locks")
def test_a_writer_removes_what_a_kill_left_but_not_what_is_in_use(tmp_path):
    kill = "import os, sys, keras_treenlp.files as f\nwith f.replacing(sys.argv[1]): os._exit(9)"
    subprocess.run([sys.executable, "-c", kill, tmp_path / "a.txt"])
    assert len(list(tmp_path.glob(".writing-*"))) == 1
    with replacing(tmp_path / "a.txt") as scratch:
        scratch.write_text("first")
        write_text(tmp_path / "b.txt", "second")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {
        "a.txt": "first",
        "b.txt": "second",
    }


@pytest.mark.parametrize(
    "failure",
    [
        lambda path: OSError(errno.ENOSPC, "No space left on device", str(path / "x")),
        lambda path: InputError(f"Cannot write the export: {path}/variables/x; No space left"),
    ],
)
def test_a_full_disk_is_reported_with_the_users_own_path(tmp_path, failure):
    def write(scratch):
        raise failure(scratch)

    with pytest.raises(InputError, match=f"{tmp_path}[:;] No space left"):
        write_next_version(tmp_path, write)
    assert not list(tmp_path.iterdir())
