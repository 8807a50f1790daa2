"""Scorers for scikit-learn's searches and cross-validation."""

from collections.abc import Hashable
from inspect import signature
from typing import Any, ClassVar

from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import UNUSED, get_routing_for_object

from skpath._utils import check_choice
from skpath.metrics._scores import METRICS, compute_mean_score


class Scorer(BaseEstimator):
    """The return type of `scorer`. The base class provides a repr and ``set_score_request``."""

    __metadata_request__score: ClassVar = {
        "estimator": UNUSED,
        "sample_weight": True,
        "groups": True,
    }

    def __init__(self, name: str, task: Hashable = None) -> None:
        self.name = name
        self.task = task

    def score(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> float:
        """Score the estimator's predictions, passing it `groups` if it accepts them."""
        ids = {"groups": groups} if groups is not None and _accepts_groups(estimator) else {}
        return compute_mean_score(
            self.name, y, estimator.predict(X, **ids), sample_weight, self.task
        )

    __call__ = score

    def _accept_sample_weight(self) -> bool:
        # A multi-metric search calls this on each scorer when metadata routing is off.
        return True


def _accepts_groups(estimator: Any) -> bool:
    return "groups" in signature(estimator.predict).parameters or bool(
        get_routing_for_object(estimator).consumes("predict", ["groups"])
    )


def scorer(name: str, task: Hashable = None) -> Scorer:
    """Make a ``scoring=`` argument that supports several tasks and missing labels.

    Parameters
    ----------
    name : {"accuracy", "micro_f1", "macro_f1"}
        The score, as in `report`: from 0 to 1, on the labeled rows.
    task : str, optional
        The task to score. By default, the mean over the tasks that have a labeled row.

    Returns
    -------
    scorer : callable
        ``scorer(estimator, X, y, sample_weight=None, groups=None)``. Under metadata routing it
        requests both `sample_weight` and `groups`.
    """
    check_choice("name", name, METRICS)
    return Scorer(name, task)
