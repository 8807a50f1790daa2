"""`ReportVectorizer`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix, vstack
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skpath._text import MAX_NGRAM_SIZE, NGrams, learn_vocabulary
from skpath._utils import check_count
from skpath._validation import Reports
from skpath.base import ReportEstimator
from skpath.exceptions import InputError


@dataclass(kw_only=True, repr=False, eq=False)
class NGramMixin:
    """The n-gram parameters and vocabulary that the vectorizer and the linear models share."""

    ngram_range: tuple[int, int] = (1, 2)
    min_tumors: int = 3
    max_features: int = 100_000

    @property
    def vocabulary_(self) -> dict[str, int]:
        """Each n-gram's column."""
        return {name: column for column, name in enumerate(self.ngrams_.get_names()) if name}

    def _learn_ngrams(self, reports: Reports) -> csr_matrix:
        check_count("min_tumors", self.min_tumors)
        check_count("max_features", self.max_features)
        ranges = [
            (low, high) for high in range(1, MAX_NGRAM_SIZE + 1) for low in range(1, high + 1)
        ]
        if not np.iterable(self.ngram_range) or tuple(self.ngram_range) not in ranges:
            raise InputError(
                f"{{parameter}} must be (low, high) with 1 <= low <= high <= {MAX_NGRAM_SIZE}; "
                f"got {self.ngram_range!r}.",
                parameter="ngram_range",
            )
        low, high = map(int, self.ngram_range)
        sizes = list(range(low, high + 1))
        corpus = learn_vocabulary(reports, self.min_tumors)
        self.ngrams_, matrix = NGrams.learn(corpus, sizes, self.min_tumors, self.max_features)
        return matrix


class ReportVectorizer(NGramMixin, TransformerMixin, ReportEstimator):
    """Convert reports to TF-IDF n-grams: rows of unit length, with logarithmic counts.

    Single letters, digits and punctuation are tokens, so ``B-cell`` and ``T-cell``, ``grade 2``
    and ``grade 3``, or ``ER+`` and ``ER-`` get different rows.

    Parameters
    ----------
    ngram_range : (int, int), default=(1, 2)
        The shortest and longest n-gram, of at most 3 tokens.
    min_tumors : int, default=3
        Keep an n-gram only if this many tumors (patients, when known) use it.
    max_features : int, default=100_000
        Keep at most this many n-grams: those that most tumors use.

    Attributes
    ----------
    vocabulary_ : dict of str to int
        Each n-gram's column.

    Examples
    --------
    >>> from skpath import ReportVectorizer
    >>> ReportVectorizer(min_tumors=1).fit(["ER+", "ER-"]).get_feature_names_out().tolist()
    ['+', '-', 'er', 'er +', 'er -']
    """

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Select the n-grams and compute their weights.

        Parameters
        ----------
        X : strings or frame
            The reports.
        y : ignored
            Present for scikit-learn's API.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.

        Returns
        -------
        self : object
        """
        self.fit_transform(X, groups=groups)
        return self

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> csr_matrix:
        """Fit, and return the matrix of the same reports.

        Parameters
        ----------
        X : strings or frame
            The reports.
        y : ignored
            Present for scikit-learn's API.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.

        Returns
        -------
        matrix : sparse matrix of shape (n_reports, n_features)
        """
        with self._manage_fit(X, groups) as reports:
            return self._learn_ngrams(reports).sorted_indices()

    def transform(self, X: Any, groups: Any = None) -> csr_matrix:
        """Compute the TF-IDF row of each report.

        Parameters
        ----------
        X : strings or frame
            The reports.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.

        Returns
        -------
        matrix : sparse matrix of shape (n_reports, n_features)
        """
        texts = self._check_fitted_input(X, groups).texts
        return vstack([part.sorted_indices() for part in self.ngrams_.iter_matrices(texts)], "csr")

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the n-gram of each column.

        Parameters
        ----------
        input_features : ignored
            Present for scikit-learn's API.

        Returns
        -------
        names : ndarray of str
        """
        check_is_fitted(self)
        return np.array(self.ngrams_.get_names(), dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags
