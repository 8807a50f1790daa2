import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator

import skpath
from skpath import AutoCoder, EnsembleClassifier, NaiveBayesClassifier, datasets
from skpath.autocoding import _reasons
from skpath.exceptions import InputError, SkpathWarning
from skpath.terminology import TermClassifier
from tests.autocoding.helpers import (
    BREAST,
    LABELS,
    LUNG,
    PROSTATE,
    TASKS,
    fit_coder,
    make_corpus,
    make_scripted,
    triage_texts,
    write_logits,
)


def test_triage_has_documented_columns_and_index_of_x(coder):
    X = pd.DataFrame({"text": [BREAST, LUNG, LUNG]}, index=[9, 2, 2])
    table = coder.triage(X)
    suffixes = ["", "_probability", "_auto", "_reason", "_runners_up"]
    columns = [*(task + suffix for task in TASKS for suffix in suffixes), "auto", "reportable"]
    assert list(table) == list(coder.triage(X[:0])) == columns
    pd.testing.assert_frame_equal(table[TASKS], coder.predict(X))
    for task, probabilities in zip(TASKS, coder.predict_proba(X), strict=True):
        np.testing.assert_allclose(table[f"{task}_probability"], probabilities.max(axis=1))
        assert table[f"{task}_auto"].equals(table[f"{task}_reason"] == "")
    table = coder.triage(X.assign(report_id=["R1", "R2", "R3"]))
    assert table.iloc[:, 0].rename(None).to_dict() == {9: "R1", 2: "R3"}


@pytest.mark.parametrize(
    ("text", "columns", "reason"),
    [
        ("", {}, _reasons.EMPTY),
        (" \n*** 12.5", {}, _reasons.EMPTY),
        ("linke Brust mit invasivem Karzinom", {}, _reasons.UNKNOWN_WORDS),
        ("", {"read_error": ["a PDF without text", None]}, "a PDF without text"),
        (BREAST, {"link_reason": ["may be a second primary", ""]}, "may be a second primary"),
    ],
)
def test_unusable_report_sends_every_code_to_review(coder, text, columns, reason):
    table = triage_texts(coder, [text, BREAST], **columns)
    assert table.filter(like="_reason").to_numpy().tolist() == [[reason] * 3, [""] * 3]
    assert table["auto"].tolist() == [False, True]


def test_oversized_rows_go_to_review_and_others_are_predicted(coder):
    texts = ["a" * 1_000_001, BREAST, *[BREAST] * 1001]
    table = triage_texts(coder, texts, tumor_id=["A", "A", *["B"] * 1001])
    assert table["auto"].tolist() == table["histology"].notna().tolist()
    assert np.flatnonzero(table["auto"]).tolist() == [1]
    assert table["histology"][1] == 8500
    assert table["subsite_reason"].drop(1).str.startswith("oversized").all()
    assert (table["reportable"].drop(1) == "review").all()
    assert triage_texts(coder, texts[:1])["subsite_probability"].isna().all()


def test_too_few_tumors_accept_nothing_and_warn_with_required_count():
    X, y = make_corpus(200)
    with pytest.warns(SkpathWarning, match="subsite has 40 and needs at least 99"):
        coder = fit_coder(X, y["subsite"], target_accuracy=0.97)
    table = coder.triage(X)
    assert not table[["subsite_auto", "auto"]].any(axis=None)
    assert (table["subsite_reason"] == _reasons.TOO_FEW_TUMORS).all()
    assert coder.triage(X, target_accuracy=0.9)["auto"].all()


def test_fit_accepts_one_report():
    with pytest.warns(SkpathWarning, match="has 0 and needs at least 99"):
        coder = AutoCoder(NaiveBayesClassifier(min_tumors=1)).fit([BREAST], [8500])
    assert coder.triage([BREAST]).loc[0, ["code", "auto"]].tolist() == [8500, False]


def test_frozen_model_is_matched_by_label_and_its_missing_class_is_an_error():
    frozen = make_scripted(["C18.7", "C34.1"])
    coder = AutoCoder(frozen).fit(write_logits([5] * 400), ["C34.1"] * 360 + ["C61.9"] * 40)
    assert coder.estimator_ is frozen
    assert coder.classes_.tolist() == ["C18.7", "C34.1", "C61.9"]
    assert coder.coverage_curve()["accuracy"].tolist() == [0.9, 0.9]
    assert not coder.triage(["logit 5"])["code_auto"].item()
    assert coder.triage(["logit 5"], target_accuracy=0.8)["code_auto"].item()


def test_probabilities_are_calibrated_but_risks_ignore_calibration_labels():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 3, 4000)
    X = write_logits(3 * logits)
    y = np.where(rng.random(4000) < 1 / (1 + np.exp(-logits)), "b", "a")
    coder, shuffled = (AutoCoder(make_scripted()).fit(X, labels) for labels in (y, y[::-1]))
    assert coder.predict_proba(["logit 3"])[0, 1] == pytest.approx(1 / (1 + np.exp(-1)), abs=0.02)
    assert coder.predict(X).tolist() == coder.estimator_.predict(X).tolist()
    assert coder.coverage_curve()["threshold"].equals(shuffled.coverage_curve()["threshold"])
    assert coder.triage(["logit 0", "logit 90"])["code_runners_up"].tolist() == ["b (0.50)", ""]
    table, selected = coder.triage(X), coder.thresholds().iloc[0]
    assert 0.2 < table["code_auto"].mean() == selected["coverage"]
    assert (table["code"] == y)[table["code_auto"]].mean() == pytest.approx(selected["accuracy"])


def test_whole_report_has_its_own_threshold():
    rows = np.arange(5000)
    y = pd.DataFrame({task: np.where(rows % 60 == i, "a", "b") for i, task in enumerate("xyz")})
    coder = AutoCoder(make_scripted(pd.DataFrame(dict.fromkeys("xyz", ("a", "b")))))
    table = coder.fit(write_logits([5] * 5000), y).triage(["logit 5"])
    assert table[["x_auto", "y_auto", "z_auto", "auto"]].iloc[0].tolist() == [True] * 3 + [False]


def test_missing_label_never_counts_as_correct():
    frozen = make_scripted(pd.DataFrame({"x": ["a", "b"], "z": ["a", "b"]}))
    y = pd.DataFrame({"x": ["b"] * 990 + ["a"] * 10, "z": ["b"] * 190 + [None] * 810})
    curve = AutoCoder(frozen).fit(write_logits([5] * 1000), y).coverage_curve()
    assert curve["accuracy"].tolist() == [0.99, 1, 0.95]


@pytest.mark.parametrize("is_nested", [False, True])
def test_fit_raises_if_frozen_model_was_fitted_on_x(is_nested):
    X, y = make_corpus(200)
    frozen = FrozenEstimator(NaiveBayesClassifier().fit(X, y))
    estimator = EnsembleClassifier([("frozen", frozen)]) if is_nested else frozen
    with pytest.raises(InputError, match="FrozenEstimator was fitted on reports of X"):
        fit_coder(X, y, estimator)
    coder = fit_coder(*make_corpus(200, start=200), estimator)
    assert coder.triage([BREAST])["auto"].item()
    with pytest.raises(InputError, match="Evaluate it on other patients"):
        coder.check_unseen(X)


def test_fit_warns_if_frozen_part_has_no_training_record():
    X, y = make_corpus(200)
    model = NaiveBayesClassifier().fit(X, y)
    del model.training_record_
    with pytest.warns(SkpathWarning, match="no record of its training reports"):
        fit_coder(X, y, EnsembleClassifier([("frozen", FrozenEstimator(model))]))


def test_check_unseen_raises_for_training_reports_only(coder):
    coder.check_unseen(make_corpus(50, start=400)[0])
    with pytest.raises(InputError, match="fitted on reports of X"):
        coder.check_unseen(make_corpus(50)[0])


def test_model_without_labels_suggests_codes_and_accepts_none(tmp_path):
    book = datasets.make_code_book()
    skpath.save(AutoCoder(TermClassifier(book)).fit(None, None), tmp_path / "model.skpath")
    coder = skpath.load(tmp_path / "model.skpath")
    table = coder.triage([BREAST, PROSTATE], target_accuracy=0.01)
    assert table["histology"].tolist() == ["8500", "8140"]
    assert table["reportable"].tolist() == ["yes", "yes"]
    assert not table.filter(like="auto").any(axis=None)
    assert coder.code_book_.terms == book.terms


def test_fit_without_labels_raises_for_estimator_that_needs_them():
    with pytest.raises(ValueError, match="requires y"):
        AutoCoder(NaiveBayesClassifier()).fit([BREAST], None)


def test_fitted_state_has_no_ids_sources_or_text(tmp_path):
    X, y = make_corpus(200)
    coder = fit_coder(X.assign(source="Northside Lab"), y)
    assert not any(text in pickle.dumps(coder) for text in (b"Northside", b"ID17X", b"zqaab"))
    skpath.save(coder, tmp_path / "model.skpath")
    new = pd.DataFrame({"text": list(LABELS), "source": "Northside Lab"})
    loaded = skpath.load(tmp_path / "model.skpath")
    pd.testing.assert_frame_equal(loaded.triage(new), coder.triage(new))


@pytest.mark.parametrize("tasks", [["auto"], ["reportable"], ["grade", "grade_reason"], [1, "1"]])
def test_fit_raises_for_colliding_task_names(tasks):
    with pytest.raises(InputError, match="Rename the tasks"):
        AutoCoder(NaiveBayesClassifier()).fit([BREAST], pd.DataFrame("a", [0], tasks))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("target_accuracy", 97),
        ("confidence", 1),
        ("calibration_size", 0),
        ("code_book", "book.csv"),
        ("lexicon", "english"),
        ("estimator", "svm"),
    ],
)
def test_fit_names_invalid_parameter(name, value):
    with pytest.raises(InputError, match=f"{name} must be"):
        AutoCoder(NaiveBayesClassifier()).set_params(**{name: value}).fit(*make_corpus(10))


def test_triage_requires_fit_and_valid_target(coder):
    with pytest.raises(NotFittedError):
        AutoCoder(NaiveBayesClassifier()).triage([BREAST])
    with pytest.raises(InputError, match="target_accuracy must be"):
        coder.triage([BREAST], target_accuracy=1.0)
