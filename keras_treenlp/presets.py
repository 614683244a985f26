"""The trained models that come with the package."""

from importlib import resources
from pathlib import Path

from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike

SENTIMENT = "english_sentiment"
ENGLISH, BALANCED, LATENT = "english", "balanced", "latent"  # parsers


def model_file(name: PathLike) -> Path:
    """The file of a preset, or else the path itself."""
    if isinstance(name, str) and name == SENTIMENT:
        return Path(str(resources.files("keras_treenlp.saved_models") / f"{name}.keras"))
    return Path(name)


def check_parser_exists(name: PathLike) -> None:
    if name == LATENT:
        raise InputError(
            f"The parser {LATENT} cannot be used here. It learns from labels, while `train`, "
            "`compare` or `tune` fits one model with a cell to classes, scores or sets of labels. "
            f"Name the file of such a model, {ENGLISH} or {BALANCED}."
        )
    if name not in (ENGLISH, BALANCED) and not model_file(name).is_file():
        raise InputError(
            f"There is no parser {name}. Name {ENGLISH}, {BALANCED}, or a file that "
            "`treenlp train --task parse` wrote."
        )
