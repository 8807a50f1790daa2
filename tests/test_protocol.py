"""A user's `ReportClassifier` and scikit-learn's classifiers work in every meta-estimator."""

import pickle
import warnings
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax
from sklearn import config_context, pipeline
from sklearn.base import clone
from sklearn.callback import ProgressBar
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer

from skpath import (
    AutoCoder,
    CaseContextClassifier,
    EnsembleClassifier,
    GridSearchCV,
    LogisticClassifier,
    NaiveBayesClassifier,
    Pipeline,
    ReportClassifier,
    ReportCleaner,
    ReportVectorizer,
    SVMClassifier,
    explain,
)
from skpath._validation import chunking
from skpath.base import MISSING
from skpath.exceptions import InputError
from tests.estimators import X, Y, make

pytestmark = pytest.mark.filterwarnings("ignore:Too few calibration")


class WordCountClassifier(ReportClassifier):
    """Implements only the two required methods."""

    def _fit(self, reports, labels):
        weights = np.ones(len(reports)) if reports.weights is None else reports.weights
        self.counts_ = [[Counter() for _ in range(size)] for size in self.tasks_.sizes]
        for text, row, weight in zip(reports.texts, labels, weights, strict=True):
            for counts, label in zip(self.counts_, row, strict=True):
                if label != MISSING:
                    counts[label].update(dict.fromkeys(text.lower().split(), weight))

    def compute_log_proba(self, reports):
        texts = [text.lower().split() for text in reports.texts]
        scores = (
            [[sum(np.log1p(counts[word]) for word in words) for counts in task] for words in texts]
            for task in self.counts_
        )
        return [log_softmax(np.array(task, dtype=float), axis=1) for task in scores]


def make_tfidf(vectorizer=None):
    return pipeline.make_pipeline(vectorizer or TfidfVectorizer(), LogisticRegression(alpha=0.01))


CLASSIFIERS = {
    "subclass": WordCountClassifier(),
    "tfidf": make_tfidf(),
    "cleaner": pipeline.make_pipeline(ReportCleaner(), make_tfidf()),
    "vectorizer": make_tfidf(ReportVectorizer()),
    "columns": make_tfidf(ColumnTransformer([("words", TfidfVectorizer(), "text")])),
    "search": GridSearchCV(make_tfidf(), {"logisticregression__alpha": [0.01]}, cv=2),
}
WRAPPERS = {
    "ensemble": lambda model: EnsembleClassifier([("only", model)]),
    "mean": lambda model: CaseContextClassifier(model, "mean"),
    "attention": lambda model: CaseContextClassifier(model, cv=2, max_epochs=1, random_state=0),
    "coder": lambda model: AutoCoder(model, target_accuracy=0.5, confidence=0.5, random_state=0),
}
NEW = pd.DataFrame({"text": ["Seen today.\nSkin excision: melanoma\nEnd."], "tumor_id": "A"})


@pytest.mark.parametrize(
    ("name", "wrapper"),
    [
        *((name, wrapper) for name in ("subclass", "tfidf") for wrapper in WRAPPERS),
        *((name, "ensemble") for name in list(CLASSIFIERS)[2:]),
    ],
)
def test_classifier_predicts_and_explains_in_meta_estimator(name, wrapper):
    y = Y.astype(object).assign(behavior=3)
    y.loc[:3, "histology"] = None
    model = pickle.loads(pickle.dumps(WRAPPERS[wrapper](CLASSIFIERS[name]).fit(X, y)))
    assert model.predict(X)[list(Y)].to_numpy().tolist() == Y.to_numpy().tolist()
    spans = explain(model, NEW)
    assert spans["code"].unique().tolist() == ["C44.9", 8720]
    for span in spans.itertuples():
        assert NEW["text"][0][span.start : span.end] in "Skin excision: melanoma"


def test_adapter_equals_estimator_fitted_on_labeled_rows():
    y = Y.astype(object).replace({8720: "not cancer"})
    y.loc[:3, "subsite"] = None
    subsites, histologies = WRAPPERS["ensemble"](make_tfidf()).fit(X, y).predict_proba(X)
    expected = make_tfidf().fit(X["text"][4:], Y["subsite"][4:]).predict_proba(X["text"])
    np.testing.assert_allclose(subsites, expected, atol=1e-5)
    expected = make_tfidf().fit(X["text"], Y["histology"]).predict_proba(X["text"])
    np.testing.assert_allclose(histologies, expected, atol=1e-5)


@pytest.mark.parametrize("wrapper", ["ensemble", "attention"])
@pytest.mark.parametrize("tasks", ["subsite", ["subsite", "histology"]], ids=str)
def test_frozen_scikit_learn_classifier_keeps_its_classes(wrapper, tasks):
    y = Y[tasks].astype(str)
    neighbors = pipeline.make_pipeline(TfidfVectorizer(), KNeighborsClassifier(3))
    frozen = FrozenEstimator(neighbors.fit(X["text"], y))
    rows = Y["subsite"] != "C44.9"
    model = WRAPPERS[wrapper](frozen).fit(X[rows], y[rows])
    assert np.asarray(model.predict(X)).tolist() == y.to_numpy().tolist()
    assert explain(frozen, ["Lung. slide 1"])["start"][0] == 0


def test_occlusion_finds_repeated_word_at_end_of_long_report():
    text = "slide " * 900 + ". Melanoma. Melanoma."
    spans = explain(WordCountClassifier().fit(X, Y["subsite"]), [text.replace(".", " .")])
    assert len(spans) == 2
    assert (spans["start"] > 5_400).all()
    assert spans["weight"][0] == pytest.approx(spans["weight"][1])


class BookClassifier(WordCountClassifier):
    """Adds a class that `y` lacks, and predicts it from a word that training lacks."""

    def _fit(self, reports, labels):
        classes = np.array(["C18.7", *self.tasks_.classes[0]], dtype=object)
        self.tasks_ = replace(self.tasks_, classes=[classes])
        super()._fit(reports, labels + 1)
        self.counts_[0][0]["sigmoid"] = 1e30


@pytest.mark.parametrize("wrapper", ["ensemble", "mean", "attention"])
def test_meta_estimator_adopts_classes_of_fitted_subestimator(wrapper):
    encoder = EnsembleClassifier([("book", BookClassifier()), ("svm", SVMClassifier())])
    model = WRAPPERS[wrapper](encoder).fit(X, Y["subsite"])
    assert model.classes_.tolist() == ["C18.7", "C34.1", "C44.9", "C50.9"]
    assert model.score(X, Y["subsite"]) == 1
    assert model.predict(["slide 1", "sigmoid"], groups=[1, 1])[1] == "C18.7"


def set_tumor_ids(frame):
    return frame.assign(tumor_id=frame["accession"])


@pytest.mark.parametrize("wrapper", ["ensemble", "coder"])
@pytest.mark.parametrize("initial_ids", [{}, {"tumor_id": range(len(X))}], ids=["none", "wrong"])
def test_step_that_sets_tumor_ids_equals_bare_pipeline(wrapper, initial_ids, monkeypatch):
    texts = X["text"].mask(X.index % 2 == 1, "Addendum " + X.index.astype(str))
    reports = pd.DataFrame({"text": texts, "accession": X["tumor_id"], **initial_ids})
    context = CaseContextClassifier(SVMClassifier(), "mean")
    bare = Pipeline([("link", FunctionTransformer(set_tumor_ids)), ("classify", context)])
    model = WRAPPERS[wrapper](bare).fit(reports, Y)
    monkeypatch.setattr(chunking, "_CHUNK_REPORT_COUNT", 5)
    pd.testing.assert_frame_equal(model.predict(reports), Y)
    pd.testing.assert_frame_equal(bare.fit(reports, Y).predict(reports), Y)
    assert set(explain(bare, reports[:2])["source_row"]) == {0}


WEIGHTED = {
    "subclass": WordCountClassifier(),
    "bayes": NaiveBayesClassifier(),
    "svm": SVMClassifier(),
    "l1 svm": SVMClassifier(penalty="l1"),
    "logistic": LogisticClassifier(),
    "l1 logistic": LogisticClassifier(penalty="l1"),
    "pipeline": Pipeline([("clean", ReportCleaner()), ("svm", SVMClassifier())]),
    "search": GridSearchCV(Pipeline([("svm", SVMClassifier())]), {"svm__C": [1]}, cv=2),
    "ensemble": WRAPPERS["ensemble"](pipeline.make_pipeline(ReportCleaner(), SVMClassifier())),
    "concat": CaseContextClassifier(SVMClassifier(), "concat"),
    "attention": WRAPPERS["attention"](SVMClassifier()),
}
COIN_FLIPS = np.array(["a", "b"])[X.index // 6 % 2]  # independent of the diagnosis


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("name", WEIGHTED)
def test_sample_weight_decides_between_conflicting_labels(name, routing):
    model = clone(WEIGHTED[name])
    model.set_params(**{key: None for key in model.get_params() if key.endswith("class_weight")})
    reports = X.assign(text=X["text"].str.replace(r"\d+", "", regex=True) + " " + X["tumor_id"])
    for label in "ab":
        with config_context(enable_metadata_routing=routing):
            model.fit(reports, COIN_FLIPS, sample_weight=np.where(label == COIN_FLIPS, 9, 0.1))
        assert set(model.predict(reports)) == {label}


def test_sample_weight_reaches_scikit_learn_classifier():
    weights = np.arange(len(X)) + 1.0
    model = WRAPPERS["ensemble"](make_tfidf()).fit(X, COIN_FLIPS, sample_weight=weights)
    expected = make_tfidf().fit(X["text"], COIN_FLIPS, logisticregression__sample_weight=weights)
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X["text"]), atol=1e-5)


def test_sample_weight_raises_for_classifier_without_support():
    neighbors = pipeline.make_pipeline(ReportVectorizer(), KNeighborsClassifier())
    with pytest.raises(InputError, match="sample_weight was passed"):
        WRAPPERS["ensemble"](neighbors).fit(X, Y, sample_weight=np.ones(len(X)))


def test_zero_weight_equals_removing_the_report():
    rows = Y["subsite"] != "C44.9"
    weighted = SVMClassifier().fit(X, Y, sample_weight=rows)
    expected = SVMClassifier().fit(X[rows], Y[rows])
    np.testing.assert_array_equal(weighted.predict_proba(X), expected.predict_proba(X))


class RecordingProgressBar(ProgressBar):
    def __init__(self):
        super().__init__(max_propagation_depth=None)
        self.finished = []

    def on_fit_task_end(self, estimator, context):
        self.finished.append(type(estimator).__name__)
        return super().on_fit_task_end(estimator, context)


def test_progress_callback_reaches_nested_estimators():
    ensemble = EnsembleClassifier([("a", WordCountClassifier()), ("b", make_tfidf())])
    model = Pipeline([("clean", ReportCleaner()), ("classify", WRAPPERS["mean"](ensemble))])
    callback = RecordingProgressBar()
    with warnings.catch_warnings(action="error"):
        model.set_callbacks(callback).fit(X, Y)
    assert callback.finished == [
        *("ReportCleaner", "WordCountClassifier", "ClassifierAdapter"),
        *("EnsembleClassifier", "CaseContextClassifier", "Pipeline"),
    ]
    assert not [name for name in vars(model[-1]) if name.startswith("_")]


@pytest.mark.parametrize("name", ["CNNClassifier", "EnsembleClassifier", "CaseContextClassifier"])
def test_set_output_names_embedding_columns(name):
    model, reports = make(name).fit(X, Y), X[:4].set_axis([9, 8, 7, 6])
    expected = model.transform(reports)
    frame = model.set_output(transform="pandas").transform(reports)
    assert list(frame) == [f"{name.lower()}{index}" for index in range(expected.shape[1])]
    assert frame.index.equals(reports.index)
    np.testing.assert_array_equal(frame, expected)


def test_cleaner_set_output_keeps_columns_of_each_input():
    cleaner = ReportCleaner().set_output(transform="pandas").fit(X.assign(note=1))
    assert cleaner.get_feature_names_out().tolist() == ["text", "tumor_id", "note"]
    assert list(cleaner.transform(X[["tumor_id", "text"]])) == ["tumor_id", "text"]
    assert clone(cleaner).transform(["A."]).to_dict("list") == {"text": ["a ."]}
    assert cleaner.set_output(transform="polars").transform(["A."]).rows() == [("a .",)]
