import gzip
import io
import shutil
import sys
import zipfile

import pytest

from keras_treenlp.errors import InputError
from keras_treenlp.io import lines as text
from keras_treenlp.io.reading import iter_trees, read_texts, read_trees
from keras_treenlp.io.splits import available_splits
from tests.inputs import INPUTS


def make(folder, names):
    """Each file holds one tree, whose word is the file's name."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"(1 {name})\n")
    return folder


def files_read(path, **arguments):
    return [tree.token for tree in read_trees(path, **arguments)]


@pytest.mark.filterwarnings("ignore:.*and not train_notes.txt")
@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    ("train", "dev", "others"),
    [
        (["trees/train.txt"], ["trees/dev.txt"], ["__MACOSX/._train.txt", "README.md"]),
        (["en-Train.mrg"], ["en-validation.mrg"], ["en-Train.txt"]),
        (["train.txt"], ["valid"], ["train_notes.txt"]),
        (["train/a.ptb", "train/b.ptb"], ["dev/c.ptb"], ["train/ids.txt", "pairs_train.txt"]),
    ],
)
def test_splits_are_found_by_name(tmp_path, train, dev, others, zipped):
    path = make(tmp_path / "data", train + dev + others)
    if zipped:
        path = shutil.make_archive(path, "zip", path)
    assert available_splits(path) == ["train", "dev"]
    assert files_read(path) == train
    assert files_read(path, split="dev") == dev
    with pytest.raises(InputError, match="no test split, only train and dev"):
        read_trees(path, split="test")


def test_a_folder_without_splits_is_read_whole(tmp_path):
    make(tmp_path, ["b.txt", "a.txt", "README.txt", "plot.png"])
    assert available_splits(tmp_path) == []
    assert files_read(tmp_path) == ["a.txt", "b.txt"]


@pytest.mark.parametrize(
    ("names", "path", "arguments", "message"),
    [
        ([], "gone.txt", {}, "gone.txt does not exist"),
        ([], ".", {}, "holds no tree files"),
        (["a.zip"], "a.zip", {}, "Cannot read .*a.zip"),
        (["a.gz"], "a.gz", {}, "Cannot read .*a.gz"),
        (["train-1.txt", "train-2.txt"], ".", {}, "train-1.txt, train-2.txt"),
        (["a.mrg", "a.conllu"], ".", {}, "a.conllu and a.mrg.*--format brackets or conllu"),
        (["reviews.csv", "notes.txt"], ".", {}, "notes.txt and reviews.csv.*brackets or table"),
        (["train.csv", "train.txt"], ".", {}, "train.csv and train.txt"),
        (["train.txt"], "train.txt", {"split": "dev"}, "not divided"),
        (["train.txt"], ".", {"split": "tests"}, "Unknown split"),
        (["a.txt"], "a.txt", {"format": "xml"}, "Unknown format"),
        (["a.txt"], "a.txt", {"encoding": "klingon"}, "Unknown encoding"),
        (["a.txt"], "a.txt", {"brackets": "tags"}, "`brackets` must be"),
    ],
)
def test_mistakes_are_named(tmp_path, names, path, arguments, message):
    with pytest.raises(InputError, match=message):
        read_trees(make(tmp_path, names) / path, **arguments)


def test_the_format_comes_from_beneath_gz_or_from_the_argument(tmp_path):
    content = (INPUTS / "words.conllu").read_bytes()
    (tmp_path / "a.CONLLU.gz").write_bytes(gzip.compress(content))
    (tmp_path / "a.txt").write_bytes(content)
    expected = read_trees(INPUTS / "words.conllu")
    assert read_trees(tmp_path / "a.CONLLU.gz") == expected
    assert read_trees(tmp_path / "a.txt", format="conllu") == expected


def test_standard_input_streams(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"(1 a)\n(1 b))\n")))
    trees = iter_trees("-")
    assert next(trees).token == "a"
    with pytest.raises(InputError, match="standard input, line 2"):
        next(trees)
    assert not sys.stdin.closed


def test_a_wrong_encoding_is_located_deep_in_a_file(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"(1 tea)\n" * 2999 + b"(1 caf\xe9)\n")
    with pytest.raises(InputError, match="line 3000: "):
        read_trees(tmp_path / "a.txt")


def test_an_endless_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE_LENGTH", 7)
    (tmp_path / "a.txt").write_text("(1 tea)\n(1 cake)\n")
    with pytest.raises(InputError, match=r"line 2: .*longer than the limit"):
        read_trees(tmp_path / "a.txt")


@pytest.mark.parametrize(
    ("read", "unread", "named"),
    [
        ("news_training_camp.ptb", ["news_a.ptb", "news_b.ptb"], "news_a.ptb, news_b.ptb"),
        ("train.txt", ["train_2.txt", "dev.txt", "train.history.csv", "runs/a"], "train_2.txt"),
        ("c.mrg", ["00/a.mrg", "01/b.mrg"], "00/, 01/"),
        ("train/urls.txt", ["train/pos/1.txt", "train/neg/1.txt"], "neg/, pos/"),
    ],
)
def test_what_a_folder_leaves_unread_is_named(tmp_path, read, unread, named):
    with pytest.warns(UserWarning, match=rf"and not {named}\. "):
        assert files_read(make(tmp_path, [read, *unread])) == [read]


def test_a_zip_with_a_damaged_name_is_refused(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("é.txt", "(1 a)")
    path.write_bytes(path.read_bytes().replace("é".encode(), b"\xff\xff"))
    with pytest.raises(InputError, match=r"Cannot read .*a\.zip"):
        read_trees(path)


@pytest.mark.parametrize("kind", ["tar", "utf-16-le"])
def test_a_file_full_of_nuls_is_not_text(tmp_path, kind):
    (path := tmp_path / "a.txt").write_text("good film\n", "utf-8" if kind == "tar" else kind)
    if kind == "tar":
        path = shutil.make_archive(tmp_path / "a", "gztar", tmp_path, "a.txt")
    with pytest.raises(InputError, match=r"line 1: .*NUL.*Unpack.*utf-16-le"):
        read_texts(path)


def test_a_closed_standard_input_matters_only_if_it_is_read(monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    assert len(read_trees(INPUTS / "clean.txt")) == 3
    with pytest.raises(InputError, match="it is closed"):
        read_trees("-")
