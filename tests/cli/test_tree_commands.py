import json
import os
import signal
import subprocess
import sys
import warnings
from types import SimpleNamespace

import pytest

from keras_treenlp import __version__
from keras_treenlp.cli.commands import stats
from keras_treenlp.files import put_in_place
from keras_treenlp.io.reading import read_trees
from keras_treenlp.tasks import ModelFile
from tests.inputs import INPUTS
from tests.release import assert_released_keys


def test_version(treenlp):
    assert treenlp("--version") == (0, f"treenlp {__version__}\n", "")


def test_stats_as_json(treenlp):
    status, out, _ = treenlp("stats", INPUTS / "ansi.txt", "--encoding", "cp1252", "--json")
    assert status == 0
    assert json.loads(out) == {
        "trees": 3,
        "nodes": 17,
        "labelled_nodes": 17,
        "tokens": 10,
        "distinct_tokens": 10,
        "max_tokens": 5,
        "max_depth": 4,
        "max_children": 2,
        "binary": True,
        "labels": {"0": 1, "1": 4, "2": 9, "3": 2, "4": 1},
        "root_labels": {"1": 1, "3": 1, "4": 1},
        "categories": {},
    }


def test_stats_of_a_folder_name_its_splits(treenlp, tmp_path):
    (tmp_path / "train.txt").write_text("(1 a)")
    counts = json.loads(treenlp("stats", tmp_path, "--json")[1])
    assert_released_keys("stats", counts)
    assert (counts["split"], counts["splits"]) == ("train", ["train"])


def test_labels_stay_text_in_the_terminal(treenlp, tmp_path):
    (tmp_path / "a.txt").write_text("([/bold] (\x1b[2J a) (:smile: b))")
    _, out, _ = treenlp("stats", tmp_path / "a.txt")
    assert all(label in out for label in ("[/bold]", r"\x1b[2J", ":smile:"))


@pytest.mark.parametrize("name", ["gone.txt", "smiley.txt", "cycle.conllu", "empty.txt"])
def test_a_mistake_is_one_line_and_status_2(treenlp, name):
    status, out, err = treenlp("stats", INPUTS / name)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith(f"Error: {INPUTS / name}")


def test_a_warning_is_one_plain_line(treenlp, monkeypatch):
    monkeypatch.setattr(stats, "print_json", lambda _: warnings.warn("Mind this.", stacklevel=1))
    assert treenlp("stats", INPUTS / "clean.txt", "--json") == (0, "", "Warning: Mind this.\n")


@pytest.mark.parametrize(
    ("name", "target"), [("words.conllu", "a.parents"), ("any-arity.txt", "a.cparents")]
)
def test_convert_keeps_the_trees(treenlp, tmp_path, name, target):
    assert treenlp("convert", INPUTS / name, tmp_path / target)[0] == 0
    assert read_trees(tmp_path / target) == read_trees(INPUTS / name)


def test_convert_loses_only_what_it_is_told_to(treenlp, tmp_path):
    arguments = ("convert", INPUTS / "words.conllu", tmp_path / "a.txt")
    status, _, err = treenlp(*arguments)
    assert (status, "--drop" in err, list(tmp_path.iterdir())) == (2, True, [])
    assert treenlp(*arguments, "--drop", "labels", "--binarize")[0] == 0
    first = "(root (root (nsubj I) (aux ca)) (root (advmod n't) (root swim)))\n"
    assert (tmp_path / "a.txt").read_text().startswith(first)


@pytest.mark.parametrize("arguments", [["--help"], ["stats", "-"], ["convert", "-", "a.txt"]])
def test_tree_commands_import_no_tensorflow(tmp_path, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "keras_treenlp", *arguments]
    done = subprocess.run(command, input="(1 a)", capture_output=True, text=True, cwd=tmp_path)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert imported & {"typer", "tensorflow", "keras"} == {"typer"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_any_command_ends_tidily_on_a_signal(treenlp, tmp_path, monkeypatch, number):
    def interrupted(*arguments, **options):
        os.kill(os.getpid(), number)

    monkeypatch.setattr(ModelFile, "model", SimpleNamespace(export=interrupted))
    assert treenlp("export", "english_sentiment", tmp_path) == (128 + number, "", "Interrupted.\n")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_closed_pipe_is_quiet(options):
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [sys.executable, "-m", "keras_treenlp", "stats", INPUTS / "clean.txt", *options]
    done = subprocess.run(command, stdout=write_end, stderr=subprocess.PIPE)
    os.close(write_end)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("out", "message"), [("in.txt", "is an input"), ("-", "a stream"), ("pipe", "a stream")]
)
def test_convert_spares_its_input_and_streams(treenlp, tmp_path, monkeypatch, out, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.txt").write_text("(1  a)")
    os.mkfifo("pipe")
    status, _, err = treenlp("convert", "in.txt", out)
    assert (status, message in err) == (2, True)
    assert (tmp_path / "in.txt").read_text() == "(1  a)"
    assert (tmp_path / "pipe").is_fifo() and not (tmp_path / "-").exists()


def test_convert_spares_the_files_of_its_input_folder(treenlp, tmp_path):
    (train := tmp_path / "train.txt").write_text("(1  a)")
    status, _, err = treenlp("convert", tmp_path, train)
    assert (status, "in the input folder" in err, train.read_text()) == (2, True, "(1  a)")
    assert treenlp("convert", tmp_path, tmp_path / "new.txt")[0] == 0


def test_output_goes_through_a_link(treenlp, tmp_path):
    (link := tmp_path / "link.txt").symlink_to(real := tmp_path / "real")
    assert treenlp("convert", INPUTS / "clean.txt", link)[0] == 0
    assert link.is_symlink() and read_trees(real) == read_trees(INPUTS / "clean.txt")
    (tmp_path / "new").write_text("new")
    put_in_place(tmp_path / "new", link)
    assert link.is_symlink() and real.read_text() == "new"
