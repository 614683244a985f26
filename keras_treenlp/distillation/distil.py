"""`tn.distil`: from texts and a teacher to a tree model."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_treenlp.collector import collector_paused
from keras_treenlp.data.hub_model import HubModel
from keras_treenlp.distillation.lessons import Lesson, plan_lessons
from keras_treenlp.distillation.scoring import Teacher, score_phrases
from keras_treenlp.engine_names import AUTO, EngineName, checked_engine
from keras_treenlp.errors import InputError, counted, shorten
from keras_treenlp.experiments.arguments import (
    check_output,
    keeping_random_state,
    seeded,
)
from keras_treenlp.experiments.fingerprint import digest_examples, digest_inputs
from keras_treenlp.experiments.progress import Progress
from keras_treenlp.experiments.run_folder import RunFolder
from keras_treenlp.files import PathLike
from keras_treenlp.io.options import split_options
from keras_treenlp.presets import ENGLISH
from keras_treenlp.tasks import ModelFile, Parsing, Source
from keras_treenlp.tasks.source import Data
from keras_treenlp.training.recipe import Recipe, RecipeLike

if TYPE_CHECKING:
    import keras

    from keras_treenlp.models.base import TaskModel

_ONE_IN, _MOST_HELD_OUT = 10, 1000


@keeping_random_state()
def distil(
    texts: Data,
    teacher: PathLike | Teacher,
    out: PathLike | None = None,
    *,
    recipe: RecipeLike = None,
    vectors: PathLike | None = None,
    init: PathLike | TaskModel | None = None,
    phrase_share: float = 1.0,
    use_labels: bool = False,
    scores: PathLike | None = None,
    class_names: Sequence[str] | Mapping[str, str] | None = None,
    engine: EngineName = AUTO,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    code_files: Sequence[PathLike] = (),
    verbose: bool | int = True,
    progress: Progress | None = None,
    **options: Any,
) -> TaskModel:
    """Has a teacher score each phrase of some texts alone, and trains a tree model on that.

    Args:
        texts: A file with a text on each line, any other data, or strings, texts and trees.
        teacher: A classifier or a sentence encoder, by its name on the Hugging Face hub or its
            folder. Or an object of your own, as `distillation.scoring.Teacher` describes.
        out: The `.keras` file to write. After an interruption the same call resumes.
        phrase_share: Every word and every whole text is scored, and this share of the rest.
        use_labels: A text or phrase that has a label learns that, and is not scored. The labels
            must be among the teacher's classes.
        scores: A file in which to keep the teacher's scores, so that other runs can use them.

    The other arguments are as in `tn.train`.

    Returns:
        From a classifier, a `TreeClassifier` with its classes. From an encoder, a model to
        `embed` with and to pass as `init`. Its `outcome` is as in `tn.train`.

    Example:
        >>> teacher = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
        >>> model = tn.distil("reviews.txt", teacher, out="small.keras")
        >>> model.explain(["Not bad at all."])
    """
    progress = progress or Progress(verbose)
    checked_engine(engine)
    if not 0 <= phrase_share <= 1:
        raise InputError(f"The share of phrases must be from 0 to 1. Received: {phrase_share}")
    reading, settings = split_options(options)
    resolved = seeded(Recipe.resolve(recipe, **settings))
    saved = ModelFile(init) if isinstance(init, str | os.PathLike) else None

    def origin() -> Any:
        return saved.model if saved else init

    def parser() -> Any:
        return reading.parser or getattr(origin(), "parser", None) or ENGLISH

    source = Source(texts, reading, Parsing(reading, default=parser))
    with RunFolder.claim(out) as folder:
        inputs = texts, vectors, init, recipe, reading.parser
        check_output("--out", folder.out, *inputs)
        check_output("--scores", scores, *inputs)
        if scores is not None and Path(scores).resolve() == folder.out.resolve():
            raise InputError("--scores and --out name the same file. Change one.")
        with collector_paused():
            examples = list(source.examples(labels="optional" if use_labels else "ignored"))
        fingerprint = digest_inputs(vectors, code_files, init)
        if isinstance(teacher, str | os.PathLike):
            teacher = HubModel(teacher)
        _check_classes(teacher.classes, use_labels, class_names)
        labels = teacher.classes if use_labels else []
        with collector_paused():
            lessons, phrases = plan_lessons(source.parsing(examples), labels, phrase_share)
        if not phrases:
            raise InputError(f"{source.name} has nothing for the teacher to score. Add texts.")

        from keras_treenlp.distillation.learners import make_learner, make_student
        from keras_treenlp.experiments.run import Run, compile_model
        from keras_treenlp.models.loading import load_model

        # Before the long wait for the teacher, so that a wrong setting shows now.
        parts = {"vectors": vectors, "init": origin(), "parser": parser()}
        learner = make_learner(lessons, teacher.classes, resolved, class_names, **parts)
        learner.use_engine(engine)
        found = score_phrases(teacher, phrases, Path(scores or folder.scores), progress)
        student = make_student(learner, lessons, teacher.classes, labels, found)
        compile_model(student, engine)

        train, dev = _hold_out(lessons)
        progress.tell(
            f"Training {student.recipe.model} on {counted(len(train), 'text')}, and picking the "
            f"best epoch by its loss on {len(dev):,}."
        )
        progress.tell(student.engine.notice())
        fingerprint["data"] = digest_examples((each.tree, each.rows.tolist()) for each in lessons)
        fingerprint["teacher"] = hashlib.sha256(found.data).hexdigest()
        outcome = Run(student, train, dev, folder, fingerprint, progress, callbacks).finish()
        if outcome.ending in ("finished", "stopped_early"):
            folder.discard_state()
        model = load_model(folder.out) if outcome.saved else student.learner
    model.outcome = replace(outcome, train_examples=len(train), dev_examples=len(dev))
    return model


def _check_classes(classes: Sequence[str], use_labels: bool, class_names: object) -> None:
    if not classes and (use_labels or class_names is not None):
        raise InputError(
            "The teacher is an encoder, and has no classes. Leave out --use-labels and "
            "--class-names."
        )
    if len(set(classes) - {""}) < len(classes):
        raise InputError(
            f"Each class of the teacher needs a name of its own. Received: {shorten(str(classes))}"
        )


def _hold_out(lessons: list[Lesson]) -> tuple[list[Lesson], list[Lesson]]:
    """A tenth, from all over the texts. Of fewer than ten, all serve both ends."""
    if len(lessons) < _ONE_IN:
        return lessons, lessons
    step = max(_ONE_IN, len(lessons) // _MOST_HELD_OUT)
    return [each for place, each in enumerate(lessons) if place % step], lessons[::step]
