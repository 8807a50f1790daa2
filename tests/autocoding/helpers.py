"""Small corpora and scripted classifiers for the tests of AutoCoder."""

from itertools import product
from string import ascii_lowercase

import numpy as np
import pandas as pd
from scipy.special import log_softmax
from sklearn.frozen import FrozenEstimator

from skpath import AutoCoder, NaiveBayesClassifier, icdo
from skpath.base import ReportClassifier

TASKS = ["subsite", "histology", "laterality"]
BREAST = "Left breast, biopsy of the mass: invasive ductal carcinoma."
LUNG = "Right lung, biopsy of the mass: squamous cell carcinoma."
PROSTATE = "Prostate, biopsy of the mass: adenocarcinoma."
LABELS = {
    BREAST: ("C50.9", 8500, "2"),
    BREAST.replace("Left", "Right"): ("C50.9", 8500, "1"),
    LUNG: ("C34.9", 8070, "1"),
    PROSTATE: ("C61.9", 8140, None),
}
BOOK = icdo.CodeBook(
    site_groups=[
        {"subsites": ["C50.9"], "histologies": ["8500/3"]},
        {"subsites": ["C34.9", "C61.9"], "histologies": ["8070/3", "8140/3"]},
    ]
)
WORDS = ["zq" + "".join(letters) for letters in product(ascii_lowercase, repeat=3)]


def make_corpus(count, labels=LABELS, tasks=TASKS, start=0):
    """Cycle through `labels`. A word that occurs once makes each report distinct."""
    templates = [list(labels)[row % len(labels)] for row in range(count)]
    texts = [f"{text} {word}" for text, word in zip(templates, WORDS[start:], strict=False)]
    X = pd.DataFrame({"text": texts, "tumor_id": [f"ID{start + row}X" for row in range(count)]})
    return X, pd.DataFrame([labels[text] for text in templates], columns=tasks)


def fit_coder(X, y, estimator=None, **parameters):
    parameters = {"target_accuracy": 0.8, "calibration_size": 0.2, "random_state": 0} | parameters
    return AutoCoder(estimator or NaiveBayesClassifier(), **parameters).fit(X, y)


def triage_texts(coder, texts, **columns):
    return coder.triage(pd.DataFrame({"text": texts, **columns}))


class ScriptedClassifier(ReportClassifier):
    """Read "logit 1.5" as the log-odds of the second class."""

    def _fit(self, reports, labels):
        self.training_frame_ = reports.frame

    def compute_log_proba(self, reports):
        logits = np.array([[0, float(text.split()[1])] for text in reports.texts])
        return [log_softmax(logits, axis=1)] * len(self.tasks_.names)


def make_scripted(y=("a", "b")):
    return FrozenEstimator(ScriptedClassifier().fit(["logit 0"] * 2, y))


def write_logits(logits):
    return [f"logit {logit} {word}" for logit, word in zip(logits, WORDS, strict=False)]
