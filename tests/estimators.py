"""A tiny instance of every public estimator, and a training set that they can all fit."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import issparse
from sklearn.base import clone, is_classifier

import skpath
from skpath import (
    AutoCoder,
    CaseContextClassifier,
    CNNClassifier,
    EnsembleClassifier,
    GridSearchCV,
    HiSANClassifier,
    LogisticClassifier,
    LSTMClassifier,
    NaiveBayesClassifier,
    Pipeline,
    ReportabilityClassifier,
    ReportCleaner,
    ReportVectorizer,
    SVMClassifier,
    TermClassifier,
    TermMatcher,
    TermReranker,
    TorchClassifier,
    TransformerClassifier,
)
from skpath.icdo import CodeBook
from skpath.registry import TumorLinker
from tests.neural_network.encoders import ConvEncoder, TinyTransformerPath

CODE_BOOK = CodeBook(
    {
        "C34.1": ["lung"],
        "C44.9": ["skin"],
        "C50.9": ["breast"],
        "8140/3": ["adenocarcinoma"],
        "8500/3": ["ductal carcinoma"],
        "8720/3": ["melanoma"],
    }
)
_NETWORK = {"embedding_dim": 16, "max_epochs": 2, "learning_rate": 0.03, "random_state": 0}
_CNN = CNNClassifier(filter_sizes=(1, 2), n_filters=16, dropout=0.0, **_NETWORK)
_ESTIMATORS = [
    ReportCleaner(),
    ReportVectorizer(),
    NaiveBayesClassifier(),
    LogisticClassifier(),
    SVMClassifier(),
    _CNN,
    LSTMClassifier(hidden_size=8, dropout=0.0, **_NETWORK),
    HiSANClassifier(attention_dim=16, n_heads=2, dropout=0.0, **_NETWORK),
    TorchClassifier(ConvEncoder, dropout=0.0, **_NETWORK),
    TransformerClassifier(
        TinyTransformerPath(),
        max_epochs=2,
        learning_rate=0.02,
        encoder_learning_rate=0.02,
        batch_size=8,
        dropout=0.0,
        random_state=0,
    ),
    TermMatcher(CODE_BOOK),
    TermClassifier(CODE_BOOK),
    TermReranker(SVMClassifier(), CODE_BOOK),
    ReportabilityClassifier(CODE_BOOK),
    TumorLinker(),
    EnsembleClassifier([("svm", SVMClassifier()), ("cnn", _CNN)], random_state=0),
    CaseContextClassifier(SVMClassifier(), cv=2, max_epochs=1, random_state=0),
    AutoCoder(SVMClassifier(), target_accuracy=0.5, confidence=0.5, random_state=0),
    Pipeline([("clean", ReportCleaner()), ("classify", SVMClassifier())]),
    GridSearchCV(NaiveBayesClassifier(), {"alpha": [0.01, 0.1]}, cv=2),
]
_BY_NAME = {type(estimator).__name__: estimator for estimator in _ESTIMATORS}

NAMES = list(_BY_NAME)
# TermMatcher is fitted on coded spans, so it takes neither y nor groups.
SUPERVISED = [name for name in NAMES if name != "TermMatcher"]
# ReportabilityClassifier has one fixed boolean task, whatever the tasks and classes of y.
CLASSIFIERS = [
    name for name in NAMES if is_classifier(_BY_NAME[name]) and name != "ReportabilityClassifier"
]
# They pass oversized reports on after the fit, so that AutoCoder can send those to review.
ACCEPTS_OVERSIZED = {"TumorLinker"}
every_estimator = pytest.mark.parametrize("name", NAMES)
every_supervised_estimator = pytest.mark.parametrize("name", SUPERVISED)
every_classifier = pytest.mark.parametrize("name", CLASSIFIERS)

SENTENCES = {
    "C50.9": "Breast core: ductal carcinoma",
    "C34.1": "Lung wedge: adenocarcinoma",
    "C44.9": "Skin excision: melanoma",
}
HISTOLOGIES = {"C50.9": 8500, "C34.1": 8140, "C44.9": 8720}


def public_estimators():
    """Return the public classes that have a `fit` method."""
    members = (getattr(skpath, name) for name in skpath.__all__ if name[0].isupper())
    return [
        member
        for member in members
        if hasattr(member, "fit") and member is not skpath.ReportClassifier
    ]


def make(name, **params):
    """Return a new instance, with `params` set on every nested estimator that has them."""
    estimator = clone(_BY_NAME[name])
    keys = ((key, key.rpartition("__")[2]) for key in estimator.get_params())
    return estimator.set_params(**{key: params[last] for key, last in keys if last in params})


def make_reports(tumor_count=18):
    """Return `X` and two tasks. A tumor has two reports, and a unique patient name."""
    tumors = np.repeat(np.arange(tumor_count), 2)
    subsites = [list(SENTENCES)[tumor % 3] for tumor in tumors]
    texts = [
        f"{SENTENCES[subsite]}\nMs Zyx{tumor}qua, slide {row % 5}"
        for row, (tumor, subsite) in enumerate(zip(tumors, subsites, strict=True))
    ]
    X = pd.DataFrame({"text": texts, "tumor_id": [f"SECRET-{tumor}" for tumor in tumors]})
    return X, pd.DataFrame({"subsite": subsites, "histology": map(HISTOLOGIES.get, subsites)})


X, Y = make_reports()


def fit_estimator(model, X, y):
    """Fit any estimator. `TermMatcher` gets two coded mentions in place of `y`."""
    if not isinstance(model, TermMatcher):
        return model.fit(X, y)
    return model.fit(X, pd.DataFrame({"row": [2, 3], "start": 0, "end": 10, "code": "C34.1"}))


@cache
def fitted(name):
    """Return an instance fitted on `X` and `Y`. It is shared: do not modify it."""
    return fit_estimator(make(name), X, Y)


def make_single_reports(texts):
    """Return `texts` as tumors of one report each, which a context model accepts too."""
    return pd.DataFrame({"text": pd.Series(texts, dtype=object), "tumor_id": None})


def answers(model, X, **groups):
    """Return any estimator's output as one array, with a row for each report."""
    if isinstance(model, TermMatcher):
        return model.summarize_reports(X).map(str).to_numpy(dtype=object)
    if is_classifier(model):
        proba = model.predict_proba(X, **groups)
        return np.hstack(proba) if isinstance(proba, list) else proba
    output = model.transform(X, **groups)
    if issparse(output):
        return output.toarray()
    return np.array(list(output["text"] if isinstance(output, pd.DataFrame) else output), object)


def assert_same(first, second):
    """Assert that two outputs are equal, up to float32 rounding."""
    assert first.shape == second.shape
    if first.dtype == object:
        assert first.tolist() == second.tolist()
    else:
        np.testing.assert_allclose(first, second, atol=2e-5, equal_nan=False)
