"""Shared code of the meta-estimators: sub-estimators, folds and metadata routing."""

from skpath._meta.classes import (
    UNKNOWN_CLASS_LOG_PROBA,
    align_log_proba,
    extend_tasks,
    match_classes,
)
from skpath._meta.folds import assign_folds, predict_out_of_fold
from skpath._meta.routing import (
    GroupedInput,
    GroupsMixin,
    accepts_groups,
    accepts_report_frame,
    build_weight_params,
    has_base_method,
    is_routing_enabled,
    is_search,
    is_stateless,
    iter_steps,
    list_candidates,
    unpack_groups,
)
from skpath._meta.subestimators import (
    add_frozen_classes,
    apply_transformers,
    fit_subestimator,
    is_frozen,
    predict_subestimator,
    predict_subestimator_log_proba,
    unwrap_classifier,
)
from skpath._meta.traversal import (
    MetaClassifier,
    compute_subestimator_attributions,
    get_context_scope,
    iter_classifiers,
)

__all__ = [
    "UNKNOWN_CLASS_LOG_PROBA",
    "GroupedInput",
    "GroupsMixin",
    "MetaClassifier",
    "accepts_groups",
    "accepts_report_frame",
    "add_frozen_classes",
    "align_log_proba",
    "apply_transformers",
    "assign_folds",
    "build_weight_params",
    "compute_subestimator_attributions",
    "extend_tasks",
    "fit_subestimator",
    "get_context_scope",
    "has_base_method",
    "is_frozen",
    "is_routing_enabled",
    "is_search",
    "is_stateless",
    "iter_classifiers",
    "iter_steps",
    "list_candidates",
    "match_classes",
    "predict_out_of_fold",
    "predict_subestimator",
    "predict_subestimator_log_proba",
    "unpack_groups",
    "unwrap_classifier",
]
