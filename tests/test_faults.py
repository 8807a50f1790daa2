"""Classes of defect that are known from similar tools, on every estimator they apply to."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator

from skpath import (
    AutoCoder,
    icdo,
)
from skpath.neural_network import _base as neural_base
from tests.estimators import (
    CLASSIFIERS,
    NAMES,
    SENTENCES,
    X,
    Y,
    answers,
    assert_same,
    every_classifier,
    every_estimator,
    fitted,
    make,
    make_reports,
    make_single_reports,
)

NETWORKS = [
    "CNNClassifier",
    "LSTMClassifier",
    "HiSANClassifier",
    "TorchClassifier",
    "TransformerClassifier",
]

# Their classes are the labels and the codes of the book.
CODE_BOOK_CLASSIFIERS = {"TermClassifier", "TermReranker"}


@pytest.fixture
def validation_masks(monkeypatch):
    """The validation mask that each network's training received."""
    validation_masks, train = [], neural_base.train_module

    def record_mask(loss, examples, validation_mask, *rest):
        validation_masks.append(validation_mask)
        return train(loss, examples, validation_mask, *rest)

    monkeypatch.setattr(neural_base, "train_module", record_mask)
    return validation_masks


@pytest.mark.parametrize("name", NETWORKS)
def test_early_stopping_holds_out_whole_tumors(name, validation_masks):
    rows = np.tile(np.arange(0, len(X), 2), 3)
    make(name, validation_fraction=0.3, max_epochs=1).fit(X.iloc[rows], Y.iloc[rows])
    by_copy = validation_masks[0][: len(rows)].reshape(3, -1)
    assert by_copy.any()
    assert (by_copy == by_copy[0]).all()


@every_estimator
def test_missing_ids_are_singleton_tumors(name):
    texts = [*SENTENCES.values(), "see prior report"]
    together = answers(fitted(name), texts, groups=["A", None, None, ""])
    assert_same(
        together,
        np.concatenate([answers(fitted(name), make_single_reports([text])) for text in texts]),
    )


@every_classifier
def test_rare_class_is_not_held_out(name, validation_masks):
    texts = ["breast, ductal carcinoma"] * 10 + ["lung, adenocarcinoma"] * 10 + ["kaposi sarcoma"]
    y = [8500] * 10 + [8140] * 10 + [9140]
    model = make(name, min_tumors=1, validation_fraction=0.3)
    model.fit(texts, y, groups=range(21))
    assert model.classes_.tolist() == [8140, 8500, *[8720] * (name in CODE_BOOK_CLASSIFIERS), 9140]
    if validation_masks:  # a tiny network is too weak to learn a code from one report
        assert validation_masks[0].any()
        assert not validation_masks[0][20]
    elif name != "AutoCoder":  # which draws its calibration tumors without regard to their codes
        assert model.predict(make_single_reports(texts[-1:])).tolist() == [9140]


@every_classifier
@pytest.mark.parametrize("cls", [int, float, str])
def test_predict_preserves_label_type(name, cls):
    y = [cls(code) for code in Y["histology"]]
    predicted = make(name).fit(X, y).predict(X).tolist()
    assert predicted == y
    assert {type(label) for label in predicted} == {cls}


@every_classifier
@pytest.mark.filterwarnings("ignore:Too few calibration tumors")
def test_calibration_matches_classes_by_label(name):
    model = make(name).fit(X, Y["subsite"].replace("C44.9", "C18.7"))
    new, labels = make_reports(90)
    coder = AutoCoder(FrozenEstimator(model), target_accuracy=0.5)
    coder.fit(new[::2], labels["subsite"][::2].replace("C44.9", "C61.9"))
    assert coder.predict(X).tolist() == model.predict(X).tolist()
    curve = coder.coverage_curve().query("task == 'subsite'")
    # The reranker gives the skin reports the book's code, which is never accepted.
    expected = [2 / 3, 1] if name == "TermReranker" else [1, 2 / 3]
    assert curve.iloc[-1][["coverage", "accuracy"]].tolist() == pytest.approx(expected)


@every_classifier
def test_parent_code_is_separate_class(name):
    y = Y["subsite"].replace({"C34.1": "C50", "C44.9": "C50.4"})
    model = make(name).fit(X, y)
    book_codes = ["C34.1", "C44.9"] if name in CODE_BOOK_CLASSIFIERS else []
    assert model.classes_.tolist() == [*book_codes, "C50", "C50.4", "C50.9"]
    # These labels contradict the named organs, and the reranker follows the names.
    assert (model.estimator_ if name == "TermReranker" else model).predict(X).tolist() == y.tolist()
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@every_classifier
@pytest.mark.parametrize(
    "spellings", [("8070/3", "80703"), ("M8070/3", "M-8070/3"), ("C341", "c34.1"), (8500, "8500")]
)
@pytest.mark.filterwarnings("ignore::skpath.exceptions.SkpathWarning")
def test_spellings_of_one_code_are_one_class(name, spellings):
    model = make(name).fit(X, [spellings[0]] * 18 + [spellings[1]] * 18)
    assert sum(label in spellings for label in model.classes_.tolist()) == 1


@every_classifier
def test_score_matches_codes_across_spellings(name):
    assert fitted(name).score(X, Y.assign(subsite=Y["subsite"].str.replace(".", ""))) == 1


def test_normalize_codes_unifies_spellings():
    with pytest.warns(UserWarning, match="row 4"):
        codes = icdo.normalize_codes(
            ["8070/3", "80703", "M8070/3", "M-8070/3", "pending"], "histology"
        )
    assert len(set(codes[:4])) == 1
    assert pd.isna(codes[4])
    assert list(icdo.normalize_codes(["C341", "c34.1"], "subsite")) == ["C34.1", "C34.1"]


@every_estimator
def test_output_is_independent_of_padding(name):
    batched = answers(
        fitted(name), make_single_reports(["melanoma", "breast core slide 1 .\n" * 100])
    )
    assert_same(batched[:1], answers(fitted(name), make_single_reports(["melanoma"])))


@every_classifier
def test_reports_without_words_give_finite_probabilities(name):
    texts = ["", "  \n", "***", "colon adenocarcinoma"]
    model = make(name).fit(X.assign(text=texts + X["text"].tolist()[4:]), Y)
    assert all(np.isfinite(epoch["train_loss"]) for epoch in getattr(model, "history_", []))
    for reports in (
        make_single_reports(texts),
        make_single_reports(texts[:1]),
        make_single_reports(texts).assign(tumor_id="A"),
    ):
        np.testing.assert_allclose(answers(model, reports).sum(axis=1), 2)


@pytest.mark.parametrize("context", ["attention", "gru"])
def test_crf_fits_with_missing_labels(context):
    rows = np.repeat(np.arange(0, len(X), 2), 3)
    y = Y["subsite"].iloc[rows].mask(np.arange(len(rows)) % 3 == 1)
    model = make("CaseContextClassifier", context=context, crf=True).fit(X.iloc[rows], y)
    assert np.isfinite(model.history_[-1]["train_loss"])
    assert model.predict(X).tolist() == Y["subsite"].tolist()


@every_estimator
def test_output_preserves_row_order(name):
    rows = [2, 0, 3, 4, 1]
    shuffled = X.iloc[rows].assign(tumor_id=list("BABCA")).set_axis([9, 2, 2, 7, 0])
    model = fitted(name)
    assert_same(answers(model, shuffled), answers(model, X[:5])[rows])
    if name in CLASSIFIERS:
        pd.testing.assert_frame_equal(
            model.predict(shuffled), Y.iloc[rows].set_axis(shuffled.index)
        )


def test_results_do_not_depend_on_the_hash_seed():
    script = (
        "import joblib, tests.estimators as e\n"
        "for name in e.NAMES:\n"
        "    words = list(getattr(e.fitted(name), 'vocabulary_', {}).items())\n"
        "    print(name, joblib.hash([words, e.answers(e.fitted(name), e.X).tolist()]))"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=Path(__file__).parents[1],
            env={**os.environ, "PYTHONHASHSEED": seed},
            text=True,
        ).splitlines()
        for seed in ("1", "2")
    )
    assert len(first) == len(NAMES)
    assert first == second


@every_estimator
def test_long_report_is_not_truncated(name):
    filler = "slide " * 20_000
    reports = make_single_reports([filler + sentence for sentence in [*SENTENCES.values(), ""]])
    *outputs, filler_output = answers(fitted(name), reports)
    assert all(np.any(output != filler_output) for output in outputs)
    # These two are too small to learn to ignore the filler.
    if name in CLASSIFIERS and name not in ("HiSANClassifier", "TransformerClassifier"):
        assert fitted(name).predict(reports[:3])["subsite"].tolist() == list(SENTENCES)


@every_estimator
def test_frame_is_iterated_by_row(name):
    assert len(answers(fitted(name), X[:3])) == 3
