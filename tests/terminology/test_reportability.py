from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from skpath import load, save
from skpath.exceptions import InputError
from skpath.terminology import ReportabilityClassifier
from skpath.terminology._reportability import _count_allowed_misses

HARD_CASES = Path(__file__).parents[2] / "benchmarks" / "data" / "hard_cases.csv"


def make_reports(count):
    """Return distinct texts in a wording that the lexicon lacks, and whether each is reportable."""
    texts = [f"probe n{row} zeigt {'krebs' if row % 2 else 'narbe'}" for row in range(count)]
    return texts, np.arange(count) % 2 == 1


def test_rule_screens_the_hard_cases():
    cases = pd.read_csv(HARD_CASES)
    predicted = ReportabilityClassifier().fit().predict(cases["text"])
    is_negative = cases["kind"] == "not_reportable"
    is_uncertain = cases["kind"] == "uncertain"
    assert predicted[~is_negative & ~is_uncertain].all()
    assert predicted[is_uncertain].mean() > 0.9
    assert predicted[is_negative].mean() < 0.07


def test_tumor_that_is_described_but_not_typed_is_reportable():
    texts = [
        "Spindle cell neoplasm. The tumor is 5 cm.",
        "Lipoma. Tumor size: 5 cm. Tumor is soft.",
    ]
    assert ReportabilityClassifier().fit().predict(texts).tolist() == [True, False]


@pytest.mark.parametrize(
    "convert",
    [
        lambda flags: flags,
        lambda flags: np.where(flags, "Yes", "No"),
        lambda flags: np.where(flags, "8140/3", "not cancer"),
        lambda flags: pd.DataFrame(
            {"subsite": np.where(flags, "C18.9", "Not cancer"), "laterality": "0"}
        ),
    ],
)
def test_labels_teach_new_wording_and_keep_the_rule(convert):
    texts, flags = make_reports(40)
    model = ReportabilityClassifier().fit(texts, convert(flags))
    assert model.predict(["zeigt krebs", "zeigt narbe", "Leukemia."]).tolist() == [
        True,
        False,
        True,
    ]
    assert model.score(texts, convert(flags)) == 1
    assert not model.sensitivity_supported_


def test_labels_of_one_class_leave_the_rule():
    model = ReportabilityClassifier().fit(["Carcinoma.", "Sarcoma."], ["8010", "8800"])
    assert model.predict(["Scar.", "Melanoma."]).tolist() == [False, True]
    assert not model.sensitivity_supported_


def test_threshold_drops_until_held_out_sensitivity_is_supported(tmp_path):
    texts, flags = make_reports(600)
    flags[::10] = True  # a sixth of the reportable reports read like the others
    save(ReportabilityClassifier(target_sensitivity=0.9).fit(texts, flags), tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.sensitivity_supported_
    assert model.threshold_ < 0
    assert model.predict(["probe zeigt narbe"]).tolist() == [True]


@pytest.mark.parametrize("repeated", ["patients", "texts"])
def test_repeated_reports_do_not_support_the_target(repeated):
    texts, flags = make_reports(400)
    X = pd.DataFrame({"text": texts, "patient_id": np.arange(400) + 1})
    assert ReportabilityClassifier(target_sensitivity=0.9).fit(X, flags).sensitivity_supported_
    if repeated == "patients":
        X["patient_id"] = np.arange(400) % 20 + 1
    else:
        X["text"] = texts[:20] * 20
    assert not ReportabilityClassifier(target_sensitivity=0.9).fit(X, flags).sensitivity_supported_


@pytest.mark.parametrize("patient_count", [299, 473, 3000])
def test_allowed_misses_are_the_most_that_the_binomial_test_accepts(patient_count):
    miss_count = _count_allowed_misses(patient_count, 0.99)
    p_values = [
        binomtest(patient_count - misses, patient_count, 0.99, "greater").pvalue
        for misses in (miss_count, miss_count + 1)
    ]
    assert p_values[0] <= 0.05 < p_values[1]


def test_fit_raises_for_an_invalid_target():
    with pytest.raises(InputError, match="target_sensitivity"):
        ReportabilityClassifier(target_sensitivity=99).fit()
