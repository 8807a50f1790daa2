import numpy as np
import pytest

from skpath.autocoding import _reasons
from tests.autocoding.helpers import BREAST, LABELS, fit_coder, make_corpus

BENIGN = "Left breast, biopsy of the mass: fibroadenoma."
SUSPICIOUS = "Left breast, biopsy of the mass: cannot exclude carcinoma."


def fit_with_negatives(count, label):
    X, y = make_corpus(count, LABELS | {BENIGN: (label, label, None)})
    if label is None:
        X["reportable"] = np.where(y["subsite"].isna(), "no", None)
    return fit_coder(X, y)


def test_no_report_leaves_queue_without_labeled_negatives(coder):
    assert coder.triage([BREAST, BENIGN, ""])["reportable"].tolist() == ["yes", "review", "review"]


@pytest.mark.parametrize("label", ["not cancer", None])
def test_labeled_negatives_remove_benign_report_from_queue(label):
    coder = fit_with_negatives(700, label)
    table = coder.triage([BREAST, BENIGN, SUSPICIOUS, ""])
    assert table["reportable"].tolist() == ["yes", "no", "review", "review"]
    assert table["auto"].tolist() == [True, False, False, False]
    assert table["subsite_reason"][1] == _reasons.NOT_REPORTABLE
    assert coder.rules()["in_force"].iloc[-1]
    untrusted = make_corpus(1, {BENIGN: LABELS[BREAST]})[0].assign(source="West")
    assert coder.triage(untrusted)["reportable"].item() == "review"


def test_too_few_labels_do_not_support_sensitivity():
    assert fit_with_negatives(200, "not cancer").triage([BENIGN])["reportable"].item() == "review"


def test_code_accepted_for_unreportable_calibration_report_is_an_error():
    X, y = make_corpus(500, {BREAST: LABELS[BREAST]})
    is_negative = X.index % 10 == 0
    coder = fit_coder(
        X.assign(reportable=np.where(is_negative, "no", "")), y[~is_negative].reindex(X.index)
    )
    assert coder.coverage_curve()["accuracy"].max() < 0.98
