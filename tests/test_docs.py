"""The Python in the README and in the guides runs as it is written."""

import re
import runpy
import shlex
from difflib import SequenceMatcher
from pathlib import Path

import pytest
import typer

import keras_treenlp as tn
from keras_treenlp.cli.main import app
from tests.inputs import INPUTS

ROOT = Path(__file__).parents[1]
# The client on the page about serving runs in serving/test_requests.py.
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text("utf-8")
    and page.name not in ("serving.md", "research_tutorial.md")
]


def write_the_files_that_pages_name():
    trees = tn.read_trees(INPUTS / "words.conllu") * 10
    Path("glove.txt").write_text("the 0.1 0.2\nwas 0.3 0.4\n")
    for split in ("train", "dev", "test"):
        tn.write_trees(trees, f"{split}.conllu")
        (folder := Path("sick", split)).mkdir(parents=True)
        for side in "ab":
            tn.write_trees(
                [tn.read_trees(INPUTS / "words.conllu")[0]] * 2, folder / f"{side}.parents"
            )
        (folder / "sim.txt").write_text("1\n5\n")


@pytest.mark.filterwarnings("ignore:.*has vectors for only")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_the_files_that_pages_name()
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S))
    # Less of the same work.
    code = re.sub(r"\b(epochs|max_trials|trials)=\d+", r"\1=1", code)
    code = re.sub(r"toy_treebank\(\d+", "toy_treebank(50", code)
    names = {}
    if page.name == "evaluation.md":
        saved = ROOT / "tests/saved/v1-rnn.keras"
        names = {"tn": tn, "model": tn.load_model(saved), "trees": tn.toy_treebank(8)}
    exec(code, names)
    for model in names.values():
        if (history := getattr(model, "history", None)) and hasattr(model, "fit"):
            assert 0 < history.history["loss"][-1] < 1000


def test_the_tutorial_for_researchers_shows_the_real_output(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page, names = (ROOT / "docs/research_tutorial.md").read_text("utf-8"), {}
    steps = re.findall(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", page, re.S)
    assert len(steps) == 4
    for code, shown in steps:
        exec(code, names)
        # The figures depend on the processor.
        texts = [
            re.sub(r"\d+\.\d+|\d+%", "", text).split() for text in (capsys.readouterr().out, shown)
        ]
        assert SequenceMatcher(None, *texts, autojunk=False).ratio() > 0.8, texts


def test_the_commands_on_the_pages_have_the_options_that_they_name():
    commands, count = typer.main.get_command(app).commands, 0
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("[bst]*/README.md")]:
        text = page.read_text("utf-8").replace("\\\n", " ")
        for line in re.findall(r"^(?:\$ )?treenlp (.*)", text, re.M):
            name, *arguments = shlex.split(re.split(r" [>&|]", line)[0], comments=True)
            commands[name].make_context(name, arguments)  # It raises if they do not fit.
            count += 1
    assert count > 20


def test_the_reference_lists_the_public_names():
    listed = set(re.findall(r"- `(tn\.[\w.]+)", (ROOT / "docs/api.md").read_text("utf-8")))
    public = set((ROOT / "tests/public_api.txt").read_text().split())
    assert public - listed == {"tn.cells", "tn.layers", "tn.sklearn", "tn.training", "tn.tuning"}
    assert listed <= public


@pytest.mark.parametrize("name", ["api.md", "settings.md"])
def test_the_reference_is_what_the_code_says(name):
    page = runpy.run_path(str(ROOT / "docs/reference.py"))["PAGES"][name]()
    assert (ROOT / "docs" / name).read_text("utf-8") == page, "Run python docs/reference.py"


def test_links_between_pages_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("[bst]*/README.md")]
    broken = []
    for page in pages:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            headings = []
            if anchor and target.is_file():
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append((page.name, path, anchor))
    assert not broken
