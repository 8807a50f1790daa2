"""Subsample training rows without losing a rare class."""

import numpy as np
import pandas as pd


def subsample_by_class(labels: np.ndarray, max_count: int) -> np.ndarray:
    """Select `max_count` rows, as evenly over the classes as possible, and at least one of each.

    `labels` has shape (rows, tasks). A negative class index is a missing label.
    """
    order = np.random.default_rng(0).permutation(len(labels))  # the callers have no random_state
    ranks = [
        np.where(column < 0, len(labels), pd.Series(column).groupby(column).cumcount())
        for column in labels[order].T
    ]
    rank = np.min(ranks, axis=0)
    return np.sort(order[np.argsort(rank, kind="stable")[: max(max_count, np.sum(rank == 0))]])
