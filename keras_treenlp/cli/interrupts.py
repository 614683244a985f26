"""Ctrl-C and SIGTERM end a command alike: tidily, and with the status that a shell expects."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import typer

from keras_treenlp.cli.console import tell


class Interrupts:
    """A block that a signal ends at once or, inside `deferred`, when the work allows.

    Attributes:
        status: 130 or 143 once a signal has come, else 0.
    """

    def __init__(self) -> None:
        self.status = 0
        self._deferring = False

    def __enter__(self) -> Self:
        numbers = (signal.SIGINT, signal.SIGTERM)
        self._handlers = {number: signal.signal(number, self._receive) for number in numbers}
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        if self.status:
            # An import that is cut short may raise an error of any kind.
            if error is not None and not isinstance(error, typer.Exit):
                tell("Interrupted.")
            raise typer.Exit(self.status) from None

    def _receive(self, number: int, frame: object) -> None:
        self.status = 128 + number
        if not self._deferring:
            raise KeyboardInterrupt

    @contextmanager
    def deferred(self) -> Iterator[None]:
        self._deferring = True
        try:
            yield
        finally:
            # A second signal must not cut short the account of what was kept.
            self._deferring = bool(self.status)
