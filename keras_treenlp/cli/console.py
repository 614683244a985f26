"""The terminal: results on standard output, progress and messages on standard error."""

import json
import os
import re
import sys
from typing import Any

from rich import progress
from rich.console import Console

_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with status 1.


# Markup is off, so that a token such as [bold] stays text.
results = _Console(markup=False, emoji=False, highlight=False)
messages = Console(markup=False, emoji=False, highlight=False, stderr=True)


def plain(text: object) -> str:
    """Spells out the characters in a user's text that would steer the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def tell(message: object) -> None:
    """Writes one line to standard error."""
    print(plain(message), file=sys.stderr)


def discard_output() -> None:
    """For when its reader has left, so that nothing more fails on standard output."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_json(value: object) -> None:
    """Writes one line of JSON to standard output."""
    print(json.dumps(value))


def show(result: Any, as_json: bool, html: str | None = None) -> None:
    """Prints a report or an explanation, and writes its page."""
    if as_json:
        print_json(result.to_dict())
    else:
        results.print(result)
    if html is not None:
        result.save_html(html)
        tell(f"Wrote {html}.")


def progress_bar(hidden: bool = False) -> progress.Progress:
    """A bar on standard error, where that is a terminal. It leaves nothing behind."""
    hidden = hidden or not messages.is_terminal
    return progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        # Older versions of Rich end even a disabled bar with an empty line.
        console=Console(quiet=True) if hidden else messages,
        transient=True,
        redirect_stdout=False,
        disable=hidden,
    )
