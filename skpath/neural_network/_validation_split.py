"""Select validation rows without removing a rare class from training."""

import numpy as np

from skpath._validation import MISSING

_MIN_TRAINING_GROUPS = 3


def select_validation_rows(
    groups: np.ndarray, labels: np.ndarray, fraction: float, rng: np.random.Generator
) -> np.ndarray:
    """Return a mask of the rows of about `fraction` of the groups, which may be empty.

    Up to three groups of every class always stay in training, and so does a group without any
    label, which could not be scored.
    """
    rank = rng.permutation(groups.max() + 1)[groups]
    is_eligible = np.isin(rank, rank[(labels != MISSING).any(axis=1)])
    for column in labels.T:
        classes, ranks = np.unique(np.stack([column, rank])[:, column != MISSING], axis=1)
        remaining_count = np.searchsorted(classes, classes, side="right") - np.arange(len(classes))
        is_eligible &= ~np.isin(rank, ranks[remaining_count <= _MIN_TRAINING_GROUPS])
    group_count = int(np.ceil(fraction * (groups.max() + 1)))
    return np.isin(rank, np.unique(rank[is_eligible])[:group_count])
