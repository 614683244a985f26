"""`tn.load_predictor`."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from keras_treenlp.engine_names import AUTO, TENSORFLOW, checked_engine
from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.presets import ENGLISH, SENTIMENT
from keras_treenlp.runtime.backend import Backend
from keras_treenlp.runtime.native_backends import NativeBackend, OnPairs, OnTrees, OnWords
from keras_treenlp.runtime.pair_predictor import PairPredictor
from keras_treenlp.runtime.predictor import Predictor
from keras_treenlp.runtime.tag_predictor import TagPredictor
from keras_treenlp.runtime.tree_predictors import (
    LabelSetPredictor,
    NodePredictor,
    RootPredictor,
    ScorePredictor,
)
from keras_treenlp.stored.description_file import read_description, reporting_damage
from keras_treenlp.stored.network import compile_shared_code
from keras_treenlp.stored.record import BadRecord, Record
from keras_treenlp.text.flat_parser import FlatParser
from keras_treenlp.text.stored_parsers import find_parser, read_parser

KINDS: dict[str, tuple[type[Predictor], type[NativeBackend]]] = {
    "vectors": (Predictor, OnTrees),
    "roots": (RootPredictor, OnTrees),
    "nodes": (NodePredictor, OnTrees),
    "scores": (ScorePredictor, OnTrees),
    "label_sets": (LabelSetPredictor, OnTrees),
    "pairs": (PairPredictor, OnPairs),
    "words": (TagPredictor, OnWords),
}
"""By a model's `predictor_kind`."""


def load_predictor(path: PathLike, *, engine: str = AUTO) -> Any:
    """Opens a `.keras` file or a preset to predict with, and imports neither TensorFlow nor Keras.

    A file that holds no programs needs both: one that release 0.1 wrote, or one of a model that
    cannot be compiled, such as a baseline.

    Args:
        path: The file, or "english_sentiment".
        engine: "auto" for native code wherever it can run, "native" for the same but an error if
            it cannot, or "tensorflow" for the Keras model.

    Returns:
        A predictor with `classes`, `predict` and `embed`. One that judges phrases also has
        `explain` and `predict_nodes`, one of label sets `predict_labels`, and a tagger's `tag`.

    Example:
        >>> predictor = tn.load_predictor("english_sentiment")
        >>> predictor.predict(["Not bad.", "A mess."])  # [text, class]
    """
    if checked_engine(engine) != TENSORFLOW:
        with ThreadPoolExecutor(1) as other_core:  # Unpacking and compiling both leave the GIL.
            other_core.submit(compile_shared_code)
            description = read_description(path)
        if description and description.has("network"):
            # The preset's parser is the English one, which a process needs only once.
            parser = find_parser(ENGLISH) if path == SENTIMENT else None
            with reporting_damage(path):
                return native_predictor(description, parser)
    return _through_keras(path, engine)


def native_predictor(description: Record, parser: FlatParser | None = None) -> Predictor:
    """Checks the whole description. `parser` stands for the one that it holds."""
    facts = description.part("facts")
    if (kind := facts.text("kind")) not in KINDS:
        raise BadRecord("it is of an unknown kind")
    if parser is None and description.has("parser"):
        parser = read_parser(description.part("parser"))
    backend = KINDS[kind][1](description.part("network"), parser)
    predictor = predictor_on(facts, backend)
    head = backend.head
    if kind != "vectors" and (head is None or predictor.shape not in (None, head.shape)):
        raise BadRecord("its head does not fit its classes")
    return predictor


def predictor_on(facts: Record, backend: Backend) -> Predictor:
    return KINDS[facts.text("kind")][0](facts, backend)


def as_predictor(model: Any) -> Any:
    """A predictor as it is, or one that calls a Keras model, whose weights may still change."""
    if isinstance(model, Predictor):
        return model
    from keras_treenlp.models.keras_backend import KerasBackend

    return predictor_on(Record((backend := KerasBackend(model)).facts()), backend)


def _through_keras(path: PathLike, engine: str) -> Predictor:
    try:
        from keras_treenlp.models.loading import open_for_predicting
    except ModuleNotFoundError as error:
        raise InputError(
            f"Running {path} this way needs the package {error.name}. Use the whole install of "
            "keras-treenlp. There, a file of release 0.1 gets its programs when it is saved anew."
        ) from error
    model, description = open_for_predicting(path, engine)
    if description is not None:
        return native_predictor(Record.of(description))
    return as_predictor(model)
