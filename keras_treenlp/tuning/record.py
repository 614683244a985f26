"""A search as it is saved: one JSON file, which is replaced whole at each change."""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from keras_treenlp.errors import InputError
from keras_treenlp.experiments.fingerprint import differences
from keras_treenlp.files import PathLike, write_text
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.tuning.space import Space

RECORD = "search.json"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Trial:
    """One run of a search.

    Attributes:
        id: keras-tuner's name for it.
        values: Its hyperparameters.
        status: "running", "finished", "diverged" or "out of memory".
        score: The monitored metric on the dev data at `best_epoch`, which counts from 1.
    """

    id: str
    values: dict[str, Any]
    status: str
    score: float | None = None
    best_epoch: int | None = None
    seconds: float | None = None

    @property
    def number(self) -> int:
        """Its place in the search, from 1."""
        return int(self.id) + 1


@dataclass
class Search:
    """The trials of a search, and what it takes to go on with it.

    Attributes:
        request: What the user asked for, with digests in place of data.
        space: What that came to. It is kept, so that later defaults do not change the search.
        oracle: The part of the keras-tuner oracle's state that changes.
    """

    request: dict[str, Any]
    space: Space
    trials: list[Trial] = field(default_factory=list)
    oracle: dict[str, Any] = field(default_factory=dict)

    @property
    def monitor(self) -> str:
        return self.space.base["monitor"]

    def recipe(self, trial: Trial) -> Recipe:
        """The settings with which `treenlp train` repeats a trial."""
        return self.space.recipe(trial.values)

    def ranked(self) -> list[Trial]:
        """The trials that have ended, best first. Of equals the earlier wins."""
        sign = 1 if self.request["direction"] == "min" else -1
        ended = [trial for trial in self.trials if trial.status != "running"]
        return sorted(ended, key=lambda trial: (trial.score is None, sign * (trial.score or 0)))

    @property
    def best(self) -> Trial | None:
        """None if no trial has a score."""
        return next((trial for trial in self.ranked() if trial.score is not None), None)

    def check_same(self, request: dict[str, Any], where: str, remedy: str) -> None:
        """Refuses a request whose trials could not be compared with these."""
        for part, keys in differences(self.request, request).items():
            own, other, detail = self.request[part], request[part], ""
            if keys:
                was, now = (each.get(min(keys), "not given") for each in (own, other))
                detail = f": `{min(keys)}` was {was} and is now {now}"
            elif part == "tuner":
                detail = f": it was {own} and is now {other}"
            raise InputError(f"{where} has a search that differs in its {part}{detail}. {remedy}")

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **dataclasses.asdict(self)}, indent=1)

    @classmethod
    def from_json(cls, text: str) -> "Search":
        saved = json.loads(text)
        if saved["format_version"] > FORMAT_VERSION:
            raise InputError("This search comes from a later release. Upgrade keras-treenlp.")
        trials = [Trial(**trial) for trial in saved["trials"]]
        return cls(saved["request"], Space(**saved["space"]), trials, saved["oracle"])

    def save(self, folder: Path) -> None:
        write_text(folder / RECORD, self.to_json() + "\n")


def read_search(folder: PathLike) -> Search:
    """Reads what `treenlp tune` or `run_search` has written so far."""
    path = Path(folder) / RECORD
    try:
        return Search.from_json(path.read_text(encoding="utf-8"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is damaged, or is not a saved search. Choose another folder."
        ) from error
