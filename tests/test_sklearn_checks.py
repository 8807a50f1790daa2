"""scikit-learn's own checks, on every public estimator."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone, is_classifier
from sklearn.utils import estimator_checks
from sklearn.utils.validation import check_is_fitted, validate_data

from tests.estimators import (
    every_estimator,
    every_supervised_estimator,
    make,
    make_single_reports,
)


class Adapter(BaseEstimator):
    """Converts rows of numbers to text, since the checks skip estimators of text."""

    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, X, y=None):
        reports = self._convert_to_reports(X, reset=True)
        pairs = np.arange(len(reports)) // 2
        self.estimator_ = clone(self.estimator).fit(reports.assign(tumor_id=pairs), y)
        return self

    def _call_method(self, method, X, *args):
        check_is_fitted(self)
        return getattr(self.estimator_, method)(self._convert_to_reports(X, reset=False), *args)

    def _convert_to_reports(self, X, reset):
        bins = np.clip(2 * validate_data(self, X, reset=reset).astype(float), -40, 40).round() + 40
        return make_single_reports(
            [" ".join(f"f{index}is{n:.0f}" for index, n in enumerate(row)) for row in bins]
        )


class ClassifierAdapter(ClassifierMixin, Adapter):
    @property
    def classes_(self):
        return self.estimator_.classes_

    def predict(self, X):
        return self._call_method("predict", X)

    def predict_proba(self, X):
        return self._call_method("predict_proba", X)

    def score(self, X, y):
        return self._call_method("score", X, y)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class TransformerAdapter(TransformerMixin, Adapter):
    def transform(self, X):
        output = self._call_method("transform", X)
        return output[["text"]].map(len).to_numpy() if isinstance(output, pd.DataFrame) else output

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags


EXPECTED_FAILURES = {
    "ReportabilityClassifier": dict.fromkeys(
        [
            "check_classifier_multioutput",
            "check_classifiers_classes",
            "check_classifiers_one_label",
            "check_classifiers_train",
        ],
        "It predicts one boolean task, whatever the classes of y.",
    ),
    "GridSearchCV": {
        "check_fit2d_1sample": "Its error for one row names tumors, not samples.",
        "check_requires_y_none": "scikit-learn's search then calls fit(X), which is a TypeError.",
    },
}


@every_supervised_estimator
@pytest.mark.filterwarnings("ignore")
def test_sklearn_estimator_checks(name):
    estimator = make(name, min_tumors=1, max_epochs=1)
    adapter = (ClassifierAdapter if is_classifier(estimator) else TransformerAdapter)(estimator)
    results = estimator_checks.check_estimator(adapter, on_skip=None, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert failed.keys() == EXPECTED_FAILURES.get(name, {}).keys(), failed
    assert len(results) >= (55 if is_classifier(estimator) else 45)


@every_estimator
def test_sklearn_parameter_checks(name):
    """These need no data, and through the adapter they would check only the adapter."""
    for check in (
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_mixin_order,
        estimator_checks.check_valid_tag_types,
    ):
        check(name, make(name))
