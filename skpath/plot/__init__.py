"""Plots of models and their errors. Each function takes `ax=` and returns it.

They need Matplotlib, which the ``plot`` extra installs.
"""

from skpath.plot._curves import coverage, history, search_curve
from skpath.plot._errors import confusions, f1_by_frequency
from skpath.plot._maps import embedding_map, trajectory

__all__ = [
    "confusions",
    "coverage",
    "embedding_map",
    "f1_by_frequency",
    "history",
    "search_curve",
    "trajectory",
]
