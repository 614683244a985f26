"""Input past a limit is refused at once, and damaged input never gives a foreign exception."""

import gzip
import io
import subprocess
import sys
import warnings
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import keras_treenlp as tn
from keras_treenlp.data.vectors import read_vectors
from keras_treenlp.io import limits
from tests.inputs import INPUTS

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from keras_treenlp import InputError, read_trees
try:
    read_trees(sys.argv[1], format=sys.argv[2])
except InputError as error:
    print(error)
"""


def packed_lines(path):
    path.write_bytes(gzip.compress(b"(1 a)\n" * 2**20) * 200)


def zipped_lines(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("train.txt", b"\n" * (65 << 20))


def too_many_parents(path):
    path.write_text("1 " * (limits.MAX_NODES + 1))
    path.with_suffix(".toks").write_text("a")


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are those of Linux")
@pytest.mark.parametrize(
    ("name", "format", "write", "message"),
    [
        ("deep.txt", "brackets", lambda path: path.write_text("(" * 9_000_000), "1,000,000 nodes"),
        ("deep.txt", "unlabelled", lambda p: p.write_text("(" * 9_000_000), "1,000,000 nodes"),
        (
            "wide.txt",
            "brackets",
            lambda p: p.write_text("(1" + " a" * 4_000_000),
            "1,000,000 nodes",
        ),
        ("a.parents", "parents", too_many_parents, "1,000,000 nodes"),
        ("long.csv", "table", lambda p: p.write_text("a" * 30_000_000), "10,000,000 characters"),
        ("a.txt.gz", "brackets", packed_lines, "unpacks to more than"),
        ("a.zip", "brackets", zipped_lines, "unpacks to more than 64 MB"),
    ],
)
def test_the_refusal_needs_little_time_and_memory(tmp_path, name, format, write, message):
    write(tmp_path / name)
    command = [sys.executable, "-c", CAPPED, tmp_path / name, format]
    assert message in subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_a_gzip_that_swells_only_later_is_refused_too(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_ALWAYS_ALLOWED", 1000)
    monkeypatch.setattr(limits, "_BLOCK", 10)
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(b"(1 a)" + b"\n" * 1_000_000))
    with pytest.raises(tn.InputError, match="unpacks to more than"):
        tn.read_trees(tmp_path / "a.txt.gz")


READERS = {
    "indented.mrg": tn.read_trees,
    "words.conllu": tn.read_trees,
    "parsed.jsonl": tn.read_trees,
    "reviews.csv": tn.read_texts,
    "reviews-excel.csv": tn.read_texts,
    "phrases.txt": lambda path: tn.read_texts(path, format="phrases"),
    "lists.tsv": lambda path: tn.read_trees(path, format="unlabelled"),
    "vectors-header.vec": lambda path: read_vectors(path, wanted=[], max_extra=9).words,
    "a.zip": tn.read_trees,
    "bzip2.zip": tn.read_trees,
    "lzma.zip": tn.read_trees,
    "a.txt.gz": tn.read_trees,
    "a.parents": tn.read_trees,
    "tags.conll": tn.read_tagged,
    "pairs.csv": lambda path: tn.read_pairs(path, columns=["a", "b", "y"], target="score"),
    "sniffed.txt": tn.read_texts,
}


def zipped(compression):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("é/train.txt"), "(1 (2 a) (3 b))\n", compression)
    return packed.getvalue()


MADE_UP = {
    "a.zip": zipped(zipfile.ZIP_DEFLATED),
    "bzip2.zip": zipped(zipfile.ZIP_BZIP2),
    "lzma.zip": zipped(zipfile.ZIP_LZMA),
    "a.txt.gz": gzip.compress(b"(1 (2 a) (3 b))\n", mtime=0),
    "a.parents": b"3 3 0\n2 0\n",
    "tags.conll": b"word\tpos\ttag\nZoe\tNNP\tB-PER\nleft\t\tO\n\nGo\tVB\tO\nhome\tNN\tO\n",
    "pairs.csv": b'a,b,y\n(N dogs),"(S (N cats) (V purr))",1.5\n(N a),(N b),4\n',
    "sniffed.txt": b"# Notes\ntext\tlabel\nGreat film\t1\nNot bad, really\t0\n",
}
JUNK = st.binary(max_size=3) | st.sampled_from([bytes([byte]) for byte in b'()\t\n\r",;{[-9\0'])


@pytest.mark.parametrize("name", READERS)
@settings(max_examples=50)
@given(data=st.data())
def test_a_damaged_file_gives_a_result_or_our_error_with_its_place(tmp_path_factory, name, data):
    content = MADE_UP.get(name) or (INPUTS / name).read_bytes()
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(content)))
        junk = data.draw(JUNK)
        lost = data.draw(st.just(len(junk)) | st.integers(0, 9))  # A shifted zip fails at once.
        content = content[:start] + junk + content[start + lost :]
    (path := tmp_path_factory.getbasetemp() / name).write_bytes(content)
    path.with_name("a.toks").write_text("not very good\ndogs bark\n")
    try:
        with warnings.catch_warnings(action="ignore"):
            assert READERS[name](path)
    except tn.InputError as error:
        of_the_whole = "holds no" in str(error) or name.endswith((".zip", ".gz"))
        assert name in str(error) and (", line " in str(error) or of_the_whole)
