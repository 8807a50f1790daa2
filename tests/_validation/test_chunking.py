"""A large corpus is processed in chunks of whole tumors: the same results, in less memory."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from skpath import AutoCoder, CaseContextClassifier, EnsembleClassifier, NaiveBayesClassifier
from skpath._validation import chunking
from skpath.context._training import MAXIMUM, ContextTrainer
from tests.estimators import X, Y, answers, assert_same, every_classifier, fitted, make

# A tumor's two reports lie far apart and disagree, and the index repeats.
SCATTERED = X.assign(tumor_id=np.arange(len(X)) % 17).set_axis([7, 3, 3] * 12)


@pytest.fixture
def set_chunk_size(monkeypatch):
    return lambda size: monkeypatch.setattr(chunking, "_CHUNK_REPORT_COUNT", size)


@pytest.fixture(scope="module")
def coder():
    coder = AutoCoder(make("CaseContextClassifier"), 0.5, 0.5, random_state=0)
    return coder.set_params(calibration_size=0.4).fit(X, Y)


@every_classifier
def test_chunking_preserves_predictions(name, set_chunk_size):
    model = fitted(name)
    codes, proba = model.predict(SCATTERED), answers(model, SCATTERED)
    set_chunk_size(5)
    assert_frame_equal(model.predict(SCATTERED), codes)
    assert_same(answers(model, SCATTERED), proba)


@pytest.mark.parametrize("name", ["CNNClassifier", "EnsembleClassifier", "CaseContextClassifier"])
def test_chunking_preserves_embeddings(name, set_chunk_size):
    whole = fitted(name).transform(SCATTERED)
    set_chunk_size(5)
    assert_same(fitted(name).transform(SCATTERED), whole)


@pytest.mark.parametrize("size", [5, 20_000])
def test_training_on_tumor_maxima_matches_training_on_all_embeddings(
    size, set_chunk_size, monkeypatch
):
    def on_all_embeddings(self, kind, features, cases, sources=None, fit=ContextTrainer.fit):
        if sources is not None:
            assert len(features) == 17
            features = model.case_encoder_.transform(SCATTERED["text"]).astype(np.float16)
            replaced.append(kind)
        return fit(self, kind, features, cases)

    set_chunk_size(size)
    labels, replaced = SCATTERED["tumor_id"] % 3, []
    model = CaseContextClassifier(make("CNNClassifier"), cv=2, max_epochs=2, random_state=0)
    proba = answers(model.fit(SCATTERED, labels), SCATTERED)
    monkeypatch.setattr(ContextTrainer, "fit", on_all_embeddings)
    assert_same(answers(model.fit(SCATTERED, labels), SCATTERED), proba)
    assert replaced == [MAXIMUM]


def test_chunking_preserves_triage(coder, set_chunk_size):
    oversized = pd.DataFrame({"text": ["x" * 1_000_001], "tumor_id": [2]})
    reports = pd.concat([SCATTERED[:9], oversized, SCATTERED[9:]])
    whole = coder.triage(reports)
    set_chunk_size(5)
    assert whole["subsite_reason"].iloc[9] == "oversized report"
    assert_frame_equal(coder.triage(reports), whole, atol=2e-5)


@pytest.mark.parametrize("size", [5, 20_000])
def test_warning_names_rows_of_x(coder, size, set_chunk_size):
    oversized = pd.DataFrame({"text": ["x" * 1_000_001], "tumor_id": ["long"]})
    set_chunk_size(size)
    with pytest.warns(UserWarning, match=r"36 reports \(rows 37, 38, 39, 40, 41 and 31 more\)"):
        coder.triage(pd.concat([oversized, X, X.assign(tumor_id="shared")]))


@pytest.mark.filterwarnings("ignore:Too few calibration")
@pytest.mark.parametrize("kind", ["ensemble", "context", "triage"])
def test_no_array_holds_all_reports_by_all_classes(kind, set_chunk_size):
    numbers = np.arange(4_000)
    reports = pd.DataFrame({"text": [f"w{n % 97} v{n % 89}" for n in numbers]})
    reports["tumor_id"], labels = numbers // 2, numbers // 2 % 500
    model = EnsembleClassifier([("a", NaiveBayesClassifier()), ("b", NaiveBayesClassifier())])
    model = {"context": CaseContextClassifier(model, "mean"), "triage": AutoCoder(model)}.get(
        kind, model
    )
    predict = getattr(model.fit(reports, labels), "triage", model.predict)
    predict(reports[:9])  # loads the compiled loops
    set_chunk_size(200)
    tracemalloc.start()
    try:
        predict(reports)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4_000 * 500 * 4
