"""The runs of a comparison. Each leaves a record, so that none is done twice."""

import gc
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from keras_treenlp.engine_names import EngineName
from keras_treenlp.experiments.fingerprint import Fingerprint, changes, digest_examples
from keras_treenlp.experiments.history import history_files
from keras_treenlp.experiments.outcome import Outcome
from keras_treenlp.experiments.progress import Progress
from keras_treenlp.experiments.ranking import RunSummary
from keras_treenlp.experiments.run import Run, compile_model
from keras_treenlp.experiments.run_folder import RunFolder
from keras_treenlp.files import PathLike, write_text
from keras_treenlp.models.parser_lookup import ParserLike
from keras_treenlp.tasks import ModelFile, Task
from keras_treenlp.training.recipe import Recipe

Record = dict[str, Any]


@dataclass
class ComparedRuns:
    """Trains and scores models on the same examples, in one folder.

    A model and its graphs refer to each other, so garbage is collected after each.

    Attributes:
        scored: The examples to score, by split. Those of "dev" also pick the best epoch.
        parser: For the models to carry.
        fingerprint: Of all that the runs share.
    """

    task: Task[Any]
    folder: Path
    train: Sequence[Any]
    scored: Mapping[str, Sequence[Any]]
    vectors: PathLike | None
    parser: ParserLike | None
    engine: EngineName
    fingerprint: Fingerprint
    progress: Progress

    @cached_property
    def _digests(self) -> dict[str, str]:
        """Scores are kept under these, so that other test examples need no new training."""
        return {split: digest_examples(examples) for split, examples in self.scored.items()}

    def check(self, recipe: Recipe) -> None:
        """Raises now what a run of this recipe would raise hours from now."""
        model = self.task.build(self.train, recipe, parser=self.parser)
        model.use_engine(self.engine)
        for examples in self.scored.values():
            model.usable_examples(list(examples))
        del model
        gc.collect()

    def finish(self, name: str, recipe: Recipe) -> RunSummary:
        """Does what is left of one run."""
        out = self.folder / f"{name}-seed{recipe.seed}.keras"
        record_file = out.with_suffix(".json")
        stopping = self.task.stopping(recipe, len(self.train), are_texts=self.parser is not None)
        recipe = recipe.replace(**stopping)
        fingerprint = {**self.fingerprint, "recipe": recipe.to_dict()}
        with RunFolder.claim(out) as folder:
            record = self._finished_record(record_file, out, fingerprint)
            if record is None:
                trained = asdict(self._train(recipe, folder, "patience" in stopping))
                record = {"identity": fingerprint, "outcome": trained, "scores": {}}
                write_text(record_file, json.dumps(record))
                gc.collect()
            folder.discard_state()
            if self._is_unscored(record):
                record["scores"] |= self._score(out)
                write_text(record_file, json.dumps(record))
                gc.collect()
        outcome = Outcome(**record["outcome"])
        return {
            "model": name,
            "seed": recipe.seed,
            "status": outcome.ending,
            "epochs": len(outcome.history),
            "best_epoch": outcome.best_epoch or None,
            "seconds": outcome.seconds,
            "file": str(out) if outcome.best_epoch else None,
            **{split: record["scores"].get(digest) for split, digest in self._digests.items()},
        }

    def _is_unscored(self, record: Record) -> bool:
        missing = set(self._digests.values()) - record["scores"].keys()
        return bool(missing and record["outcome"]["best_epoch"])

    def _finished_record(self, file: Path, out: Path, fingerprint: Fingerprint) -> Record | None:
        """Removes what an outdated run left."""
        if not file.exists():
            return None
        try:
            record = _read_record(file)
        except ValueError:
            reason = f"{file} is damaged"
        else:
            if changed := changes(record["identity"], fingerprint):
                reason = f"its {changed} changed"
            elif self._is_unscored(record) and not out.exists():
                reason = f"{out} is gone"
            else:
                self.progress.tell("Already trained.")
                return record
        self.progress.tell(f"Training it again: {reason}.")
        for outdated in (file, out, *history_files(out)):
            outdated.unlink(missing_ok=True)
        return None

    def _train(self, recipe: Recipe, folder: RunFolder, is_open_ended: bool) -> Outcome:
        model = self.task.build(self.train, recipe, vectors=self.vectors, parser=self.parser)
        compile_model(model, self.engine)
        run = Run(model, self.train, self.scored["dev"], folder, self.fingerprint, self.progress)
        run.writes_history, run.is_open_ended = True, is_open_ended
        outcome = run.finish()
        if self.progress.should_stop():
            raise KeyboardInterrupt
        return outcome

    def _score(self, file: Path) -> dict[str, Any]:
        model, scores = ModelFile(file).model, {}
        for split, examples in self.scored.items():
            report = self.task.report(model, model.as_examples(examples, None), split)
            figures = {metric: report.to_dict().get(metric) for metric in self.task.headline}
            scores[self._digests[split]] = figures | {"per_example": report.per_example}
        return scores


def _read_record(file: Path) -> Record:
    record = json.loads(file.read_bytes())
    for scores in record["scores"].values():
        if "roots_right" in scores:  # Version 0.1.0 wrote a digit for each tree.
            scores["per_example"] = [int(digit) for digit in scores.pop("roots_right")]
    return record
