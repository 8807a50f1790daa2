"""`EnsembleClassifier`."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy.special import logsumexp
from sklearn.utils import Bunch

from skpath._meta import (
    add_frozen_classes,
    compute_subestimator_attributions,
    extend_tasks,
    fit_subestimator,
    match_classes,
    predict_subestimator,
    unwrap_classifier,
)
from skpath._text import cache_texts
from skpath._utils import check_number
from skpath._validation import Reports, count_classes
from skpath.base import (
    OptionalEmbeddingMixin,
    TokenAttributions,
    create_generator,
)
from skpath.ensemble._members import BaseEnsemble
from skpath.exceptions import InputError
from skpath.icdo import infer_task_kind


class EnsembleClassifier(OptionalEmbeddingMixin, BaseEnsemble):
    """Average the log-probabilities of several classifiers, task by task.

    A member's parameters are prefixed by its name, as in ``set_params(svm__C=10)``. The prefix
    ``all__`` sets a parameter on every member that has it. `transform` concatenates the
    embeddings of the neural members.

    Parameters
    ----------
    estimators : list of (str, classifier)
        skpath classifiers, or scikit-learn text classifiers with `predict_proba`. Members without
        a `random_state` get different seeds. One in `FrozenEstimator` is not refitted, and has no
        weight for codes that it does not know.
    weights : list of float, or dict of task to list of float, optional
        Each member's weight, for all tasks or for some. Equal by default.
    rare_boost : float, default=0.0
        In tasks of ICD-O-3 codes, divide each probability by its code's training frequency to this
        power, which trades a little accuracy on common codes for recall on rare ones.
    n_jobs : int, optional
        How many members to fit or run at once, through joblib.
    random_state : int or RandomState, optional
        Seeds the members that have no seed.

    Attributes
    ----------
    classes_ : ndarray or list of ndarray
        The labels of each task.
    estimators_ : list of classifiers
        The fitted members.
    named_estimators_ : Bunch
        The same, by name.

    Examples
    --------
    >>> from skpath import EnsembleClassifier, NaiveBayesClassifier, SVMClassifier
    >>> model = EnsembleClassifier([("svm", SVMClassifier()), ("nb", NaiveBayesClassifier())])
    >>> model = model.set_params(all__min_tumors=1).fit(["Breast", "Lung"], ["C50.9", "C34.9"])
    >>> model.predict(["lung"]).tolist()
    ['C34.9']
    """

    def __init__(
        self,
        estimators: Sequence[tuple[str, Any]],
        *,
        weights: Any = None,
        rare_boost: float = 0.0,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimators = estimators
        self.weights = weights
        self.rare_boost = rare_boost
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def named_estimators_(self) -> Bunch:
        """The fitted members, by name."""
        return Bunch(**dict(zip(self.names_, self.estimators_, strict=True)))

    def _fit(self, reports: Reports, labels: np.ndarray) -> None:
        self.names_ = self._check_members()
        check_number("rare_boost", self.rare_boost, "[0, 1]")
        self.weights_ = np.array([self._compute_task_weights(task) for task in self.tasks_.names])
        members = [member for _, member in self.estimators]
        for member in members:
            self.tasks_, labels = add_frozen_classes(self.tasks_, labels, member)
        seeds = create_generator(self.random_state).integers(2**30, size=len(members)).tolist()
        self.estimators_ = Parallel(self.n_jobs)(
            delayed(fit_subestimator)(
                member,
                reports.frame,
                self.tasks_,
                labels,
                seed,
                reports.weights,
                self._create_subtask(name),
            )
            for (name, member), seed in zip(self.estimators, seeds, strict=True)
        )
        for member in self.estimators_:  # a code book may add classes that `y` lacks
            member_tasks = unwrap_classifier(member)[1].tasks_
            self.tasks_, labels = extend_tasks(self.tasks_, labels, member_tasks)
        powers = [self.rare_boost * bool(infer_task_kind(task)) for task in self.tasks_.classes]
        self.boosts_ = [
            (-power * np.log(np.maximum(counts, 1))).astype(np.float32)
            for power, counts in zip(powers, count_classes(self.tasks_, labels), strict=True)
        ]

    def _count_subtasks(self) -> int:
        return len(self._get_named_members())

    def _compute_task_weights(self, task: Any) -> np.ndarray:
        given = self.weights
        if isinstance(given, Mapping):
            if unknown_tasks := [name for name in given if name not in self.tasks_.names]:
                raise InputError(
                    f"weights names {unknown_tasks}, but y has {self.tasks_.names}.",
                    parameter="weights",
                )
            given = given.get(task)
        cells = np.asarray([1] * len(self.names_) if given is None else given, dtype=object)
        weights = np.array(
            [cell if isinstance(cell, Real) else np.nan for cell in cells.flat], float
        )
        has_valid_shape = cells.shape == (len(self.names_),)
        if not (has_valid_shape and weights.min() >= 0 and 0 < weights.sum() < np.inf):
            raise InputError(
                f"weights must be {len(self.names_)} numbers, one for each member, none negative "
                f"and not all zero; got {given!r}.",
                parameter="weights",
            )
        return weights / weights.sum()

    def _compute_class_weights(self) -> list[np.ndarray]:
        """Return each task's (members, classes) weights, near zero for a member's unknown classes.

        Otherwise a frozen member would rule out every code that is newer than it.
        """
        masks = [np.zeros((len(self.names_), size + 1), dtype=bool) for size in self.tasks_.sizes]
        for member, model in enumerate(self.estimators_):
            matches = match_classes(self.tasks_, unwrap_classifier(model)[1].tasks_)
            for mask, (_, indices) in zip(masks, matches, strict=True):
                mask[member, indices] = True
        weights = [
            member_weights[:, None] * np.where(mask[:, :-1], 1, 1e-12)
            for member_weights, mask in zip(self.weights_, masks, strict=True)
        ]
        return [(task / task.sum(axis=0)).astype(np.float32) for task in weights]

    def predict_with_embeddings(
        self, reports: Reports
    ) -> tuple[list[np.ndarray], np.ndarray | None]:
        log_proba, embeddings = self._combine(reports, keep_embeddings=True)
        return log_proba, np.hstack(embeddings) if embeddings else None

    def compute_log_proba(self, reports: Reports) -> list[np.ndarray]:
        return self._combine(reports, keep_embeddings=False)[0]

    @cache_texts()
    def _combine(
        self, reports: Reports, keep_embeddings: bool
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        outputs = Parallel(self.n_jobs)(
            delayed(predict_subestimator)(member, reports, self.tasks_)
            for member in self.estimators_
        )
        totals = [np.zeros((len(reports), size), np.float32) for size in self.tasks_.sizes]
        all_embeddings = []
        class_weights = self._compute_class_weights()
        for member, (log_proba, embeddings) in enumerate(outputs):
            for total, weights, scores in zip(totals, class_weights, log_proba, strict=True):
                total += weights[member] * scores
            if keep_embeddings and embeddings is not None:
                all_embeddings.append(embeddings)
        for total, boost in zip(totals, self.boosts_, strict=True):
            total += boost
            total -= logsumexp(total, axis=1, keepdims=True)
        return totals, all_embeddings

    def get_subestimator_templates(self) -> list[Any]:
        return [member for _, member in self._get_named_members()]

    def get_subestimators(self) -> list[Any]:
        return list(self.estimators_)

    def has_embeddings(self) -> bool:
        templates = self.get_subestimator_templates()
        return any(unwrap_classifier(member)[1].has_embeddings() for member in templates)

    @cache_texts()
    def compute_token_attributions(
        self, texts: list[str], class_indices: np.ndarray, alone: bool = False
    ) -> TokenAttributions:
        """Normalize the members' attributions in each report, and return their weighted mean.

        A member's weight is its fraction of the code's probability. The result is rescaled to the
        mean of their norms, so that weak evidence stays weak beside other reports of the case.
        """
        mixed, mean_norms, probabilities = np.float64(0), np.float64(0), np.float64(0)
        for member, weights in zip(self.estimators_, self.weights_.T, strict=True):
            tokens, offsets, member_proba = compute_subestimator_attributions(
                member, texts, self.tasks_, class_indices, alone
            )
            report = np.repeat(np.arange(len(texts)), np.diff(offsets))
            norms = np.sqrt([np.bincount(report, task**2, len(texts)) for task in tokens.T]).T
            mixed = mixed + tokens * _divide(weights * member_proba, norms)[report]
            mean_norms, probabilities = (
                mean_norms + weights * norms,
                probabilities + weights * member_proba,
            )
        return TokenAttributions(
            mixed * _divide(mean_norms, probabilities)[report], offsets, np.asarray(probabilities)
        )


def _divide(numerator: Any, denominator: Any) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.zeros(denominator.shape), where=denominator > 0)
