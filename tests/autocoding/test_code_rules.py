from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator

from skpath import datasets
from skpath._validation import encode_labels
from skpath.autocoding import NOT_APPLICABLE, CodeRules, _reasons
from skpath.terminology import TermClassifier
from tests.autocoding.helpers import (
    BOOK,
    BREAST,
    LABELS,
    PROSTATE,
    TASKS,
    fit_coder,
    make_corpus,
)


def test_inapplicable_task_is_blank_and_does_not_block_auto(coder):
    table = coder.triage([PROSTATE, BREAST])
    assert table["auto"].all()
    assert table["laterality"].isna().tolist() == [True, False]
    assert table["laterality_auto"].tolist() == [False, True]
    assert table["laterality_reason"].tolist() == [NOT_APPLICABLE, ""]
    assert coder.thresholds().set_index("task").loc["auto", "n_tumors"] == 80


def test_rarely_labeled_task_blocks_auto_unless_optional(coder):
    coder = copy(coder)
    code_rules = replace(coder.rules_.code_rules, optional_tasks=[])
    coder.rules_ = replace(coder.rules_, code_rules=code_rules)
    row = coder.triage([PROSTATE]).loc[0]
    assert row[["laterality_reason", "auto"]].tolist() == [_reasons.RARELY_LABELED, False]


def test_histology_is_required_even_where_rarely_labeled():
    coder = fit_coder(*make_corpus(400, LABELS | {PROSTATE: ("C61.9", None, None)}))
    row = coder.triage([PROSTATE]).loc[0]
    assert row["subsite"] == "C61.9"
    assert row["histology_reason"] not in ("", NOT_APPLICABLE)
    assert not row["auto"]


def test_uniformly_sparse_task_applies_to_every_site():
    X, y = make_corpus(2100)
    y = y[["subsite"]].assign(grade=np.where(np.arange(2100) % 21 == 0, "2", None))
    assert fit_coder(X, y, target_accuracy=0.7).triage(list(LABELS))["grade_auto"].all()


@pytest.mark.parametrize(
    ("codes", "reasons"),
    [
        (("C50.9", 8500, "3"), ["", "", ""]),
        (("C50.9", 8500, "0"), [_reasons.UNLISTED_COMBINATION] * 3),
        (("C34.9", 8500, "3"), [_reasons.UNLISTED_COMBINATION] * 3),
        (("C50.9", "not cancer", "3"), ["", _reasons.NOT_A_CODE, ""]),
    ],
)
def test_validation_list_checks_triples(codes, reasons):
    _, y = make_corpus(10, {"a": codes, "b": ("C61.9", 8140, "3")}, [*TASKS[:2], "behavior"])
    tasks, labels = encode_labels(y, len(y))
    rules = CodeRules.from_labels(tasks, labels, [np.zeros(0, int)] * 3, BOOK)
    actual = np.full(3, "", dtype=object)
    for mask, reason in rules.iter_violations(tasks, labels[:1]):
        actual[mask[0]] = reason
    assert actual.tolist() == reasons


def test_code_known_only_from_book_is_never_accepted():
    X, y = make_corpus(400)
    coder = fit_coder(X, y[TASKS[:2]], TermClassifier(datasets.make_code_book()))
    table = coder.triage([BREAST.replace("ductal", "lobular"), BREAST])
    assert table["histology"].tolist() == [8520, 8500]
    assert table["histology_auto"].tolist() == [False, True]
    assert coder.rules().set_index("rule").loc["The codes are in the validation list", "in_force"]


@pytest.mark.filterwarnings("ignore:Too few calibration tumors")
def test_calibration_does_not_make_book_codes_acceptable():
    X, y = make_corpus(100, {BREAST: ("C50.9", "8500", "3")}, [*TASKS[:2], "behavior"])
    coder = fit_coder(X, y, FrozenEstimator(TermClassifier(datasets.make_code_book()).fit()))
    assert not coder.triage([BREAST]).filter(like="auto").any(axis=None)
