import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import FunctionTransformer

from skpath import AutoCoder, Pipeline
from skpath.autocoding._split import compute_default_fraction
from skpath.exceptions import SkpathWarning
from tests.autocoding.helpers import ScriptedClassifier, fit_coder, make_scripted, write_logits


def fit_scripted(X, estimator=None):
    y = np.where(np.arange(len(X)) % 100 == 7, "a", "b")
    return fit_coder(X, y, estimator or ScriptedClassifier(), target_accuracy=0.5)


def test_calibration_holds_out_whole_patients():
    rows = np.arange(2000)
    X = pd.DataFrame({"text": write_logits([5] * 2000), "patient_id": rows % 500 + 1})
    coder = fit_scripted(X.assign(tumor_id=rows % 3 + 1))
    assert coder.estimator_.training_frame_["patient_id"].value_counts().tolist() == [4] * 400
    assert coder.thresholds()["n_tumors"].tolist() == [100, 100]


@pytest.mark.parametrize("has_ids", [False, True])
def test_copies_stay_on_one_side_and_count_once(has_ids):
    texts = write_logits([5] * 200)
    X = pd.DataFrame({"text": texts + texts[:100] * 2})
    coder = fit_scripted(X.assign(tumor_id=X.index + 1) if has_ids else X)
    training_counts = coder.estimator_.training_frame_["text"].value_counts()
    assert training_counts.to_dict().items() <= X["text"].value_counts().to_dict().items()
    assert len(training_counts) == 160
    counts = coder.calibrations_[0][0].single_report_candidates.acceptance_counts[0]
    assert counts.code_count[-1] == counts.patient_count[-1] == 40


def test_split_keeps_tumors_that_a_pipeline_step_assigns():
    X = pd.DataFrame({"text": write_logits([5] * 400), "case": np.arange(400) % 100 + 1})
    step = FunctionTransformer(lambda frame: frame.assign(tumor_id=frame["case"]))
    coder = fit_scripted(X, Pipeline([("ids", step), ("classify", ScriptedClassifier())]))
    assert coder.estimator_[-1].training_frame_["tumor_id"].value_counts().tolist() == [4] * 80


@pytest.mark.parametrize(("sample", "tumor_count"), [("", 20), ("audit", 20), ("batch", 40)])
def test_reviewed_patients_calibrate_only_from_a_full_batch(sample, tumor_count):
    X = pd.DataFrame({"text": write_logits([5] * 400), "tumor_id": np.arange(400) // 2 + 1})
    X["reviewed_tasks"] = [None] * 200 + ["code", ""] * 100
    coder = fit_scripted(X.assign(review_sample=sample))
    assert coder.thresholds()["n_tumors"].tolist() == [tumor_count] * 2
    assert (coder.estimator_.training_frame_["tumor_id"].gt(100).sum() == 200) == (
        sample != "batch"
    )


def test_fit_warns_if_every_patient_was_selected_for_review():
    X = pd.DataFrame({"text": write_logits([5] * 200), "reviewed_tasks": "code"})
    with pytest.warns(SkpathWarning, match="Too few|none can calibrate") as caught:
        AutoCoder(make_scripted()).fit(X, ["b"] * 200)
    assert "drop the column reviewed_tasks" in str(caught[0].message)


def test_sample_weight_reaches_estimator_and_zero_removes_row():
    X = write_logits([5] * 200)
    coder = AutoCoder(ScriptedClassifier(), 0.5, random_state=0)
    coder.fit(X, ["a", "b"] * 100, sample_weight=[0] * 100 + [2] * 100)
    assert set(coder.estimator_.training_frame_["text"]) < set(X[100:])
    assert coder.thresholds()["n_tumors"].tolist() == [30, 30]


@pytest.mark.parametrize(("count", "expected"), [(100, 0.3), (12_000, 0.25), (10**6, 0.2)])
def test_default_fraction_is_larger_for_small_corpus(count, expected):
    assert compute_default_fraction(count) == expected
