"""The log-linear model of `TermReranker`. Its weights are shared by all codes of a kind."""

from collections.abc import Iterator

import numpy as np

# Fitted by benchmarks/reranker.py, on out-of-fold predictions for TCGA's train rows.
WEIGHTS: dict[str, dict[str, float]] = {
    "subsite": {
        "unseen": 2.29,
        "log_count": -0.17,
        "underuse": -0.0,
        "compatibility": 0.83,
        "estimator": 0.9,
        "estimator_rare": -0.43,
        "estimator_confident": -0.36,
        "terms": 0.49,
        "terms_rare": -0.16,
        "terms_confident": -0.27,
        "names": 0.0,
        "names_rare": 0.68,
        "names_unseen": 0.29,
        "parent_rare": 0.7,
        "parent_names_rare": 2.83,
    },
    "histology": {
        "unseen": 2.42,
        "log_count": 0.14,
        "underuse": 0.35,
        "compatibility": 0.53,
        "estimator": 1.17,
        "estimator_rare": -0.22,
        "estimator_confident": -0.69,
        "terms": 0.22,
        "terms_rare": 0.27,
        "terms_confident": -0.15,
        "names": 0.17,
        "names_rare": 0.31,
        "names_unseen": 1.27,
        "parent_rare": -0.76,
        "parent_names_rare": 1.12,
    },
    "behavior": {"estimator": 0.5, "terms": 0.5, "compatibility": 1.0},
}

_MIN_PROBABILITY, _MIN_NAME_PROBABILITY, _MIN_COMPATIBILITY = 1e-4, 1e-2, 0.02
_CONFIDENT_LOG_PROBA = -3.0
_RARE_COUNT = 5


def iter_features(
    probabilities: list[np.ndarray],
    compatibility: np.ndarray,
    class_counts: np.ndarray,
    name_counts: np.ndarray,
    parents: np.ndarray,
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the name and values of each feature. The values broadcast to (reports, classes).

    `probabilities` are those of the estimator, of the fitted terms, and of the names alone.
    `compatibility` is the probability that the other task's code goes with each class. The counts
    are of the training patients that have each class as their label, and by the names alone.
    `parents` numbers each class's site or histology group.
    """
    estimator_proba, term_proba, name_proba = probabilities
    rarity = (_RARE_COUNT / (_RARE_COUNT + class_counts)).astype(np.float32)
    is_unseen = (class_counts == 0).astype(np.float32)
    yield "unseen", is_unseen
    yield "log_count", np.log1p(class_counts)
    # A code that reports name, but that the registry does not use.
    yield "underuse", np.minimum(np.log1p(class_counts) - np.log1p(name_counts), 0)
    yield "compatibility", np.log(compatibility + _MIN_COMPATIBILITY)
    for name, proba in (("estimator", estimator_proba), ("terms", term_proba)):
        support = np.log1p(proba / _MIN_PROBABILITY)
        yield name, support
        yield f"{name}_rare", support * rarity
        confident = support + np.float32(np.log(_MIN_PROBABILITY) - _CONFIDENT_LOG_PROBA)
        yield f"{name}_confident", np.maximum(confident, 0)
    support = np.log1p(name_proba / _MIN_NAME_PROBABILITY)
    yield "names", support
    yield "names_rare", support * rarity
    yield "names_unseen", support * is_unseen
    membership = np.eye(parents.max() + 1, dtype=np.float32)[parents]
    parent_rarity = _RARE_COUNT / (_RARE_COUNT + class_counts @ membership)
    yield "parent_rare", parent_rarity[parents]
    yield "parent_names_rare", (name_proba @ membership * parent_rarity)[:, parents]
