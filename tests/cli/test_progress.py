"""On a terminal, the commands show a bar while they parse a table."""

import io
from pathlib import Path

import pytest
from rich.console import Console

from keras_treenlp.cli import console

MODEL = Path(__file__).parents[1] / "saved/v1-programs-with_parser.keras"


@pytest.mark.filterwarnings("ignore:The parser knows few")
@pytest.mark.parametrize(
    ("command", "title"),
    [
        (["stats", "t.csv", "--parser", "balanced"], "Counting"),
        (["convert", "t.csv", "t.txt", "--parser", "balanced"], "Writing"),
        (["predict", MODEL, "t.csv"], "Predicting"),
        (["evaluate", MODEL, "t.csv"], "Parsing"),
        (["similar", "bad", "--in", "t.csv", "--model", MODEL], "Searching"),
    ],
)
def test_a_command_shows_its_progress(command, title, treenlp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text("text,label\nnot bad,3\nvery bad,1\n")
    terminal = Console(file=io.StringIO(), force_terminal=True, force_interactive=True)
    monkeypatch.setattr(console, "messages", terminal)
    status, _, errors = treenlp(*command)
    assert status == 0, errors
    assert title in terminal.file.getvalue()
