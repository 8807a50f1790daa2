"""The checks that every estimator and metric applies to `X`, `y` and `groups`."""

from skpath._validation.chunking import apply_in_chunks, iter_tumor_chunks
from skpath._validation.class_weight import compute_class_weights, count_classes
from skpath._validation.frames import attach_index, check_index_order, is_frame, to_pandas
from skpath._validation.identifiers import (
    PATIENT_ID_ALIASES,
    assign_singleton_ids,
    check_id_column,
    compute_date_keys,
    factorize_ids,
    find_column,
    find_placeholder_ids,
    format_ids,
    is_numeric_date,
)
from skpath._validation.labels import (
    MISSING,
    Tasks,
    align_labels,
    encode_labels,
    match_tasks,
    merge_classes,
)
from skpath._validation.reports import (
    COLUMNS,
    MAX_CHARACTERS,
    MAX_REPORTS,
    Reports,
    attach_groups,
    check_reports,
    mark_derived_texts,
    replace_texts,
    take_texts,
)
from skpath._validation.spellings import standardize_labels

__all__ = [
    "COLUMNS",
    "MAX_CHARACTERS",
    "MAX_REPORTS",
    "MISSING",
    "PATIENT_ID_ALIASES",
    "Reports",
    "Tasks",
    "align_labels",
    "apply_in_chunks",
    "assign_singleton_ids",
    "attach_groups",
    "attach_index",
    "check_id_column",
    "check_index_order",
    "check_reports",
    "compute_class_weights",
    "compute_date_keys",
    "count_classes",
    "encode_labels",
    "factorize_ids",
    "find_column",
    "find_placeholder_ids",
    "format_ids",
    "is_frame",
    "is_numeric_date",
    "iter_tumor_chunks",
    "mark_derived_texts",
    "match_tasks",
    "merge_classes",
    "replace_texts",
    "standardize_labels",
    "take_texts",
    "to_pandas",
]
