"""Text digests, and the groups that splits keep together."""

import numpy as np
import pandas as pd
import pytest

from skpath import TumorKFold, datasets, temporal_split
from skpath._meta import predict_out_of_fold
from skpath._text import EMPTY_DIGEST, compute_split_groups, compute_text_digests
from skpath._validation import check_reports, encode_labels
from skpath.linear_model import NaiveBayesClassifier

REGISTRY = datasets.make_registry(60, random_state=0)[["text", "tumor_id", "date", "site"]]
COVER_PAGES = REGISTRY.drop_duplicates("tumor_id").assign(text="Surgical pathology. Page 1 of 2.")
NEAR_COPIES = REGISTRY.assign(text=REGISTRY["text"].str.upper().str.replace(" ", "  "))
CORPORA = {
    "new IDs": [REGISTRY, NEAR_COPIES.assign(tumor_id="copy " + REGISTRY["tumor_id"])],
    "copies without IDs": [REGISTRY, NEAR_COPIES.assign(tumor_id=None)],
    "no IDs": [REGISTRY.assign(tumor_id=None)] * 3,
    "partial copies": [REGISTRY, REGISTRY[::2].assign(tumor_id="copy " + REGISTRY["tumor_id"])],
    "many copies": [REGISTRY.assign(tumor_id=f"{n} " + REGISTRY["tumor_id"]) for n in range(20)],
}


def count_groups(frames):
    return len(set(compute_split_groups(check_reports(pd.concat(frames)))))


def test_digest_ignores_case_spacing_and_markup_only():
    texts = ["ER+ 3cm", "<p>er +\n3 cm</p>", "ER- 3cm", "3cm ER+", " "]
    original, copy, *others, empty = compute_text_digests(pd.Series(texts))
    assert original == copy == compute_text_digests(pd.Series(texts[:1]))[0]
    assert len({original, *others, empty}) == 4
    assert empty == EMPTY_DIGEST


@pytest.mark.parametrize("name", CORPORA)
def test_copies_stay_on_one_side_of_splits(name):
    X = pd.concat(CORPORA[name], ignore_index=True)
    X["date"] = np.arange(len(X)) * (np.arange(len(X)) % 7 == 0)
    originals = X["text"].str.lower().str.replace("  ", " ").to_numpy()
    for train, test in [*TumorKFold(3).split(X), temporal_split(X, len(X) - 50)]:
        assert set(originals[train]).isdisjoint(originals[test])
    for train, test in TumorKFold(3).split(X["text"].tolist()):
        assert set(originals[train]).isdisjoint(originals[test])


def test_out_of_fold_models_never_see_a_copy():
    X = pd.concat(CORPORA["new IDs"], ignore_index=True)
    reports, training_counts = check_reports(X), []

    def fit(subset, labels):
        training_counts.extend(np.bincount(subset.positions % len(REGISTRY)))
        return NaiveBayesClassifier().fit(subset.frame, tasks.decode_labels(labels))

    tasks, labels = encode_labels(X["site"], reports)
    rows, _ = predict_out_of_fold(fit, reports, tasks, labels, 2, np.random.default_rng(0))
    assert len(rows) == len(X)
    assert set(training_counts) == {0, 2}


def test_boilerplate_joins_no_patients():
    assert count_groups([REGISTRY, COVER_PAGES]) == 60
    assert count_groups([*CORPORA["new IDs"], COVER_PAGES]) == 60
    assert count_groups([REGISTRY, COVER_PAGES.assign(tumor_id=None)]) == 120


def test_stock_sentences_do_not_connect_the_corpus():
    links = [
        COVER_PAGES.assign(text=[f"Stock sentence {(row + shift) // 2}" for row in range(60)])
        for shift in (0, 1)
    ]
    reports = check_reports(pd.concat([REGISTRY, *links]))
    patient_counts = pd.Series(reports.patients).groupby(compute_split_groups(reports)).nunique()
    assert 1 < patient_counts.max() <= 12


def test_too_few_groups_fall_back_to_patients():
    assert len(list(TumorKFold(4).split(["a", "b", "a", "b"]))) == 4
