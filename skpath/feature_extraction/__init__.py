"""Transformers from reports to cleaned text or n-grams."""

from skpath.feature_extraction._cleaner import ReportCleaner
from skpath.feature_extraction._vectorizer import NGramMixin, ReportVectorizer

__all__ = ["NGramMixin", "ReportCleaner", "ReportVectorizer"]
