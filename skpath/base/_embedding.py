"""The mixins of the classifiers that have embeddings."""

from operator import methodcaller
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from skpath._validation import attach_groups, check_reports


class EmbeddingMixin(TransformerMixin):
    """Adds `transform` to a classifier whose `predict_with_embeddings` returns embeddings."""

    def has_embeddings(self) -> bool:
        """Return whether `predict_with_embeddings` returns embeddings. Valid before `fit`."""
        return True

    def transform(self: Any, X: Any, groups: Any = None) -> np.ndarray:
        """Compute each report's embedding: the input of the output layer.

        Parameters
        ----------
        X : strings or frame
            The reports.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.

        Returns
        -------
        embeddings : ndarray of shape (n_reports, width)
        """
        reports = self._check_fitted_input(X, groups)
        return self._apply_in_chunks(
            lambda chunk: [self.predict_with_embeddings(chunk)[1]], reports
        )[0]

    def fit_transform(
        self: Any, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None
    ) -> np.ndarray:
        """Fit, and return the embeddings of the same reports.

        Parameters
        ----------
        X : strings or frame
            The reports.
        y : array-like or frame
            One column of labels, or a column for each task.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.
        sample_weight : array-like, optional
            The weight of each report in the loss.

        Returns
        -------
        embeddings : ndarray of shape (n_reports, width)
        """
        frame = check_reports(X, groups).frame
        return self.fit(frame, y, sample_weight=sample_weight).transform(frame)

    def get_feature_names_out(self: Any, input_features: Any = None) -> np.ndarray:
        """Return the names of the embedding's columns, such as ``cnnclassifier0``.

        Parameters
        ----------
        input_features : ignored
            Present for scikit-learn's API.

        Returns
        -------
        names : ndarray of str
        """
        reports = self._check_fitted_input(attach_groups([""], [None]), None)
        width, prefix = self.predict_with_embeddings(reports)[1].shape[1], type(self).__name__
        return np.array([f"{prefix.lower()}{index}" for index in range(width)], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags


class OptionalEmbeddingMixin(EmbeddingMixin, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Hides the transformer's methods without embeddings. `set_output` would wrap the condition."""

    _if_available = available_if(methodcaller("has_embeddings"))
    transform = _if_available(EmbeddingMixin.transform)
    fit_transform = _if_available(EmbeddingMixin.fit_transform)
    get_feature_names_out = _if_available(EmbeddingMixin.get_feature_names_out)
