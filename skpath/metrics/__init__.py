"""Scores, intervals and tests for predicted codes, for one task or several."""

from skpath.metrics._comparison import bootstrap_interval, compare, mcnemar
from skpath.metrics._scorer import Scorer as Scorer
from skpath.metrics._scorer import scorer
from skpath.metrics._scores import Outcome as Outcome
from skpath.metrics._scores import compute_mean_accuracy as compute_mean_accuracy
from skpath.metrics._scores import compute_per_code_f1 as compute_per_code_f1
from skpath.metrics._scores import make_outcome as make_outcome
from skpath.metrics._tables import per_code, report

__all__ = ["bootstrap_interval", "compare", "mcnemar", "per_code", "report", "scorer"]
