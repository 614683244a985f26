import re
import runpy
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from keras_treenlp.cli.main import main


def test_the_demo_learns_negation_intensifiers_and_contrast(tmp_path, capsys, monkeypatch):
    shown = []

    def in_this_process(command, stdout, **_):
        """Spares three starts of TensorFlow."""
        shown.append(capsys.readouterr().out)
        with pytest.raises(SystemExit, match=r"^0$"):
            main(command[3:])
        return subprocess.CompletedProcess(command, 0, stdout and capsys.readouterr().out)

    demo = runpy.run_path(Path(__file__).parents[2] / "examples" / "demo.py")
    monkeypatch.setitem(
        demo["main"].__globals__, "subprocess", SimpleNamespace(run=in_this_process, PIPE=True)
    )
    demo["main"](tmp_path)
    text = "".join(shown) + capsys.readouterr().out
    ours, tfidf = re.search(r"sentences right: ([\d.]+)%; with TF-IDF: ([\d.]+)%", text).groups()
    assert float(ours) > 95 > float(tfidf)
    assert "hand-tuned" in text and "MiniLM" in text
    for line in (
        "the soup was not bad  [positive]",
        "the coffee was not very good  [negative]",
        "the service was slow but the cake was really tasty  [very positive]",
    ):
        assert line in text
    assert "flips" in text
    assert (tmp_path / "explanation.html").is_file()
