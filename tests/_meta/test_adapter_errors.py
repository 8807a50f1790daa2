"""Another library's classifier receives the weights, and its errors hold no report text."""

import traceback

import pytest
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from skpath import EnsembleClassifier, ReportVectorizer
from skpath.exceptions import InputError

TEXTS, LABELS = ["Breast biopsy of Ada Quill", "Lung wedge of Abe Quill"], ["C50.9", "C34.9"]


def test_classifier_without_vectorizer_raises_without_report_text():
    with pytest.raises(InputError, match="vectorizer") as caught:
        EnsembleClassifier([("bare", LogisticRegression())]).fit(TEXTS, LABELS)
    assert "Quill" not in "".join(traceback.format_exception(caught.value))


def test_sample_weight_reaches_a_meta_classifier():
    voting = VotingClassifier([("prior", DummyClassifier())], voting="soft")
    model = EnsembleClassifier([("voting", make_pipeline(ReportVectorizer(min_tumors=1), voting))])
    model.fit(TEXTS, LABELS, sample_weight=[3, 1])
    assert model.predict_proba(TEXTS)[0] == pytest.approx([0.25, 0.75])
