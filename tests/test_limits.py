"""The largest report and the largest tumor run on every estimator; anything larger raises."""

import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from skpath import CaseContextClassifier
from skpath._validation import check_reports
from tests.estimators import (
    ACCEPTS_OVERSIZED,
    X,
    Y,
    answers,
    every_estimator,
    fit_estimator,
    fitted,
    make,
    make_single_reports,
)

pytestmark = pytest.mark.filterwarnings("ignore:One ID holds")
resource = pytest.importorskip("resource")

LONGEST_REPORT = make_single_reports([("Skin excision: melanoma" + " " * 76 + "\n") * 10_000])
LARGEST_TUMOR = pd.DataFrame({"text": "melanoma", "tumor_id": ["many"] * 1_000})
METHODS = [("mean", False), ("concat", False), ("attention", True), ("gru", True)]


@pytest.fixture(autouse=True)
def check_peak_memory():
    """Assert that the peak RSS stays under 4 GiB, or under the peak of earlier tests."""
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    yield
    limit = 2**32 if sys.platform == "darwin" else 2**22  # bytes there, KiB elsewhere
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss <= max(before, limit)


def append_melanomas(*frames):
    """Return `X` and `y`, with these reports added."""
    reports = pd.concat([X, *frames], ignore_index=True)
    return reports, Y["subsite"].reindex(reports.index, fill_value="C44.9")


@every_estimator
def test_predict_accepts_inputs_at_limits(name):
    assert len(LONGEST_REPORT["text"][0]) == 1_000_000
    output = answers(fitted(name), pd.concat([LONGEST_REPORT, LARGEST_TUMOR]))
    assert len(output) == 1_001
    assert not pd.isna(output).any()


@every_estimator
def test_fit_and_predict_raise_above_input_limits(name):
    longer, larger = (
        LONGEST_REPORT.assign(text=LONGEST_REPORT["text"] + "x"),
        pd.concat([LARGEST_TUMOR, LARGEST_TUMOR[:1]]),
    )
    for reports, limit in ((longer, "1,000,000 characters"), (larger, "1,000 reports")):
        with pytest.raises(ValueError, match=limit):
            fit_estimator(make(name), *append_melanomas(reports))
        if name in ACCEPTS_OVERSIZED:
            assert len(answers(fitted(name), reports)) == len(reports)
            continue
        with pytest.raises(ValueError, match=limit):
            answers(fitted(name), reports)


@pytest.mark.parametrize("online", [False, True])
@pytest.mark.parametrize(("context", "crf"), METHODS)
def test_context_methods_accept_tumor_at_limit(context, crf, online):
    encoder = make("CNNClassifier", max_epochs=1, min_tumors=1)
    model = CaseContextClassifier(encoder, context, crf, online)
    model.set_params(cv=2, max_epochs=1, random_state=0).fit(*append_melanomas(LARGEST_TUMOR))
    np.testing.assert_allclose(model.predict_proba(LARGEST_TUMOR).sum(axis=1), 1)


@pytest.mark.parametrize("name", ["SVMClassifier", "CNNClassifier", "HiSANClassifier"])
def test_concatenated_case_may_exceed_report_limit(name):
    case = pd.concat([LONGEST_REPORT, make_single_reports(["melanoma"])]).assign(tumor_id="long")
    model = CaseContextClassifier(make(name, max_epochs=1), "concat").fit(*append_melanomas(case))
    assert np.isfinite(model.predict_proba(case)).all()


@pytest.mark.parametrize("extra_count", [0, 2_000, 9_000])
def test_take_does_not_copy_chunked_column(extra_count):
    chunks = [
        pd.Series([f"{index:04}" * 500] * 500, dtype="string[pyarrow]") for index in range(20)
    ]
    reports, default = check_reports(pd.concat(chunks)), pa.default_memory_pool()
    pa.set_memory_pool(pool := pa.proxy_memory_pool(default))
    try:
        texts = reports.take(np.array([9_999, 0, 700, *range(701, 701 + extra_count)])).texts
    finally:
        pa.set_memory_pool(default)
    assert [text[:4] for text in texts[:3]] == ["0019", "0000", "0001"]
    assert pool.max_memory() < 1_000_000  # the column has 20,000,000 bytes
