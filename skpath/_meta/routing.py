"""Route `groups` and `sample_weight` through pipelines and searches.

IDs travel inside `X` wherever `X` can hold them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from inspect import signature
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter
from sklearn.utils.metaestimators import available_if

from skpath.base import ReportEstimator
from skpath.exceptions import InputError

_METHOD_DOC = """Call scikit-learn's ``{name}``, with tumor IDs.

Parameters
----------
X : strings or frame
    The reports.
groups : array-like, optional
    Tumor IDs; shorthand for ``X["tumor_id"]``.
**params : dict
    As in scikit-learn.

Returns
-------
result : object
    What the last estimator's ``{name}`` returns.
"""


@dataclass(frozen=True, repr=False)
class GroupedInput:
    """An `X` that cannot hold IDs, with its IDs: folds slice both, and scorers forward both."""

    X: Any
    groups: pd.Series

    @property
    def shape(self) -> tuple[int]:
        return (len(self.groups),)

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, key: Any) -> GroupedInput:
        rows = key[0] if isinstance(key, tuple) else key  # scikit-learn writes X[rows, ...]
        is_list = isinstance(self.X, list | tuple)
        X = [self.X[row] for row in rows] if is_list else getattr(self.X, "iloc", self.X)[rows]
        return GroupedInput(X, self.groups.iloc[rows])


def unpack_groups(X: Any, groups: Any) -> tuple[Any, Any]:
    """Return `X` and its IDs separately, if a search has combined them."""
    return (X.X, X.groups) if isinstance(X, GroupedInput) else (X, groups)


def is_routing_enabled() -> bool:
    """Return whether scikit-learn's metadata routing is enabled."""
    return get_config()["enable_metadata_routing"]


def is_search(model: Any) -> bool:
    """Return whether `model` is a hyperparameter search. These have no public base class."""
    if not isinstance(model, BaseEstimator):
        return False
    return {"estimator", "refit"} <= model.get_params(deep=False).keys()


def accepts_groups(step: Any, method: str) -> bool:
    """Return whether the step's `method` has the parameter `groups`."""
    return _has_parameter(step, method, "groups")


def _has_parameter(step: Any, method: str, name: str) -> bool:
    return hasattr(step, method) and name in signature(getattr(step, method)).parameters


def iter_steps(pipeline: Pipeline) -> Iterator[tuple[str, Any]]:
    """Yield the steps that run, naming those of nested pipelines ``outer__inner``."""
    for name, step in pipeline.steps:
        if isinstance(step, Pipeline):
            yield from ((f"{name}__{inner}", part) for inner, part in iter_steps(step))
        elif step is not None and step != "passthrough":
            yield name, step


def get_sample_weight_keys(model: Any) -> list[str]:
    """Return the keywords of `model.fit` that take `sample_weight` to every step that has it."""
    if is_routing_enabled():
        return ["sample_weight"]
    if is_search(model):
        return get_sample_weight_keys(model.estimator)
    if isinstance(model, Pipeline):
        return [
            f"{name}__{key}"
            for name, step in iter_steps(model)
            for key in get_sample_weight_keys(step)
        ]
    # A meta-classifier such as VotingClassifier takes the weights among its `**fit_params`.
    is_forwarded = isinstance(model, ClassifierMixin) and _has_parameter(model, "fit", "fit_params")
    return (
        ["sample_weight"] if is_forwarded or _has_parameter(model, "fit", "sample_weight") else []
    )


def build_weight_params(model: Any, sample_weight: Any) -> dict[str, Any]:
    """Return the arguments of `model.fit` for `sample_weight`. Raise if no step would use it."""
    if sample_weight is None:
        return {}
    if not (keys := get_sample_weight_keys(model)):
        raise InputError(
            f"{{parameter}} was passed, but the fit of {type(model).__name__} does not support it.",
            parameter="sample_weight",
        )
    return dict.fromkeys(keys, sample_weight)


def fit_with_weights(
    model: Any, X: Any, y: Any, sample_weight: np.ndarray | None, **params: Any
) -> Any:
    """Fit any estimator, pipeline or search with `sample_weight`, with routing on or off."""
    if sample_weight is not None and _has_parameter(model, "fit", "sample_weight"):
        return model.fit(X, y, sample_weight=sample_weight, **params)
    return model.fit(X, y, **build_weight_params(model, sample_weight), **params)


def is_stateless(step: Any) -> bool:
    """Return whether `step` is a skpath transformer that learns nothing, like `ReportCleaner`.

    Such a step returns a frame for a frame, and texts for texts.
    """
    if not isinstance(step, ReportEstimator):
        return False
    tags = get_tags(step)
    return not tags.requires_fit and tags.estimator_type is None


def accepts_report_frame(estimator: Any) -> bool:
    """Return whether `X` may become a frame with IDs: only skpath's estimators would receive it."""
    if isinstance(estimator, Pipeline):
        steps = (step for _, step in iter_steps(estimator) if not is_stateless(step))
        return accepts_report_frame(next(steps, None))
    if isinstance(estimator, ReportEstimator):
        return not is_stateless(estimator)
    return hasattr(estimator, "estimator") and all(
        map(accepts_report_frame, list_candidates(estimator))
    )


def requires_frame(estimator: Any) -> bool:
    """Return whether a text classifier must receive a frame: it reads IDs or selects columns."""
    from sklearn.compose import ColumnTransformer  # slow to import, and rarely needed

    if isinstance(estimator, FrozenEstimator) or is_search(estimator):
        return requires_frame(estimator.estimator)
    if isinstance(estimator, Pipeline):
        steps = (step for _, step in iter_steps(estimator) if not is_stateless(step))
        return requires_frame(next(steps, None))
    return isinstance(estimator, ColumnTransformer) or accepts_report_frame(estimator)


def list_candidates(wrapper: Any) -> list[Any]:
    """Return the estimators that a wrapper may fit: one for each choice of steps in its grid."""
    estimator = wrapper.estimator
    if "param_grid" not in wrapper.get_params(deep=False):
        return [estimator]
    from sklearn.model_selection import ParameterGrid  # prediction does not need this package

    params = estimator.get_params()
    step_names = {"steps", *(name for name, value in params.items() if _has_estimator([value]))}
    grids = [
        {
            name: options
            for name, options in grid.items()
            if name in step_names or _has_estimator(options)
        }
        for grid in ParameterGrid(wrapper.param_grid).param_grid
    ]
    return [
        clone(estimator).set_params(**clone(choice, safe=False)) if choice else estimator
        for choice in ParameterGrid(grids)
    ]


def _has_estimator(values: Any) -> bool:
    return any(hasattr(value, "fit") for value in values)


def has_base_method(name: str) -> Callable[[Any], bool]:
    """Return the `available_if` condition that scikit-learn's own class has the method `name`."""
    return lambda self: bool(getattr(super(GroupsMixin, self), name))


def _create_groups_method(name: str) -> Any:
    def method(self: GroupsMixin, X: Any, groups: Any = None, **params: Any) -> Any:
        return self._call_with_groups(name, *unpack_groups(X, groups), **params)

    method.__name__, method.__qualname__ = name, f"GroupsMixin.{name}"
    method.__doc__ = _METHOD_DOC.format(name=name)
    return available_if(has_base_method(name))(method)


class GroupsMixin:
    """Adds `groups=` to the methods of a pipeline or a search, and requests it under routing."""

    __metadata_request__fit: ClassVar = {"groups": True, "sample_weight": UNUSED}
    __metadata_request__predict: ClassVar = {"groups": True}
    __metadata_request__predict_proba: ClassVar = {"groups": True}
    __metadata_request__predict_log_proba: ClassVar = {"groups": True}
    __metadata_request__decision_function: ClassVar = {"groups": True}
    __metadata_request__transform: ClassVar = {"groups": True}
    __metadata_request__inverse_transform: ClassVar = {"groups": True}
    __metadata_request__score: ClassVar = {"groups": True, "sample_weight": UNUSED}

    predict = _create_groups_method("predict")
    predict_proba = _create_groups_method("predict_proba")
    predict_log_proba = _create_groups_method("predict_log_proba")
    decision_function = _create_groups_method("decision_function")
    score_samples = _create_groups_method("score_samples")
    transform = _create_groups_method("transform")
    inverse_transform = _create_groups_method("inverse_transform")

    def _call_with_groups(self, method: str, X: Any, groups: Any, **params: Any) -> Any:
        """Call `method` of the fitted estimator."""
        raise NotImplementedError

    def _get_base_method(self, method: str) -> Any:
        return getattr(super(), method)

    def get_metadata_routing(self) -> MetadataRouter:
        """Return scikit-learn's routing, with a request for `groups`.

        Returns
        -------
        routing : MetadataRouter
        """
        return self._get_base_method("get_metadata_routing")().add_self_request(self)
