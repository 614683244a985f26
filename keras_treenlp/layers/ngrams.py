"""The evidence of a phrase's words, pairs of words and runs of letters."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_treenlp.engine.forest import indices_of, read_forest, subtree_minimum, subtree_sums
from keras_treenlp.layers.lookup import Numbering, as_tensor, normalize_words
from keras_treenlp.ngram_forms import DAMPING, RUN_LENGTHS, WORD_MARK, telling_runs
from keras_treenlp.stored.record import Description
from keras_treenlp.weight_groups import WORDS, put_in_group
from keras_treenlp.word_forms import normal_form


@keras.saving.register_keras_serializable("keras_treenlp")
class NgramScores(keras.layers.Layer):
    """Gives each node logits: `sum of the scores of its n-grams / sqrt(words + DAMPING)`.

    The scores are fitted in one go by `models.head_first`, and no gradient moves them.

    Args:
        vocabulary: The n-grams, as `ngram_forms` names them: rows 1 and up of the weight `scores`.
        classes: How many logits there are.
        lowercase: Look them up in lower case.
    """

    def __init__(
        self, vocabulary: Sequence[str], classes: int, lowercase: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary = Numbering(vocabulary)
        self.table = self.vocabulary.table  # for an export to find
        self.classes = classes
        self.lowercase = lowercase
        self.scores = self.add_weight(
            name="ngram_scores",
            shape=(len(vocabulary) + 1, classes),
            initializer="zeros",
            trainable=False,
            autocast=False,
        )
        put_in_group(WORDS, self.scores)
        self.built = True

    def of_nodes(self, trees: Mapping[str, tf.RaggedTensor]) -> tf.Tensor:
        """Gives (nodes, classes) for a batch laid end to end. Its tokens must be strings."""
        forest = read_forest(trees, "tokens")
        count, nodes = tf.size(forest.parents), indices_of(forest.has_token)
        keys = trees["parents"].value_rowids()
        keys = tf.cast(keys, tf.int64) * (1 << 32) + tf.cast(forest.positions, tf.int64)
        nodes = tf.gather(nodes, tf.math.top_k(-tf.gather(keys, nodes), tf.size(nodes)).indices)
        alone, with_previous = self._of_words(tf.gather(trees["tokens"].flat_values, nodes))

        own = tf.pad(alone + with_previous, [[0, 0], [0, 1]], constant_values=1)
        sums = subtree_sums(forest.parents, tf.math.unsorted_segment_sum(own, nodes, count))
        # The pair that ends at a phrase's first word begins outside it.
        places = tf.math.unsorted_segment_min(tf.range(tf.size(nodes)), nodes, count)
        firsts = tf.minimum(subtree_minimum(forest.parents, places), tf.size(nodes))
        outside = tf.gather(tf.pad(with_previous, [[0, 1], [0, 0]]), firsts)
        return (sums[:, :-1] - outside) * tf.math.rsqrt(sums[:, -1:] + DAMPING)

    def _of_words(self, tokens: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """For each token the scores of its word and letters, and those of the pair that it ends."""
        spellings, rows = tf.unique(tokens)
        words = normalize_words(spellings, self.lowercase)
        letters = tf.strings.unicode_split(" " + words + " ", "UTF-8")
        runs = tf.strings.ngrams(letters, list(RUN_LENGTHS), separator="")
        of_letters = tf.math.unsorted_segment_sum(
            self._look_up(runs.values), runs.value_rowids(), tf.size(words)
        )
        alone = tf.gather(self._look_up(WORD_MARK + words) + of_letters, rows)
        names = tf.gather(WORD_MARK + words, rows)
        return alone, self._look_up(tf.concat([[WORD_MARK], names], 0)[:-1] + names)

    def _look_up(self, names: tf.Tensor) -> tf.Tensor:
        return tf.gather(self.scores.value, self.vocabulary.lookup(names))

    def knows(self, token: str) -> bool:
        runs = telling_runs(normal_form(token, self.lowercase))
        return bool(self.vocabulary.lookup(as_tensor(runs)).numpy().any())

    def describe(self) -> Description:
        """What `text.flat_ngrams.FlatNgrams` reads."""
        own = {"scores": self.scores, "lowercase": bool(self.lowercase)}
        return {"vocabulary": self.vocabulary.names, **own}

    def get_config(self) -> dict[str, Any]:
        own = {"classes": self.classes, "lowercase": self.lowercase}
        return {**super().get_config(), "vocabulary": list(self.vocabulary.names), **own}
