import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context, pipeline
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict, cross_validate
from sklearn.neighbors import KernelDensity
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler

from skpath import Pipeline, ReportCleaner, ReportVectorizer, SVMClassifier, TumorKFold, metrics
from skpath.base import ReportClassifier


class FirstWordClassifier(ReportClassifier):
    """A context model: it codes a whole tumor by the first word of its first report."""

    def __init__(self, blind=False):
        self.blind = blind

    def _get_first_words(self, reports):
        if not reports.has_ids:
            raise ValueError("FirstWord needs tumor IDs.")
        words = pd.Series([text.lower().split()[0] for text in reports.texts])
        return words if self.blind else words.groupby(reports.tumors).transform("first")

    def _fit(self, reports, labels):
        self.tumors_ = set(reports.frame.get("tumor_id", []))
        self.codes_ = dict(zip(self._get_first_words(reports), labels, strict=True))

    def compute_log_proba(self, reports):
        codes = np.array([self.codes_[word] for word in self._get_first_words(reports)])
        sizes = self.tasks_.sizes
        return [9.0 * (np.eye(size)[codes[:, task]] - 1) for task, size in enumerate(sizes)]


TEXTS = [
    *("Breast core, ductal carcinoma", "see prior report"),
    *("Lung wedge, adenocarcinoma", "see prior report"),
] * 10
SITES = np.array(["C50.9", "C50.9", "C34.1", "C34.1"] * 10)
IDS = [f"T{row // 2}" for row in range(40)]
FRAME = pd.DataFrame({"text": TEXTS, "tumor_id": IDS}, index=np.arange(40)[::-1])


def lower(texts):
    assert isinstance(texts, list)
    return [text.lower() for text in texts]


STEPS = {
    "alone": [("model", FirstWordClassifier())],
    "cleaned": [("clean", ReportCleaner()), ("model", FirstWordClassifier())],
    "skipped": [("clean", "passthrough"), ("other", None), ("model", FirstWordClassifier())],
    "foreign first": [("lower", FunctionTransformer(lower)), ("model", FirstWordClassifier())],
    "foreign second": [
        ("clean", ReportCleaner()),
        ("lower", FunctionTransformer(lower)),
        ("model", FirstWordClassifier()),
    ],
    "nested": [
        ("first", Pipeline([("lower", FunctionTransformer(lower))])),
        ("rest", pipeline.Pipeline([("clean", ReportCleaner()), ("model", FirstWordClassifier())])),
    ],
}


@pytest.fixture(autouse=True, params=[False, True], ids=["routing off", "routing on"])
def routing(request):
    with config_context(enable_metadata_routing=request.param):
        yield request.param


def build_pipeline(name):
    return clone(Pipeline(STEPS[name]))


@pytest.mark.parametrize("name", STEPS)
def test_groups_reach_a_context_model(name):
    model = build_pipeline(name).fit(TEXTS, SITES, groups=IDS)
    assert list(model.predict(TEXTS, groups=IDS)) == list(SITES)
    assert list(model.classes_[model.predict_proba(TEXTS, groups=IDS).argmax(1)]) == list(SITES)
    assert model.score(TEXTS, SITES, groups=IDS) == 1
    assert metrics.scorer("macro_f1")(model, TEXTS, SITES, groups=IDS) == 1
    with pytest.raises(ValueError, match="needs tumor IDs"):
        model.predict(TEXTS)


def test_score_accepts_sample_weight(routing):
    model = build_pipeline("cleaned").fit(FRAME, SITES)
    if routing:
        model[-1].set_score_request(sample_weight=True)
    y_true, weights = ["C18.7", *SITES[1:]], [39] + [1] * 39
    assert model.score(TEXTS, y_true, sample_weight=weights, groups=IDS) == 0.5
    assert model.score(FRAME, y_true, weights) == 0.5


def test_conflicting_ids_raise():
    model = build_pipeline("cleaned").fit(FRAME, SITES, groups=IDS)
    with pytest.raises(ValueError, match="disagree"):
        model.predict(FRAME, groups=IDS[::-1])


@pytest.mark.parametrize("first", [[], [("clean", ReportCleaner())]])
def test_third_party_vectorizer_receives_texts(first):
    model = Pipeline([*first, ("tfidf", TfidfVectorizer()), ("model", LogisticRegression())])
    reference = clone(model).fit(TEXTS, SITES)
    model.fit(TEXTS, SITES, groups=IDS)
    for method in ("predict_proba", "predict_log_proba", "decision_function"):
        expected = getattr(reference, method)(TEXTS)
        np.testing.assert_array_equal(getattr(model, method)(TEXTS, groups=IDS), expected)
    assert model.score(TEXTS, SITES, groups=IDS) == reference.score(TEXTS, SITES)


@pytest.mark.parametrize("first", [[], [("lower", FunctionTransformer(lower))]])
def test_groups_exclude_single_tumor_word_from_vocabulary(first):
    texts = [*TEXTS, "Quillfeather one", "Quillfeather two", "Quillfeather three"]
    ids = [*IDS, "Q", "Q", "Q"]
    model = Pipeline([*first, ("words", ReportVectorizer()), ("end", "passthrough")])
    assert "quillfeather" in model.fit(texts)["words"].vocabulary_
    features = model.fit_transform(texts, groups=ids)
    assert "quillfeather" not in model["words"].vocabulary_
    np.testing.assert_allclose(features.toarray(), model.transform(texts, groups=ids).toarray())


def test_other_methods_accept_groups():
    words = ("words", TfidfVectorizer())
    clusters = Pipeline([words, ("model", KMeans(3, random_state=0))])
    assert len(set(clusters.fit_predict(TEXTS, groups=IDS))) == 3
    features = np.arange(40.0)[:, None]
    density = Pipeline([("model", KernelDensity())]).fit(features, groups=IDS)
    expected = density[0].score_samples(features)
    np.testing.assert_array_equal(density.score_samples(features, groups=IDS), expected)
    scale = Pipeline([("scale", MaxAbsScaler())]).fit(features, groups=IDS)
    np.testing.assert_allclose(scale.inverse_transform(features / 39, groups=IDS), features)


def test_available_methods_equal_scikit_learn_pipeline():
    methods = [name for name in dir(pipeline.Pipeline) if not name.startswith(("_", "set_"))]
    for last in (
        FirstWordClassifier(),
        ReportCleaner(),
        KMeans(),
        LogisticRegression(),
        "passthrough",
    ):
        model, reference = Pipeline([("last", last)]), pipeline.Pipeline([("last", last)])
        assert [m for m in methods if hasattr(model, m) != hasattr(reference, m)] == []


def test_ids_pass_through_wrappers():
    frozen = FrozenEstimator(FirstWordClassifier().fit(FRAME, SITES))
    for last in (frozen, CalibratedClassifierCV(frozen)):
        model = Pipeline([("clean", ReportCleaner()), ("model", last)]).fit(TEXTS, SITES, IDS)
        assert list(model.predict(TEXTS, groups=IDS)) == list(SITES)


def test_slice_clone_and_pickle_preserve_class():
    model = build_pipeline("cleaned").fit(TEXTS, SITES, groups=IDS)
    copy = pickle.loads(pickle.dumps(model))
    assert {type(model[:1]), type(clone(model)), type(copy)} == {Pipeline}
    cleaned = copy[:1].transform(TEXTS, groups=IDS)
    assert list(copy[1:].predict(cleaned, groups=IDS)) == list(SITES)
    with pytest.raises(NotFittedError):
        clone(model).predict(TEXTS, groups=IDS)


@pytest.mark.parametrize("kind", [Pipeline, pipeline.Pipeline])
def test_cross_val_predict_equals_manual_loop(kind):
    model = clone(kind(STEPS["cleaned"]))
    expected = np.empty(40, dtype=object)
    for train, test in TumorKFold().split(FRAME):
        expected[test] = clone(model).fit(FRAME.iloc[train], SITES[train]).predict(FRAME.iloc[test])
    assert list(cross_val_predict(model, FRAME, SITES, cv=TumorKFold())) == list(expected)
    assert list(expected) == list(SITES)


@pytest.mark.parametrize("kind", [Pipeline, pipeline.Pipeline])
@pytest.mark.parametrize("scoring", [None, metrics.scorer("macro_f1")])
def test_routing_passes_groups_to_folds_fits_and_scores(kind, scoring):
    model = kind(STEPS["foreign first"])
    with config_context(enable_metadata_routing=True):
        result = cross_validate(
            model, TEXTS, SITES, cv=TumorKFold(), scoring=scoring, params={"groups": IDS}
        )
    assert list(result["test_score"]) == [1] * 5


@pytest.mark.parametrize("kind", [pipeline.Pipeline, Pipeline])
def test_cleaner_preserves_series_index(kind):
    texts = pd.Series(TEXTS, index=range(2 * len(TEXTS), 0, -2))
    steps = [("clean", ReportCleaner()), ("again", ReportCleaner())]
    model = kind([*steps, ("svm", SVMClassifier(min_tumors=1))])
    model.fit(texts, pd.DataFrame({"site": SITES}))
    assert model.predict(texts).index.equals(texts.index)
    cleaned = ReportCleaner().transform(texts)
    assert cleaned == ReportCleaner().transform(TEXTS)
    cleaned.append("one more")
    assert model.predict(cleaned).index.tolist() == list(range(len(TEXTS) + 1))
