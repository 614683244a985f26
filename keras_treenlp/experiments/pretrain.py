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
from keras_treenlp.trees.texts import text_or_tree

if TYPE_CHECKING:
    from keras_treenlp.models.unsupervised import WordModel


def pretrain_to_file(
    source: Source,
    out: PathLike,
    recipe: Recipe,
    *,
    dev: PathLike | None,
    vectors: PathLike | None,
    init: PathLike | None,
    vectors_out: PathLike | None,
    engine: EngineName,
    code_files: Sequence[PathLike],
    progress: Progress,
) -> tuple[WordModel, Outcome]:
    """Saves the model of the best epoch so far, and at the end its words to `vectors_out`."""
    reading = source.options
    saved = None if init is None else ModelFile(init)
    if vectors_out is not None and Path(vectors_out).resolve() == Path(out).resolve():
        raise InputError("--vectors-out and --out name the same file. Change one.")
    with RunFolder.claim(out) as folder:
        fingerprint = digest_inputs(vectors, code_files, init)
        examples = source.examples(labels="ignored")
        examples = chain([next(examples)], examples)  # A bad file shows before TensorFlow starts.
        from keras_treenlp.experiments.run import Run, compile_model
        from keras_treenlp.models.pretraining import OBJECTIVES, prepare

        progress.tell(f"Reading {source.name}.")
        held, uses_dev = None, OBJECTIVES[str(recipe.objective)].uses_dev
        if dev is not None or (uses_dev and "dev" in source.splits()):
            held = map(text_or_tree, source.at(dev).examples(default="dev", labels="ignored"))
        model, corpus, held_out = prepare(
            map(text_or_tree, progress.track(examples, "Reading")),
            dev=held,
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
            fingerprint["data"] = digest_examples(*filter(None, (corpus, held_out)))
            has_dev = held_out is not None
            run = Run(model, corpus, held_out, folder, fingerprint, progress, is_open_ended=has_dev)
            outcome = run.finish()
        if outcome.ending == "finished" and vectors_out is not None:
            # In memory is the last epoch, and in the file the best.
            (model if held_out is None else ModelFile(out).model).save_vectors(vectors_out)
        if outcome.ending != "interrupted":
            folder.discard_state()
    return model, outcome
