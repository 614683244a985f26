"""How a job tells of its progress, and learns that it should stop."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import keras

Item = TypeVar("Item")


class Progress:
    """Prints each line if `verbose`. The commands' subclass adds bars, and listens for signals."""

    def __init__(self, verbose: bool | int = True) -> None:
        self.verbose = verbose

    def tell(self, line: str) -> None:
        if self.verbose:
            print(line, flush=True)

    def track(self, items: Iterable[Item], description: str) -> Iterable[Item]:
        """Passes on the items of a long loop."""
        return items

    @contextmanager
    def training(self) -> Iterator[list["keras.callbacks.Callback"]]:
        """Surrounds a `fit`, and gives callbacks for it."""
        yield []

    def should_stop(self) -> bool:
        """Asked after each training step."""
        return False
