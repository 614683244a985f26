"""The folder beside a model file that holds its run's lock and the state to resume from."""

import json
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from keras_treenlp.errors import InputError
from keras_treenlp.experiments.fingerprint import Fingerprint, changes
from keras_treenlp.files import (
    PathLike,
    check_writable,
    put_in_place,
    replacing,
    told_if_full,
    try_lock,
)

if TYPE_CHECKING:
    import keras

_NOTES = "notes.json"


class RunFolder:
    """`M.keras.resume`. Get one from `claim`.

    Attributes:
        out: The model file.
        scores: Where `distil` keeps what its teacher has said, which is a part of the state.
    """

    def __init__(self, out: Path) -> None:
        self.out = out
        self.path = out.with_name(f"{out.name}.resume")
        self._state = self.path / "state.npz"
        self.scores = self.path / "scores.sqlite"

    @classmethod
    @contextmanager
    def claim(cls, out: PathLike | None) -> Iterator["RunFolder"]:
        """Makes this process the one writer of `out`. The folder stays only if it has a state.

        Without `out`, the model file too is temporary.
        """
        if out is None:
            with tempfile.TemporaryDirectory() as top, cls.claim(Path(top, "m.keras")) as folder:
                yield folder
            return
        folder = cls(Path(out))
        check_writable(out)
        if folder.out.suffix != ".keras":
            raise InputError(f"Cannot write the model to {out}: its name must end in .keras.")
        folder.path.mkdir(exist_ok=True)
        with (folder.path / "lock").open("a") as lock:
            if not try_lock(lock):
                raise InputError(
                    f"Another run is already writing {out}. Wait for it, or name another file."
                )
            try:
                yield folder
            finally:
                if not (folder.has_state() or folder.scores.exists()):
                    shutil.rmtree(folder.path, ignore_errors=True)

    def save_model(self, model: "keras.Model") -> None:
        """By way of this folder, so that what a kill leaves half written goes when it goes."""
        scratch = self.path / "model.keras"
        with told_if_full(self.out):
            model.save(scratch)
            put_in_place(scratch, self.out)

    def model_stamp(self) -> list[int] | None:
        """The checksums in the model file, or None if there is no whole one."""
        try:
            with zipfile.ZipFile(self.out) as archive:
                return [member.CRC for member in archive.infolist()]
        except (OSError, zipfile.BadZipFile):
            return None

    def has_state(self) -> bool:
        return self._state.exists()

    def write_state(self, notes: dict[str, Any], variables: Sequence[Any]) -> None:
        """Holds a copy of one variable at a time, where `np.savez` would want them all."""
        with (
            told_if_full(self.out),
            replacing(self._state) as scratch,
            zipfile.ZipFile(scratch, "w") as archive,
        ):
            archive.writestr(_NOTES, json.dumps(notes))
            for index, variable in enumerate(variables):
                with archive.open(f"{index}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, np.asarray(variable), allow_pickle=False)

    def notes_to_resume_from(
        self, fingerprint: Fingerprint, tell: Callable[[str], None]
    ) -> dict[str, Any] | None:
        """Those of an unfinished run with this fingerprint. `tell` hears of any earlier run."""
        if not self.has_state():
            return None
        notes = self._read_notes()
        if notes is None:
            reason = "its state is damaged"
        elif changed := changes(notes["identity"], fingerprint):
            reason = f"its {changed} changed"
        elif notes["model_stamp"] not in (None, self.model_stamp()):
            reason = f"its best epoch is no longer in {self.out}"
        else:
            tell(f"Resuming after epoch {len(notes['outcome']['history'])}.")
            return notes
        tell(f"Starting afresh: an earlier run did not finish, but {reason}.")
        return None

    def _read_notes(self) -> dict[str, Any] | None:
        """None if the state is damaged."""
        try:
            with zipfile.ZipFile(self._state) as archive:
                return None if archive.testzip() else json.loads(archive.read(_NOTES))
        except (zipfile.BadZipFile, KeyError, ValueError):
            return None

    def restore(self, variables: Sequence[Any]) -> None:
        with np.load(self._state, allow_pickle=False) as arrays:
            for index, variable in enumerate(variables):
                variable.assign(arrays[str(index)])

    def discard_state(self) -> None:
        self._state.unlink(missing_ok=True)
        self.scores.unlink(missing_ok=True)
