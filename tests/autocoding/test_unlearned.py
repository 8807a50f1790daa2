import numpy as np
import pytest

from skpath import NaiveBayesClassifier, TermReranker, datasets
from skpath._validation import encode_labels
from skpath.autocoding import _reasons
from skpath.autocoding._findings import Findings
from skpath.autocoding._unlearned import select_plausible_terms
from skpath.terminology import load_lexicon
from tests.autocoding.helpers import BREAST, fit_coder, make_corpus


@pytest.mark.parametrize(
    ("stated", "nested", "odds", "expected"),
    [
        (("8500", "8520"), (), 0.01, ("8500", "8520")),
        (("8500", "8520"), (), 0.001, ("8500",)),
        (("8500",), ("8520",), 0.01, ("8500", "8520")),
        (("8500",), ("8520", "8140"), 0.001, ("8500",)),
        (("8520", "8500"), (), 0.001, ("8520", "8500")),
        (("8500", "8540"), (), 0.001, ("8500", "8540")),
    ],
)
def test_secondary_unlearned_term_counts_only_if_plausible(stated, nested, odds, expected):
    tasks, _ = encode_labels(["8500", "8520"], 2)
    row = Findings("affirmed", "invasive", stated[:1], stated, stated + nested, *[()] * 4, False)
    (selected,) = select_plausible_terms([row], [np.log([[1, odds]])], tasks, {"8500"})
    assert selected.histologies == expected


def test_estimator_that_reads_no_terms_cannot_dismiss_one(coder):
    row = coder.triage([f"{BREAST} Comment: focal lobular carcinoma."]).loc[0]
    assert row["histology_reason"] == _reasons.UNLEARNED_HISTOLOGY


def test_lexicon_is_inherited_from_estimator():
    model = TermReranker(NaiveBayesClassifier(), datasets.make_code_book(), load_lexicon())
    coder = fit_coder(*make_corpus(200), model)
    assert coder.lexicon_ is coder.estimator_.lexicon is not None
    assert coder.risk_score_.reads_terms
    assert coder.triage([BREAST])["histology_auto"].item()
