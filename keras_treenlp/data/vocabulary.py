"""Makes the embedding layer for a set of words, from pretrained vectors if there are any."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from keras_treenlp.data.hub_model import names_hub_model
from keras_treenlp.data.hub_vectors import embed_words
from keras_treenlp.data.vectors import WordVectors, read_vectors
from keras_treenlp.errors import InputError
from keras_treenlp.files import PathLike
from keras_treenlp.layers.embedding import TreeEmbedding
from keras_treenlp.layers.fixed_vectors import FixedVectors
from keras_treenlp.layers.lookup import normalize_words
from keras_treenlp.layers.spelling import spelling_features
from keras_treenlp.word_forms import shorter_forms

_LOW_COVERAGE = 0.1


def count_words(tokens: Iterable[str], lowercase: bool) -> Counter[str]:
    """Counts tokens in the form that `TreeEmbedding` looks up."""
    spellings = Counter(tokens)
    counts: Counter[str] = Counter()
    for word, count in zip(_normalized(spellings, lowercase), spellings.values(), strict=True):
        counts[word] += count
    return counts


def load_vectors(path: PathLike, counts: Counter[str], lowercase: bool, cap: int) -> WordVectors:
    """Reads the vectors of the counted words, and of at most `cap` others."""
    if names_hub_model(path):
        return embed_words(path, counts.keys(), cap, lowercase)
    wanted = {*counts, *(word.lower() for word in counts)}
    vectors = read_vectors(
        path, wanted=wanted, max_extra=cap, normalize=str.lower if lowercase else None
    )
    known = set(vectors.words)
    covered = sum(count for word, count in counts.items() if {word, word.lower()} & known)
    if covered < _LOW_COVERAGE * counts.total():
        warnings.warn(
            f"{path} has vectors for only {covered} of the {counts.total()} training tokens. "
            "Is it for the same language?",
            stacklevel=2,
        )
    return vectors


def make_embedding(
    counts: Counter[str],
    embedding_dim: int,
    vectors: WordVectors | None = None,
    tune_vectors: bool = True,
    **options: Any,
) -> TreeEmbedding:
    """A word without a pretrained vector, even in lower case, starts at random and is trained.

    Words that only `vectors` has are never seen in training, so they go to the fixed table.
    """
    vectors = vectors or WordVectors([], np.zeros((0, embedding_dim), np.float32))
    check_width(vectors, embedding_dim)
    normal_forms = _normalized(vectors.words, options.get("lowercase", False))
    rows: dict[str, int] = {}
    for row, word in enumerate(normal_forms):
        rows.setdefault(word, row)
    fixed = vectors.layer
    rows |= {
        word: rows[word.lower()] for word in counts if word not in rows and word.lower() in rows
    }
    # A table that is shared cannot take in the other spellings.
    covered = rows if fixed is None else set(fixed.vocabulary.names)

    def needs_row(word: str) -> bool:
        if word in covered:
            return tune_vectors
        forms = shorter_forms(word) if options.get("shortens_words") else []
        return not any(form in covered for form in forms)

    trained = [word for word, _ in counts.most_common() if needs_row(word)]
    is_trained = set(trained)
    if fixed is None and (others := [word for word in rows if word not in is_trained]):
        fixed = FixedVectors.from_matrix(others, vectors.matrix[[rows[word] for word in others]])
    embedding = TreeEmbedding(trained, embedding_dim, fixed, **options)
    if found := [index for index, word in enumerate(trained) if word in rows]:
        table = embedding.words.numpy()
        table[1:][found] = vectors.matrix[[rows[trained[index]] for index in found]]
        embedding.words.assign(table)
    words = [*trained, *(fixed.vocabulary.names if fixed else ())]
    embedding.word_counts.assign(np.array([1, *(counts[word] for word in words)]))
    return embedding


def vectors_of(layer: FixedVectors) -> WordVectors:
    """Vectors from which `make_embedding` makes an embedding that shares `layer`."""
    return WordVectors(list(layer.vocabulary.names), layer.words.numpy(), layer)


def all_vectors(embedding: TreeEmbedding, width: int) -> WordVectors:
    """The first `width` columns of the trained words, then of the fixed ones."""
    words, matrix = embedding.vocabulary, embedding.words.numpy()[1:, :width]
    if embedding.fixed is not None:
        words += embedding.fixed.vocabulary.names
        matrix = np.concatenate([matrix, embedding.fixed.words.numpy()[:, :width]])
    return WordVectors(words, matrix)


def check_width(vectors: WordVectors, embedding_dim: int) -> None:
    if vectors.matrix.shape[1] != embedding_dim:
        raise InputError(
            f"The pretrained vectors have {vectors.matrix.shape[1]} dimensions, but "
            f"embedding_dim is {embedding_dim}. Leave embedding_dim out to follow the file."
        )


def make_spelling(
    words: Sequence[str], suffix_length: int, capitals: bool, width: int, **options: Any
) -> TreeEmbedding | None:
    """An embedding of the spelling features of `words`, unless none are asked for."""
    features = spelling_features(tf.constant(words, tf.string), suffix_length, capitals)
    if not features:
        return None
    counts = count_words((name.decode() for each in features for name in each.numpy()), False)
    return make_embedding(counts, width, name="spelling", **options)


def _normalized(words: Iterable[str], lowercase: bool) -> list[str]:
    # The graph's own ops, because Python lowers some letters differently.
    tensor = normalize_words(tf.constant(list(words), tf.string), lowercase)
    return [word.decode() for word in tensor.numpy()]
