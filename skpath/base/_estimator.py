"""`ReportEstimator`: input validation, metadata requests and the life cycle of a fit."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.callback import CallbackContext, CallbackSupportMixin, with_callbacks
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from skpath._validation import Reports, check_reports
from skpath.exceptions import InputError


class ReportEstimator(CallbackSupportMixin, BaseEstimator):
    """An estimator whose `X` is reports, and whose methods accept and request `groups`."""

    __metadata_request__fit: ClassVar = {"groups": True}
    __metadata_request__predict: ClassVar = {"groups": True}
    __metadata_request__predict_proba: ClassVar = {"groups": True}
    __metadata_request__score: ClassVar = {"groups": True}
    __metadata_request__transform: ClassVar = {"groups": True}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags

    def _check_fitted_input(self, X: Any, groups: Any) -> Reports:
        check_is_fitted(self)
        return check_reports(X, groups)

    @contextmanager
    def _manage_fit(
        self, X: Any, groups: Any, sample_weight: Any = None, y: Any = None
    ) -> Iterator[Reports]:
        """Validate the reports and clear the fitted attributes. Restore them if the fit fails.

        During the fit they are in `_previous_state`. `y` is only passed to callbacks.
        """
        reports = check_reports(X, groups, sample_weight)
        if not len(reports):
            raise InputError("X has no reports; fit needs at least one.", parameter="X")
        snapshot = dict(vars(self))
        self._previous_state = {
            name: self.__dict__.pop(name)
            for name in snapshot
            if name.endswith("_") and not name.endswith("__")
        }
        try:
            with self._notify_callbacks(reports, y):
                yield reports
        except BaseException:
            self.__dict__ = snapshot
            raise
        del self._previous_state

    @contextmanager
    def _notify_callbacks(self, reports: Reports, y: Any) -> Iterator[None]:
        """Set up scikit-learn's callbacks, report one fit to them, and tear them down."""
        try:
            self._fit_context = self._init_callback_context(max_subtasks=self._count_subtasks())
            self._fit_context.call_on_fit_task_begin(estimator=self, X=reports.frame, y=y)
            yield
            self._fit_context.call_on_fit_task_end(
                estimator=self, X=reports.frame, y=y, reconstruction_attributes={}
            )
        finally:
            self.__dict__.pop("_fit_context", None)
            with_callbacks(lambda estimator: None)(self)  # the only public way to run the teardown

    def _count_subtasks(self) -> int | None:
        """Return how often a fit calls `_create_subtask` at most, or None if that is unknown."""
        return 0

    def _create_subtask(self, name: str) -> CallbackContext:
        """Return the callback context of the next step of the current fit."""
        return self._fit_context.subcontext(task_name=name)


def create_generator(random_state: Any) -> np.random.Generator:
    """Create a generator from a scikit-learn `random_state`, never from numpy's global state."""
    if random_state is None:
        return np.random.default_rng()
    return np.random.default_rng(check_random_state(random_state).randint(2**31))
