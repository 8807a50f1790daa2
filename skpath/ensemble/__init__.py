"""Weighted means of classifiers."""

from skpath.ensemble._voting import EnsembleClassifier

__all__ = ["EnsembleClassifier"]
