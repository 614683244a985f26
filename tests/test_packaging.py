import configparser
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_setup_lists_every_package():
    """`find:` cannot be used, because `saved_models` installs under another name."""
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    folders = (path.parent.relative_to(ROOT) for path in ROOT.glob("keras_treenlp/**/__init__.py"))
    found = {".".join(folder.parts) for folder in folders}
    assert set(setup["options"]["packages"].split()) == {*found, "keras_treenlp.saved_models"}


def test_the_install_for_serving_is_a_part_of_the_whole_one():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    lines = (ROOT / "requirements-serving.txt").read_text().splitlines()
    serving = {line for line in lines if not line.startswith("#")}
    assert serving and serving < set(setup["options"]["install_requires"].split())
