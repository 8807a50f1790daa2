"""Linear classifiers over TF-IDF n-grams."""

from skpath.linear_model._base import LinearClassifier
from skpath.linear_model._classes import (
    LogisticClassifier,
    NaiveBayesClassifier,
    SVMClassifier,
)

__all__ = ["LinearClassifier", "LogisticClassifier", "NaiveBayesClassifier", "SVMClassifier"]
