"""Pretrained word vectors that stay as they are, so that several embeddings can share them."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from keras_treenlp.layers.lookup import Numbering
from keras_treenlp.weight_groups import WORDS, put_in_group


@keras.saving.register_keras_serializable("keras_treenlp")
class FixedVectors(keras.layers.Layer):
    """Holds a row of the weight `words` for each word of `vocabulary`. A model saves it once.

    Args:
        vocabulary: The words, in the form under which they are looked up.
        embedding_dim: Width of a vector.
        half: Keep the numbers in float16.
    """

    def __init__(
        self, vocabulary: Sequence[str], embedding_dim: int, half: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary = Numbering(vocabulary)
        self.word_table = self.vocabulary.table  # for an export to find
        self.embedding_dim = embedding_dim
        self.half = half
        self.words = self.add_weight(
            name="fixed_words",
            shape=(len(vocabulary), embedding_dim),
            dtype="float16" if half else None,
            initializer="zeros",
            trainable=False,
            autocast=False,
        )
        put_in_group(WORDS, self.words)
        self.built = True

    @classmethod
    def from_matrix(cls, vocabulary: Sequence[str], matrix: np.ndarray) -> "FixedVectors":
        """Uses float16 if that loses nothing."""
        with np.errstate(over="ignore"):
            half = np.array_equal(matrix.astype(np.float16), matrix)
        layer = cls(vocabulary, matrix.shape[1], half, name="fixed")
        layer.words.assign(matrix)
        return layer

    def get_config(self) -> dict[str, Any]:
        own = {"embedding_dim": self.embedding_dim, "half": self.half}
        return {**super().get_config(), "vocabulary": list(self.vocabulary.names), **own}
