"""`treenlp pretrain`: what `tn.pretrain` learns, as a run into a file."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from keras_treenlp.engine_names import EngineName
from keras_treenlp.errors import InputError
from keras_treenlp.experiments.fingerprint import digest_examples, digest_inputs
from keras_treenlp.experiments.outcome import Outcome
from keras_treenlp.experiments.progress import Progress
from keras_treenlp.experiments.run_folder import RunFolder
from keras_treenlp.files import PathLike
from keras_treenlp.tasks import ModelFile, Source
from keras_treenlp.training.recipe import Recipe
from keras_treenlp.trees.texts import Text

if TYPE_CHECKING:
    from keras_treenlp.models.unsupervised import WordModel


def pretrain_to_file(
    source: Source,
    out: PathLike,
    recipe: Recipe,
    *,
    vectors: PathLike | None,
    init: PathLike | None,
    vectors_out: PathLike | None,
    engine: EngineName,
    code_files: Sequence[PathLike],
    progress: Progress,
) -> tuple[WordModel, Outcome]:
    """Saves the model after each epoch, and at the end its words to `vectors_out`."""
    reading = source.options
    saved = None if init is None else ModelFile(init)
    if vectors_out is not None and Path(vectors_out).resolve() == Path(out).resolve():
        raise InputError("--vectors-out and --out name the same file. Change one.")
    with RunFolder.claim(out) as folder:
        fingerprint = digest_inputs(vectors, code_files, init)
        examples = source.examples(labels="ignored")
        examples = chain([next(examples)], examples)  # A bad file shows before TensorFlow starts.
        from keras_treenlp.experiments.run import Run, compile_model
        from keras_treenlp.models.pretraining import prepare

        progress.tell(f"Reading {source.name}.")
        tracked = progress.track(examples, "Reading")
        model, corpus = prepare(
            (each if isinstance(each, Text) else each.tree for each in tracked),
            recipe=recipe,
            vectors=vectors,
            init=saved and saved.model,
            parser=reading.parser,
            too_long=reading.too_long,
        )
        if corpus is None:  # Counting has no epochs.
            folder.save_model(model)
            outcome = Outcome("loss", ending="finished", saved=True)
        else:
            compile_model(model, engine)
            fingerprint["data"] = digest_examples(corpus)
            outcome = Run(model, corpus, None, folder, fingerprint, progress).finish()
        if outcome.ending == "finished" and vectors_out is not None:
            model.save_vectors(vectors_out)
        if outcome.ending != "interrupted":
            folder.discard_state()
    return model, outcome
