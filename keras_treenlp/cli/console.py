"""The terminal: results on standard output, progress and messages on standard error."""

import json
import re
import sys

from rich.console import Console

_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

# Markup is off, so that a token such as [bold] stays text.
results = Console(markup=False, emoji=False, highlight=False)
messages = Console(markup=False, emoji=False, highlight=False, stderr=True)


def plain(text: object) -> str:
    """Spells out the characters in a user's text that would steer the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def tell(message: object) -> None:
    """Writes one line to standard error."""
    print(plain(message), file=sys.stderr)


def print_json(value: object) -> None:
    """Writes one line of JSON to standard output."""
    print(json.dumps(value))
