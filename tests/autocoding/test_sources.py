import numpy as np
import pandas as pd
import pytest

from skpath import CaseContextClassifier, NaiveBayesClassifier
from skpath.autocoding import _reasons
from skpath.exceptions import InputError
from tests.autocoding.helpers import (
    BREAST,
    ScriptedClassifier,
    fit_coder,
    make_corpus,
    triage_texts,
    write_logits,
)


def fit_with_extra_rows(count, error_rate=0.0, sources="North", **columns):
    """Fit on 1,000 rows that are predicted correctly, and `count` rows of the source South."""
    extra = pd.DataFrame({"source": "South", **columns}, index=range(count))
    X = pd.concat([pd.DataFrame({"source": sources}, index=range(1000)), extra], ignore_index=True)
    y = (
        ["b"] * 995
        + ["a"] * 5
        + np.where(np.arange(count) % 10 < 10 * error_rate, "a", "b").tolist()
    )
    X["text"] = write_logits([5] * len(X))
    return fit_coder(X, y, ScriptedClassifier(), target_accuracy=0.9)


def get_reasons(coder, sources):
    return triage_texts(coder, ["logit 5"] * len(sources), source=sources)["code_reason"].tolist()


def test_source_must_be_given_in_both_fit_and_triage_or_in_neither(coder):
    sourced = fit_with_extra_rows(0)
    expected = ["", _reasons.NEW_SOURCE, _reasons.NO_SOURCE, _reasons.NO_SOURCE]
    assert get_reasons(sourced, [" North", "West", " ", None]) == expected
    assert sourced.triage(["logit 5"])["code_reason"].item() == _reasons.NO_SOURCE
    table = triage_texts(coder, [BREAST] * 2, source=["", "North"])
    assert table["subsite_reason"].tolist() == ["", _reasons.NEW_SOURCE]


@pytest.mark.parametrize(
    ("count", "columns"),
    [
        (1, {}),
        (1, {"reviewed_tasks": "code"}),
        (300, {"reviewed_tasks": "code"}),
        (300, {"reviewed_tasks": "code", "review_sample": "audit"}),
        (20, {"reviewed_tasks": "code", "review_sample": "batch"}),
    ],
)
def test_source_without_enough_unbiased_rows_is_untrusted(count, columns):
    coder = fit_with_extra_rows(count, **columns)
    assert get_reasons(coder, ["North", "South"]) == ["", _reasons.NEW_SOURCE]


@pytest.mark.parametrize(("error_rate", "reason"), [(0, ""), (0.2, _reasons.NO_THRESHOLD)])
def test_fully_reviewed_source_is_calibrated_on_its_own_rows(error_rate, reason):
    coder = fit_with_extra_rows(200, error_rate, reviewed_tasks="code", review_sample="batch")
    assert get_reasons(coder, ["North", "South"]) == ["", reason]
    assert coder.thresholds()["n_tumors"].tolist() == [200, 200]
    assert coder.thresholds(source="South")["n_tumors"].tolist() == [100, 100]
    with pytest.raises(InputError, match="source has no thresholds"):
        coder.thresholds(source="West")


def test_many_small_sources_are_trusted_together():
    names = [f"Hospital {index % 300}" for index in range(1000)]
    coder = fit_with_extra_rows(1, sources=names, reviewed_tasks="code")
    assert get_reasons(coder, [*names[:300], "South"]) == [""] * 300 + [_reasons.NEW_SOURCE]


def test_source_that_is_significantly_below_target_is_excluded():
    names = [f"Hospital {index % 300}" for index in range(1000)]
    coder = fit_with_extra_rows(25, error_rate=1, sources=names)
    assert get_reasons(coder, [names[0], "South"]) == ["", _reasons.INACCURATE_SOURCE]


@pytest.mark.parametrize("online", [False, True])
def test_untrusted_source_is_not_accepted_through_its_case(online):
    X, _ = make_corpus(200, {BREAST: ("C50.9",), BREAST + " Addendum": ("C50.9",)}, ["code"])
    context = CaseContextClassifier(NaiveBayesClassifier(), "mean", online=online)
    X = X.assign(tumor_id=X.index // 2 + 1, source="North")
    coder = fit_coder(X, ["C50.9"] * 200, context, target_accuracy=0.5)
    for source in ("South", None):
        sources = ["North", source, "North", "North"]
        table = triage_texts(coder, X["text"][:4], source=sources, tumor_id=list("AAAB"))
        assert table["auto"].tolist() == [online, False, False, True]
        assert table["code_reason"][2] == _reasons.UNTRUSTED_SOURCE_IN_CASE
