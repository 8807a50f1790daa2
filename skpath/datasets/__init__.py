"""Real reports from TCGA, and a synthetic registry for examples and tests.

Scores on the synthetic registry are never a measure of accuracy.
"""

from skpath.datasets._code_book import make_code_book
from skpath.datasets._registry import make_registry
from skpath.datasets._tcga import fetch_tcga

__all__ = ["fetch_tcga", "make_code_book", "make_registry"]
