"""Combine a classifier's probabilities with the terms that a report affirms."""

from skpath.reranking._reranker import TermReranker

__all__ = ["TermReranker"]
