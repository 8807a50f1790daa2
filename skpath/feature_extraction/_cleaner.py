"""`ReportCleaner`."""

from importlib import import_module
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from skpath._text import iter_text_chunks, tokenize
from skpath._utils import check_choice
from skpath._validation import (
    MAX_CHARACTERS,
    attach_groups,
    attach_index,
    check_reports,
    is_frame,
    mark_derived_texts,
    to_pandas,
)
from skpath.base import ReportEstimator


class ReportCleaner(TransformerMixin, ReportEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Clean reports by steps 1 to 10 of Gao et al. (2020).

    It removes markup and labeled identifiers, decodes entities and HL7 escapes, converts to lower
    case, replaces decimals and integers over 100 by ``floattoken`` and ``largeinttoken``, and puts
    spaces around punctuation. Line breaks stay. It is stateless, and it does not de-identify.

    skpath's classifiers apply the same steps themselves, so their results are the same with and
    without it. Use it to inspect their input, or in front of another library's estimator.

    Examples
    --------
    >>> from skpath import ReportCleaner
    >>> ReportCleaner().transform(["<p>Tumor: 2.5 cm, ER+++</p>"])
    ['tumor : floattoken cm , er +']
    """

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Validate the reports, and record the column names of a frame.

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
        with self._notify_callbacks(check_reports(X, groups), y):
            self._record_columns(X)
        return self

    def _record_columns(self, X: Any) -> None:
        self.__dict__.pop("feature_names_in_", None)
        if is_frame(X) and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = np.array(list(X.columns), dtype=object)

    def transform(self, X: Any, groups: Any = None) -> Any:
        """Clean the reports.

        Parameters
        ----------
        X : strings or frame
            The reports.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.

        Returns
        -------
        cleaned : list of str or DataFrame
            For a frame, a pandas frame with its other columns intact; else a list.
        """
        return self._clean(X, groups, check_reports(X, groups).texts)

    def _clean(self, X: Any, groups: Any, texts: pd.Series) -> Any:
        cleaned = mark_derived_texts(
            " ".join(report).replace(" \n ", "\n")
            for chunk in iter_text_chunks(texts)
            for report in tokenize(chunk, lines=True)
        )
        container = vars(self).get("_sklearn_output_config", {}).get("transform", "default")
        if not is_frame(X):
            if container == "default":
                return attach_index(cleaned, texts.index)
            X = texts.to_frame("text")
        frame = to_pandas(attach_groups(X, groups)).copy(deep=False)
        exceeds_limit = any(len(text) > MAX_CHARACTERS for text in cleaned)
        column = "text" if "text" in frame else frame.columns[0]
        frame[column] = pd.Series(
            cleaned, frame.index, dtype=object if exceeds_limit else texts.dtype
        )
        return import_module("polars").from_pandas(frame) if container == "polars" else frame

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> Any:
        """Clean the reports; the same as `transform`.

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
        cleaned : list of str or DataFrame
        """
        reports = check_reports(X, groups)
        with self._notify_callbacks(reports, y):
            self._record_columns(X)
            return self._clean(X, groups, reports.texts)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the column names of the output: those of the input, or ``text`` for strings.

        Parameters
        ----------
        input_features : array-like of str, optional
            The input's column names; by default those of `fit`.

        Returns
        -------
        names : ndarray of str
        """
        if input_features is None:
            input_features = vars(self).get("feature_names_in_", ["text"])
        return np.array(input_features, dtype=object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Select the container of the output.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            With "pandas" or "polars", strings also become a frame, with the column ``text``.

        Returns
        -------
        self : object
        """
        # scikit-learn's wrapper would rename the columns to those of `fit`, which may differ.
        check_choice("transform", transform, (None, "default", "pandas", "polars"))
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.transformer_tags.preserves_dtype = []
        return tags
