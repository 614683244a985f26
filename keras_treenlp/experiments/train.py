"""`tn.train`: from data to the model of the best epoch."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from keras_treenlp.engine_names import AUTO, EngineName, checked_engine
from keras_treenlp.errors import InputError, counted
from keras_treenlp.experiments.arguments import (
    check_output,
    choose_task,
    keeping_random_state,
    seeded,
)
from keras_treenlp.experiments.fingerprint import digest_examples, digest_inputs
from keras_treenlp.experiments.history import history_files
from keras_treenlp.experiments.progress import Progress
from keras_treenlp.experiments.run_folder import RunFolder
from keras_treenlp.files import PathLike, make_folder
from keras_treenlp.io.format_names import Format
from keras_treenlp.io.options import split_options
from keras_treenlp.presets import ENGLISH
from keras_treenlp.tasks import ModelFile, Parsing, Source
from keras_treenlp.tasks.source import Data
from keras_treenlp.training.recipe import RecipeLike

if TYPE_CHECKING:
    import keras

    from keras_treenlp.models.base import TaskModel


@keeping_random_state()
def train(
    data: Data,
    out: PathLike | None = None,
    *,
    dev: Data | None = None,
    recipe: RecipeLike = None,
    vectors: PathLike | None = None,
    fixed_vectors: bool = False,
    init: PathLike | TaskModel | None = None,
    unlabelled: Data | None = None,
    unlabelled_format: Format | None = None,
    class_names: Sequence[str] | Mapping[str, str] | None = None,
    engine: EngineName = AUTO,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    tensorboard: PathLike | None = None,
    code_files: Sequence[PathLike] = (),
    baselines: bool = True,
    verbose: bool | int = True,
    progress: Progress | None = None,
    **options: Any,
) -> TaskModel:
    """Trains a model of any task and keeps its best epoch, as `treenlp train` does.

    It sets no thread count, environment variable or signal handler. The seed becomes TensorFlow's
    global one; the generators of Python and NumPy are put back as they were.

    Args:
        data: A file, folder or zip, "sst", a DataFrame, or labelled examples: `tn.Tree`,
            `tn.Text`, `tn.Pair` or `tn.TaggedSentence`, whose type chooses the default task.
        out: The `.keras` file to write, with the history beside it. After an interruption the same
            call resumes. Without it, nothing stays on disk.
        dev: Data that picks the best epoch. By default the dev split, or a tenth of `data`.
        recipe: A `tn.Recipe`, a dict or a TOML file. It beats the model's default recipe.
        vectors: A file of pretrained word vectors, in GloVe's or word2vec's text format.
        fixed_vectors: Leave the pretrained vectors as they are.
        init: A model, its file or a preset to start from.
        unlabelled: Texts or trees without labels to learn from, beside `data`.
        unlabelled_format: The `format` of that file.
        class_names: What drawings call the classes: a list in their order, or a dict.
        engine: "auto", "native" or "tensorflow", as in `compile`.
        callbacks: As in `fit`.
        tensorboard: A folder for TensorBoard's logs.
        code_files: The files that define your cell or task. If one changes, no run is resumed.
        baselines: Whether to score simple methods on dev too, and warn if the model is no better.
        verbose: Whether to print a line for each epoch.
        progress: Takes over that printing, as the command does to add bars.
        **options: How to read: `format`, `brackets`, `columns`, `encoding`, `ignore_label`,
            `no_header`, `separator`, `sheet`, `target`, `parser` and `too_long`. Any other is a
            setting that beats `recipe`: `task="tag"`, `model="rntn"` or `epochs=3`. The default
            `seed` is 0. Without `epochs`, a model of texts trains for as long as dev improves.

    Returns:
        The model of the best epoch, compiled. Its `outcome` has `history`, `best_epoch`,
        `dev_scores`, `baselines` and `ending`. If the first epoch diverged, there is no best one,
        and the model comes back as it stands, with a warning.

    Example:
        >>> model = tn.train("reviews.csv", out="reviews.keras", epochs=3)
        >>> model.outcome.dev_scores["root_accuracy"]
        >>> model.predict(["Not bad at all."])
    """
    progress = progress or Progress(verbose)
    checked_engine(engine)
    reading, settings = split_options(options)
    if fixed_vectors:
        settings["tune_vectors"] = False
    saved = ModelFile(init) if isinstance(init, str | os.PathLike) else None

    def origin() -> Any:
        return saved.model if saved else init

    parsing = Parsing(
        reading, default=lambda: getattr(origin(), "parser", None) or ENGLISH, for_training=True
    )
    parsing.track = progress.track
    source = Source(data, reading, parsing)
    task, resolved = choose_task(source, recipe, settings)
    task.check_options(class_names=class_names, unlabelled=unlabelled)
    with RunFolder.claim(out) as folder:
        inputs = data, dev, vectors, init, unlabelled, recipe, reading.parser
        for output in (folder.out, *history_files(folder.out)):
            check_output("--out", output, *inputs)
        if tensorboard is not None:
            make_folder(tensorboard)
        fingerprint = digest_inputs(vectors, code_files, init)
        examples, dev_examples = task.train_and_dev(source, dev)
        fingerprint = {"data": digest_examples(examples, dev_examples), **fingerprint}

        import keras

        from keras_treenlp.experiments.run import Run, compile_model
        from keras_treenlp.models.loading import load_model
        from keras_treenlp.models.semisupervised import SemiSupervised, counts_unlabelled
        from keras_treenlp.models.shared_vectors import parser_vectors

        if fixed_vectors and not (vectors or init or parser_vectors(parsing.parser)):
            raise InputError("--fixed-vectors needs pretrained vectors. Add --vectors FILE.")
        # The parser is taken now, since unlabelled text alone gives the model none.
        parts = {"vectors": vectors, "init": origin(), "parser": parsing.parser}
        stopping = task.stopping(resolved, len(examples), are_texts=parsing.parser is not None)
        resolved = resolved.replace(**stopping)
        corpus = None
        if unlabelled is not None:
            corpus = task.read_unlabelled(source, unlabelled, unlabelled_format)
            fingerprint["unlabelled text"] = digest_examples(corpus)
            if counts_unlabelled(resolved, examples, parsing.parser, origin()):
                parts["unlabelled"], corpus = corpus, None
        if corpus is None:
            model = task.build(examples, seeded(resolved), class_names=class_names, **parts)
        else:
            model = SemiSupervised.from_examples(examples, corpus, recipe=seeded(resolved), **parts)
            if class_names is not None:
                model.head_models[0].class_names = class_names

        compile_model(model, engine)
        train_size = len(model.usable_examples(examples))
        dev_size = len(model.usable_examples(dev_examples))
        progress.tell(
            f"Training {task.model_name(model.recipe)} on {counted(train_size, 'example')}, and "
            f"picking the best epoch by {model.recipe.monitor} on {dev_size:,}."
        )
        if model.recipe.head_first:
            progress.tell("A linear model has given it a good start, so the epochs only tune it.")
        if stopping:
            wait = counted(resolved.patience, "epoch")
            progress.tell(f"It stops after {wait} without a better score, unless --epochs is set.")
        progress.tell(model.engine.notice())
        if tensorboard is not None:
            logs = keras.callbacks.TensorBoard(os.fspath(tensorboard), write_graph=False)
            callbacks = [*callbacks, logs]
        run = Run(model, examples, dev_examples, folder, fingerprint, progress, callbacks)
        run.writes_history, run.is_open_ended = out is not None, "patience" in stopping
        outcome = run.finish()
        if outcome.ending != "interrupted":
            folder.discard_state()
        if outcome.saved:
            model = load_model(folder.out)
    if baselines and outcome.ending in ("finished", "stopped_early") and outcome.dev_scores:
        outcome.baselines = task.baselines(model.recipe, examples, dev_examples, outcome.dev_scores)
    if outcome.baselines:
        progress.tell(str(outcome.baselines))
        if warning := outcome.baselines.warning():
            warnings.warn(warning, stacklevel=3)
    model.outcome = replace(outcome, train_examples=train_size, dev_examples=dev_size)
    return model
