"""A report without evidence does not change the predictions of its case."""

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator

from skpath import CaseContextClassifier, SVMClassifier, datasets, explain
from skpath._validation import check_reports

TASKS = ["site", "histology", "grade"]
TRAIN = datasets.make_registry(120, random_state=0)
TEST = datasets.make_registry(30, random_state=1)
BOILERPLATE = [
    "Surgical pathology report. Page 1 of 2.",
    "Electronically signed by Dr. Quill, pathologist.",
    "Fax cover sheet. To: cancer registry. Number of pages: 3",
    "",
]


def add_to_each_tumor(reports, text, days):
    pages = reports.drop_duplicates("tumor_id")
    pages = pages.assign(text=text, date=pd.to_datetime(pages["date"]) + pd.Timedelta(days=days))
    return pd.concat([reports.assign(date=pd.to_datetime(reports["date"])), pages])


@pytest.mark.parametrize(
    ("context", "online"),
    [("mean", False), ("concat", True), ("attention", False), ("gru", True)],
)
def test_boilerplate_changes_no_prediction(context, online):
    model = CaseContextClassifier(SVMClassifier(), context, online=online, cv=2, max_epochs=1)
    expected = np.hstack(
        model.set_params(random_state=0).fit(TRAIN, TRAIN[TASKS]).predict_proba(TEST)
    )
    for text in BOILERPLATE:
        for days in (-999, 1, 999):
            X = add_to_each_tumor(TEST, text, days)
            proba = np.hstack(model.predict_proba(X))
            np.testing.assert_allclose(proba[: len(TEST)], expected, atol=1e-5)
    for tumor, row in zip(X["tumor_id"][len(TEST) :], proba[len(TEST) :], strict=True):
        assert abs(expected[TEST["tumor_id"] == tumor] - row).max(axis=1).min() < 1e-5
    X = add_to_each_tumor(TEST, BOILERPLATE[0], 999)
    assert model.find_ignored_rows(check_reports(X))[len(TEST) :].all()
    assert explain(model, X)["source_row"].max() < len(TEST)


def test_word_that_only_the_encoder_knows_is_evidence():
    texts, sites = [*TRAIN["text"], "Oligodendroglioma"], [*TRAIN["site"], "C71"]
    encoder = FrozenEstimator(SVMClassifier(min_tumors=1).fit(texts, sites))
    model = CaseContextClassifier(encoder, "mean").fit(TRAIN, TRAIN["site"])
    reports = check_reports([TEST["text"].iloc[0], "Oligodendroglioma", "Page 1"], groups=[1] * 3)
    assert model.find_ignored_rows(reports).tolist() == [False, False, True]


def test_case_without_evidence_gets_prediction_of_longest_report():
    model = CaseContextClassifier(SVMClassifier(), "mean").fit(TRAIN, TRAIN["site"])
    expected = model.encoder_.predict_proba([max(BOILERPLATE, key=len)] * 4)
    np.testing.assert_allclose(
        model.predict_proba(BOILERPLATE, groups=[1] * 4), expected, atol=1e-6
    )


def test_administrative_words_are_no_evidence_even_if_they_predict_a_label():
    page = "Fax cover sheet for the cancer registry. Call if you did not receive it. Left blank."
    X = TRAIN.assign(text=TRAIN["text"].mask(TRAIN["site"] == "C50", TRAIN["text"] + page))
    model = CaseContextClassifier(SVMClassifier(), "mean").fit(X, X[TASKS])
    case = pd.DataFrame({"text": ["Lung: adenocarcinoma", page, "Fax: breast"], "tumor_id": "T"})
    assert model.find_ignored_rows(check_reports(case)).tolist() == [False, True, False]
