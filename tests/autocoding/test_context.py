import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import FunctionTransformer

from skpath import (
    CaseContextClassifier,
    EnsembleClassifier,
    NaiveBayesClassifier,
    Pipeline,
    ReportCleaner,
    SVMClassifier,
    datasets,
)
from skpath._text import tokenize
from skpath._validation import check_reports
from skpath.autocoding import _reasons
from skpath.autocoding._oov import VocabularyCoverage
from skpath.autocoding._scope import find_single_reports
from skpath.registry import TumorLinker
from tests.autocoding.helpers import BREAST, LUNG, TASKS, fit_coder, make_corpus


@pytest.fixture(scope="module")
def new_reports():
    return datasets.make_registry(300, random_state=1)


@pytest.fixture(scope="module")
def case_coder():
    reports = datasets.make_registry(1500, random_state=0)
    context = CaseContextClassifier(SVMClassifier(ngram_range=(1, 1)), context="mean")
    model = Pipeline([("clean", ReportCleaner()), ("classify", context)])
    return fit_coder(reports, reports[TASKS], model, target_accuracy=0.9, calibration_size=0.4)


@pytest.mark.parametrize("arrival", ["complete", "blank", "first two"])
def test_context_model_reaches_target_however_reports_arrive(case_coder, new_reports, arrival):
    new = {
        "complete": new_reports,
        "blank": new_reports.assign(tumor_id=""),
        "first two": new_reports.groupby("tumor_id").head(2),
    }[arrival]
    table = case_coder.triage(new)
    for task in TASKS:
        is_accepted = table[f"{task}_auto"] & new[task].notna()
        assert is_accepted.mean() > 0.2
        assert (table[task] == new[task])[is_accepted].mean() >= 0.9
    assert case_coder.thresholds()["reading"].tolist() == ["alone", "case"] * 4
    assert not case_coder.rules_.text_rules.disabled_rules


def test_row_depends_on_no_other_tumor(case_coder, new_reports):
    new = new_reports[:300].sample(frac=1, random_state=0)
    batches = [case_coder.triage(batch) for _, batch in new.groupby(new["tumor_id"].str[-1] < "3")]
    pd.testing.assert_frame_equal(pd.concat(batches).loc[new.index], case_coder.triage(new))


@pytest.mark.parametrize(
    "other",
    [
        "{}",
        "{} Resent.",
        "",
        "***",
        "Scanned attachment unavailable",
        "Surgical pathology report. Page 1 of 2.",
        "The slides were seen by a second pathologist. Case report.",
    ],
)
def test_copy_or_report_without_evidence_changes_nothing(case_coder, new_reports, other):
    new = new_reports[:150].assign(tumor_id=np.arange(150) + 1)
    new = new[~new["text"].str.lower().str.startswith("addendum")]
    padded = pd.concat([new, new.assign(text=new["text"].map(other.format))])
    pd.testing.assert_frame_equal(case_coder.triage(padded)[: len(new)], case_coder.triage(new))


@pytest.mark.parametrize(
    ("online", "expected"), [(False, [0, 0, 1, 1, 1, 1, 1, 1]), (True, [0, 1, 1, 1, 1, 1, 1, 1])]
)
def test_find_single_reports_ignores_copies_and_empty_reports(online, expected):
    context = CaseContextClassifier(NaiveBayesClassifier(), context="mean", online=online)
    model = EnsembleClassifier([("context", context)]).fit(*make_corpus(50))
    texts = [BREAST, LUNG, BREAST, BREAST.upper() + " 2", " ", BREAST, LUNG, BREAST]
    ids = ["A", "A", "B", "B", "B", "", "", "C"]
    reports = check_reports(pd.DataFrame({"text": texts, "tumor_id": ids, "date": [2] + [1] * 7}))
    coverage = VocabularyCoverage.from_reports(model, reports)
    assert find_single_reports(model, reports, coverage).tolist() == expected


def test_vocabulary_coverage_equals_reference_implementation():
    model = NaiveBayesClassifier(min_tumors=1).fit(["colon", "left polyp"], [1, 2])
    known = {"colon", "polyp", "left"}
    texts = ["", "colon polyp", "1.5 cm", "left zzz", "COLON, polyp zzz", "left zzz yyy", "12 ."]
    words = [
        [word for word in row if word in known | {"cm", "zzz", "yyy"}] for row in tokenize(texts)
    ]
    known_words = [[word for word in row if word in known] for row in words]
    coverage = VocabularyCoverage.from_reports(model, check_reports(texts))
    assert coverage.is_empty.tolist() == [not row for row in words]
    assert coverage.is_mostly_unknown.tolist() == [
        2 * len(subset) < len(row) for subset, row in zip(known_words, words, strict=True)
    ]
    is_equal = coverage.digests[:, None] == coverage.digests
    assert is_equal.tolist() == [[a == b for b in known_words] for a in known_words]


def test_cases_go_to_review_if_calibration_had_none():
    X, y = make_corpus(400)
    coder = fit_coder(X, y["subsite"], CaseContextClassifier(NaiveBayesClassifier(), "mean"))
    table = coder.triage([BREAST, BREAST + " Breast mass.", BREAST], groups=["A", "A", "B"])
    assert table["subsite_reason"].tolist() == [_reasons.NO_CASES] * 2 + [""]


def test_step_that_sets_tumor_id_gives_predictions_of_bare_pipeline():
    X = datasets.make_registry(150, random_state=0).rename(columns={"tumor_id": "case"})
    step = FunctionTransformer(lambda frame: frame.assign(tumor_id=frame["case"]))
    context = CaseContextClassifier(NaiveBayesClassifier(), "mean")
    model = Pipeline([("ids", step), ("classify", context)])
    coder = fit_coder(X, X["site"], model, target_accuracy=0.5)
    assert coder.triage(X)["site"].tolist() == coder.estimator_.predict(X).tolist()
    assert coder.thresholds()["reading"].tolist() == ["alone", "case"] * 2


def test_linker_is_calibrated_with_tumor_ids_hidden():
    X = datasets.make_registry(300, random_state=0)
    X["patient_id"] = pd.factorize(X["tumor_id"])[0] * 4 // 5 + 1
    context = CaseContextClassifier(NaiveBayesClassifier(), "mean")
    model = Pipeline([("link", TumorLinker(NaiveBayesClassifier())), ("classify", context)])
    coder = fit_coder(X, X[TASKS[:2]], model, target_accuracy=0.5)
    given, linked, _ = coder.calibrations_[0][0].case_candidates.acceptance_counts
    assert 0 < linked.accepted_sum[-1] != given.accepted_sum[-1]
    feed = X.drop(columns="tumor_id")
    link_reasons = coder.estimator_[0].transform(feed)["link_reason"]
    table = coder.triage(feed)
    assert (link_reasons != "").any()
    assert (
        table["subsite_reason"][link_reasons != ""].tolist()
        == link_reasons[link_reasons != ""].tolist()
    )
    assert table["histology_auto"].mean() > 0.5
