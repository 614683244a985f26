"""A job as a command shows it, with bars, and with Ctrl-C and SIGTERM ending it tidily."""

import signal
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Self

import typer

from keras_treenlp.cli.console import messages, progress_bar, tell
from keras_treenlp.experiments.progress import Item, Progress

if TYPE_CHECKING:
    import keras


class Terminal(Progress):
    """As a `with` block, a signal ends it at once or, in training, once the step is done.

    Args:
        farewell: What to say if a signal cuts the block short.

    Attributes:
        status: What a shell expects once a signal has come, 130 or 143. Until then 0.
    """

    def __init__(self, farewell: str = "Interrupted.") -> None:
        super().__init__()
        self.farewell = farewell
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
                tell(self.farewell)
            raise typer.Exit(self.status) from None

    def _receive(self, number: int, frame: object) -> None:
        self.status = 128 + number
        if not self._deferring:
            raise KeyboardInterrupt

    def tell(self, line: str) -> None:
        tell(line)

    def track(self, items: Iterable[Item], description: str) -> Iterator[Item]:
        with progress_bar() as bar:
            yield from bar.track(items, description=description)

    @contextmanager
    def training(self) -> Iterator[list["keras.callbacks.Callback"]]:
        from keras_treenlp.cli.epoch_bar import EpochBar

        self._deferring = True
        try:
            with closing(EpochBar()) as bar:
                yield [bar] if messages.is_interactive else []
        finally:
            # A second signal must not cut short the account of what was kept.
            self._deferring = bool(self.status)

    def should_stop(self) -> bool:
        return bool(self.status)
