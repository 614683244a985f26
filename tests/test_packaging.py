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
