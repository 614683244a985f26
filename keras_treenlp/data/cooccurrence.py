"""Word vectors from which words stand near which."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds

from keras_treenlp.trees.grouping import node_batches

_WORDS_AT_ONCE = 200_000
_CONTEXT_POWER = 0.75  # Rare neighbours would otherwise seem the most telling (Levy et al. 2015).


def count_neighbours(sentences: Iterable[Sequence[int]], size: int, reach: int) -> sparse.csr_array:
    """Counts pairs of ids below `size`, up to `reach` apart, each as 1 / its distance."""
    total = sparse.csr_array((size, size), dtype=np.float32)
    for batch in node_batches(sentences, _WORDS_AT_ONCE, size_of=len):
        ids = np.concatenate([np.asarray(sentence, np.int32) for sentence in batch])
        owners = np.repeat(np.arange(len(batch)), [*map(len, batch)])
        part = sparse.csr_array((size, size), dtype=np.float32)
        for distance in range(1, reach + 1):
            (left,) = np.nonzero(owners[:-distance] == owners[distance:])
            weights = np.full(len(left), 1 / distance, np.float32)
            part += sparse.csr_array((weights, (ids[left], ids[left + distance])), (size, size))
        total += part
    return total + total.T


def positive_pmi(counts: sparse.csr_array) -> sparse.csr_array:
    """How much more often than by chance each pair occurs, as a logarithm; 0 if less often."""
    pairs = counts.tocoo()
    words, contexts = counts.sum(axis=1), counts.sum(axis=0) ** _CONTEXT_POWER
    values = np.log(pairs.data * contexts.sum() / (words[pairs.row] * contexts[pairs.col]))
    kept = values > 0
    return sparse.csr_array((values[kept], (pairs.row[kept], pairs.col[kept])), counts.shape)


def factorize(matrix: sparse.csr_array, rank: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """`left` and `right` of `rank` columns, strongest first: `left @ right.T` is near `matrix`."""
    if rank < min(matrix.shape) and matrix.nnz:
        start = np.random.default_rng(seed).normal(size=min(matrix.shape))
        left, strengths, right = svds(matrix, rank, v0=start)
    else:
        left, strengths, right = np.linalg.svd(matrix.toarray(), full_matrices=False)
    order = np.argsort(-strengths)[:rank]
    scales, spare = np.sqrt(strengths[order]), [(0, 0), (0, rank - len(order))]
    return np.pad(left[:, order] * scales, spare), np.pad(right[order].T * scales, spare)
