import hashlib
import shutil
import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from keras_treenlp.data import sst
from keras_treenlp.data.synthetic import toy_treebank
from keras_treenlp.errors import InputError
from keras_treenlp.io.reading import read_trees
from keras_treenlp.io.writing import write_trees
from keras_treenlp.tasks import Source, get_task
from tests.inputs import INPUTS

CLASSIFY = get_task("classify")
SPLITS = {
    "train": toy_treebank(30, 0),
    "dev": read_trees(INPUTS / "odd-tokens.txt"),
    "test": toy_treebank(2, 1),
}


def make_zip(folder, splits):
    (folder / "trees").mkdir(parents=True)
    for name, trees in splits.items():
        write_trees(trees, folder / "trees" / f"{name}.txt")
    return Path(shutil.make_archive(folder / "sst", "zip", folder, "trees"))


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """A zip on a loopback server, in place of the public one."""
    archive = make_zip(tmp_path / "served", SPLITS)
    handler = partial(SimpleHTTPRequestHandler, directory=archive.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(sst, "URL", f"http://127.0.0.1:{server.server_port}/sst.zip")
        monkeypatch.setattr(sst, "SHA256", hashlib.sha256(archive.read_bytes()).hexdigest())
        monkeypatch.setattr(sst, "SIZE", archive.stat().st_size)
        monkeypatch.setattr(sst, "SstTrees", partial(sst.SstTrees, data_dir=tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield archive
        server.shutdown()


def test_sst_is_downloaded_once_and_keeps_its_order(served, tmp_path, capsys):
    assert CLASSIFY.train_and_dev(Source("sst")) == (SPLITS["train"], SPLITS["dev"])
    served.unlink()
    assert CLASSIFY.read(Source("sst"), "test") == SPLITS["test"]
    assert (tmp_path / "cache" / "sst_trees").is_dir()
    assert capsys.readouterr().out == ""


def test_a_failed_download_is_one_message(served):
    served.unlink()
    with pytest.raises(InputError, match=r"Cannot fetch .*404.*name that zip"):
        CLASSIFY.read(Source("sst"))


def test_an_unreachable_server_is_one_message(monkeypatch):
    with socket.socket() as deaf:  # Bound, so that the port is ours, but not listening.
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setattr(sst, "URL", f"http://127.0.0.1:{deaf.getsockname()[1]}/sst.zip")
        with pytest.raises(InputError, match=r"Cannot fetch .*: Connection refused\. Download"):
            CLASSIFY.read(Source("sst"))


def test_a_corrupt_download_is_refused_and_not_cached(served):
    content = served.read_bytes()
    served.write_bytes(content[:-1])
    with pytest.raises(InputError, match="wrong checksum"):
        CLASSIFY.read(Source("sst"))
    served.write_bytes(content)
    assert CLASSIFY.read(Source("sst")) == SPLITS["train"]


def test_each_local_zip_has_its_own_cache(served, tmp_path):
    other = make_zip(tmp_path / "other", {"train": SPLITS["test"]})
    assert list(sst.SstTrees(served).trees("train")) == SPLITS["train"]
    builder = sst.SstTrees(other)
    builder.prepare()
    example, first = next(builder.as_dataset(split="train").as_numpy_iterator()), SPLITS["test"][0]
    assert example["sentence"].decode().split() == first.tokens()
    assert example["label"] == int(first.label)
