"""Word vectors from a transformer that reads each word alone."""

from collections.abc import Collection
from itertools import islice

import numpy as np

from keras_treenlp.data.hub_model import HubModel
from keras_treenlp.data.vectors import WordVectors
from keras_treenlp.files import PathLike

_MOST_WIDTH = 300
_SPREAD = 0.35  # About that of GloVe's numbers, which the default recipes were tuned on.
_MOST_EXTRA = 20_000  # Each takes about a millisecond.
_ROWS_AT_ONCE = 2**16


def embed_words(
    name: PathLike, wanted: Collection[str], max_extra: int, lowercase: bool
) -> WordVectors:
    """Embeds the `wanted` words, and others of the encoder's own that are in the same letters."""
    encoder, letters = HubModel(name, as_encoder=True), set("".join(wanted))
    known = (word.lower() if lowercase else word for word in encoder.whole_words())
    others = (word for word in known if word not in wanted and letters.issuperset(word))
    words = list(dict.fromkeys([*sorted(wanted), *islice(others, min(max_extra, _MOST_EXTRA))]))
    vectors = encoder.score(words)
    matrix = _SPREAD * principal_components(vectors, min(vectors.shape[1], _MOST_WIDTH))
    # Rounded so, fixed vectors are saved at half the size.
    return WordVectors(words, matrix.astype(np.float16).astype(np.float32))


def principal_components(vectors: np.ndarray, width: int) -> np.ndarray:
    """The centred rows along the `width` axes on which they vary most, with a mean square of 1."""
    mean = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    parts = np.split(vectors, range(_ROWS_AT_ONCE, len(vectors), _ROWS_AT_ONCE))
    scatter = np.zeros((len(mean), len(mean)))
    for part in parts:
        scatter += (part - mean).T @ (part - mean)
    variances, axes = np.linalg.eigh(scatter / len(vectors))
    spread = np.sqrt(max(variances[-width:].mean(), 1e-20))
    projection = (axes[:, ::-1][:, :width] / spread).astype(np.float32)
    return np.concatenate([(part - mean) @ projection for part in parts])
