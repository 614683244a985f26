"""Word vectors from counts of the words nearby."""

import numpy as np

from keras_treenlp.data.census import Census
from keras_treenlp.data.cooccurrence import count_neighbours, factorize, positive_pmi
from keras_treenlp.layers.lookup import as_tensor
from keras_treenlp.models.unsupervised import WordModel

_LENGTH = 3.0


def set_from_counts(model: WordModel, census: Census) -> None:
    embedding, recipe, spellings = model.embedding, model.recipe, list(census.tokens)
    ids = dict(zip(spellings, embedding.look_up_words(as_tensor(spellings)).numpy(), strict=True))
    sentences = ([ids[word] for word in tree.tokens()] for tree in census.trees)
    counts = count_neighbours(sentences, embedding.words.shape[0], max(recipe.window // 2, 1))
    vectors, _ = factorize(positive_pmi(counts), recipe.embedding_dim, recipe.seed or 0)
    # At the length of pretrained vectors from elsewhere, which the recipes' rates suit.
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    embedding.words.assign(_LENGTH * vectors / np.maximum(lengths, 1e-6))
