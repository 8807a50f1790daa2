"""Searches and splits that keep patients whole."""

from skpath.model_selection._search import GridSearchCV
from skpath.model_selection._split import TumorKFold, temporal_split

__all__ = ["GridSearchCV", "TumorKFold", "temporal_split"]
