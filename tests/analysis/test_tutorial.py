"""The commands of the tutorial print about what it shows."""

import re
import runpy
import shlex
from difflib import SequenceMatcher
from pathlib import Path

from keras_treenlp.cli.console import results

ROOT = Path(__file__).parents[2]


def test_the_tutorial_shows_the_real_output(treenlp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(results, "_width", 100)
    runpy.run_path(str(ROOT / "examples/hotel_reviews.py"))["main"]("reviews.xlsx")
    page = (ROOT / "docs/tutorial.md").read_text("utf-8")
    blocks = re.findall(r"```console\n\$ treenlp (.*?)( > /dev/null)?\n(.*?)```", page, re.S)
    assert len(blocks) == 4
    for command, is_silenced, shown in blocks:
        status, output, messages = treenlp(*shlex.split(command))
        printed = messages if is_silenced else output + messages
        # Another processor may round a figure the other way.
        likeness = SequenceMatcher(None, printed.split(), shown.split(), autojunk=False).ratio()
        assert status == 0 and likeness > 0.8, printed
    assert Path("labelled.xlsx").is_file() and Path("drivers.html").is_file()
