"""The runs of `treenlp compare`. Each leaves a record, so that none is done twice."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import typer

from keras_treenlp.cli.console import tell
from keras_treenlp.cli.fitting import fit_and_report
from keras_treenlp.cli.interrupts import Interrupts
from keras_treenlp.experiments.fingerprint import Identity, changes, digest_examples
from keras_treenlp.experiments.resume import RunFolder
from keras_treenlp.files import replacing
from keras_treenlp.models.classifier_choice import make_classifier
from keras_treenlp.models.loading import load_model
from keras_treenlp.reports.comparison import run_scores
from keras_treenlp.reports.history import history_files
from keras_treenlp.tasks.classify.report import score_model
from keras_treenlp.text.parser import Parser
from keras_treenlp.training.outcome import Outcome
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.trees import Tree


class Runs:
    """Trains and scores models on the same trees, in one folder.

    Args:
        scored: The trees to score, by split. Those of "dev" also pick the best epoch.
        inputs: The digests of `vectors` and of imported files.
        parser: For the models to carry.
    """

    def __init__(
        self,
        folder: Path,
        train: Sequence[Tree],
        scored: Mapping[str, Sequence[Tree]],
        vectors: str | None,
        inputs: Identity,
        interrupts: Interrupts,
        parser: Parser | None = None,
    ) -> None:
        self.parser = parser
        self.folder = folder
        self.train = train
        self.scored = scored
        self.vectors = vectors
        self.interrupts = interrupts
        self._identity = {"data": digest_examples(train, scored["dev"]), **inputs}
        self._digests = {split: digest_examples(trees) for split, trees in scored.items()}

    def check(self, recipe: Recipe) -> None:
        """Raises now what a run of this recipe would raise hours from now."""
        model = make_classifier(self.train, recipe, parser=self.parser)
        for trees in self.scored.values():
            model.usable_examples(list(trees))
        del model
        _free_memory()

    def finish(self, recipe: Recipe) -> dict[str, Any]:
        """Does what is left of one run, and describes it as `compare_runs` wants."""
        out = self.folder / f"{recipe.model}-seed{recipe.seed}.keras"
        record_file = out.with_suffix(".json")
        identity = {**self._identity, "recipe": recipe.to_dict()}
        with RunFolder.claim(out) as folder:
            record = self._finished_record(record_file, folder, identity)
            if record is None:
                trained = dataclasses.asdict(self._train(recipe, folder, identity))
                _free_memory()
                record = {"identity": identity, "outcome": trained, "scores": {}}
                _write_record(record, record_file)
            folder.discard_state()
            outcome = Outcome(**record["outcome"])
            if self._is_unscored(record):
                record["scores"] |= self._score(out)
                _free_memory()
                _write_record(record, record_file)
        return {
            "model": recipe.model,
            "seed": recipe.seed,
            "status": outcome.ending,
            "epochs": len(outcome.history),
            "best_epoch": outcome.best_epoch or None,
            "seconds": outcome.seconds,
            "file": str(out) if outcome.best_epoch else None,
            **{split: record["scores"].get(digest) for split, digest in self._digests.items()},
        }

    def _is_unscored(self, record: Mapping[str, Any]) -> bool:
        missing = set(self._digests.values()) - record["scores"].keys()
        return bool(missing and record["outcome"]["best_epoch"])

    def _finished_record(
        self, file: Path, folder: RunFolder, identity: Identity
    ) -> dict[str, Any] | None:
        """Removes what an outdated run left."""
        if not file.exists():
            return None
        try:
            record = json.loads(file.read_bytes())
        except ValueError:
            reason = f"{file} is damaged"
        else:
            if changed := changes(record["identity"], identity):
                reason = f"its {changed} changed"
            elif self._is_unscored(record) and not folder.out.exists():
                reason = f"{folder.out} is gone"
            else:
                tell("Already trained.")
                return record
        tell(f"Training it again: {reason}.")
        for outdated in (file, folder.out, *history_files(folder.out)):
            outdated.unlink(missing_ok=True)
        return None

    def _train(self, recipe: Recipe, folder: RunFolder, identity: Identity) -> Outcome:
        model = make_classifier(self.train, recipe, self.vectors, parser=self.parser)
        dev = self.scored["dev"]
        outcome = fit_and_report(model, self.train, dev, folder, identity, self.interrupts)
        if self.interrupts.status:
            tell("Interrupted. The same command resumes.")
            raise typer.Exit(self.interrupts.status)
        return outcome

    def _score(self, file: Path) -> dict[str, Any]:
        """By the digest of the trees, so that other test trees need no new training."""
        model = load_model(file, compile=False)
        return {
            self._digests[split]: run_scores(score_model(model, trees))
            for split, trees in self.scored.items()
        }


def _write_record(record: Mapping[str, Any], file: Path) -> None:
    with replacing(file) as scratch:
        scratch.write_text(json.dumps(record), encoding="utf-8")


def _free_memory() -> None:
    """A model and its graphs refer to each other, so they go only with a collection."""
    keras.backend.clear_session(free_memory=True)
