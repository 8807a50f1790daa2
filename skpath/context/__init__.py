"""Classifiers that read the reports of a tumor together."""

from skpath.context._classifier import CaseContextClassifier
from skpath.context._evidence import EvidenceFilter

__all__ = ["CaseContextClassifier", "EvidenceFilter"]
