"""Token attributions of a linear model."""

import numpy as np
from scipy.sparse import csr_matrix

from skpath._text import NGrams, encode_texts


def compute_linear_attributions(
    ngrams: NGrams,
    texts: list[str],
    features: csr_matrix,
    coefs: list[np.ndarray | csr_matrix],
    contrasts: list[np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """Divide each n-gram's term of the contrast equally among the tokens of its occurrences."""
    ids, offsets = encode_texts(texts, ngrams.words)
    columns = ngrams.find_columns(ids, offsets)
    weights = np.zeros((len(ids), len(coefs)), np.float32)
    for report in range(len(texts)):
        entries = slice(*features.indptr[report : report + 2])
        used_columns, tokens = features.indices[entries], slice(*offsets[report : report + 2])
        terms = [
            coef[used_columns] @ task[report] for coef, task in zip(coefs, contrasts, strict=True)
        ]
        weighted = features.data[entries, None] * np.stack(terms, axis=1)
        _distribute_terms(weighted, used_columns, columns[tokens], ngrams.sizes, weights[tokens])
    return weights, offsets


def _distribute_terms(
    terms: np.ndarray,
    used_columns: np.ndarray,
    columns: np.ndarray,
    sizes: list[int],
    out: np.ndarray,
) -> None:
    """Add the `terms` of one report's `used_columns` to its tokens' rows of `out`."""
    for size, column in zip(sizes, columns.T, strict=True):
        starts = np.flatnonzero(column >= 0)
        entry = np.searchsorted(used_columns, column[starts])
        fractions = terms[entry] / (size * np.bincount(entry)[entry, None])
        for position in range(size):
            out[starts + position] += fractions
