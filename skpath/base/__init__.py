"""The base classes of skpath's estimators, and the types that a subclass receives."""

from skpath._validation import MISSING, Reports, Tasks
from skpath.base._classifier import ReportClassifier
from skpath.base._embedding import EmbeddingMixin
from skpath.base._embedding import OptionalEmbeddingMixin as OptionalEmbeddingMixin
from skpath.base._estimator import ReportEstimator, create_generator
from skpath.base._protocol import ContextScope, TokenAttributions, normalize_log_proba

__all__ = [
    "MISSING",
    "ContextScope",
    "EmbeddingMixin",
    "ReportClassifier",
    "ReportEstimator",
    "Reports",
    "Tasks",
    "TokenAttributions",
    "create_generator",
    "normalize_log_proba",
]
