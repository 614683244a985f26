"""The terminal: results on standard output, progress and messages on standard error."""

import importlib
import json
import os
import re
import sys
from pathlib import Path

from rich.console import Console

_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

# Markup is off, so that a token such as [bold] stays text.
results = Console(markup=False, emoji=False, highlight=False)
messages = Console(markup=False, emoji=False, highlight=False, stderr=True)


def plain(text: object) -> str:
    """Spells out the characters in a user's text that would steer the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def tell(message: object) -> None:
    """Writes one line to standard error."""
    print(plain(message), file=sys.stderr)


def import_tensorflow_quietly() -> None:
    """Call before any other import of TensorFlow: no setting turns its start-up notices off."""
    terminal = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            importlib.import_module("tensorflow")
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)


def print_json(value: object) -> None:
    """Writes one line of JSON to standard output."""
    print(json.dumps(value))
