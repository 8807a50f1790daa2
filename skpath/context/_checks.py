"""The errors and warnings of a context model."""

from typing import Any

import numpy as np

from skpath._meta import get_context_scope, is_frozen, unwrap_classifier
from skpath._utils import check_choice, check_count, check_number
from skpath._validation import Reports
from skpath.base import ContextScope
from skpath.exceptions import InputError, warn

TRAINED_CONTEXTS = ("attention", "gru")
# A tumor with over this many reports, and over this multiple of training's largest, is suspect.
_PLACEHOLDER_SIZE, _PLACEHOLDER_FACTOR = 20, 3


def check_params(params: dict[str, Any]) -> None:
    """Raise `InputError` for an invalid parameter, or an invalid combination of them."""
    encoder, context, reads = params["encoder"], params["context"], params["reads"]
    check_choice("context", context, (*TRAINED_CONTEXTS, "concat", "mean"))
    check_choice("reads", reads, ("auto", "embeddings", "probabilities"))
    for name in ("crf", "online", "end_to_end"):
        check_choice(name, params[name], (False, True))
    check_choice("verbose", params["verbose"], ("auto", False, True))
    check_count("cv", params["cv"], min_value=2)
    check_count("max_epochs", params["max_epochs"])
    check_number("learning_rate", params["learning_rate"], "(0, inf)")
    classifier = unwrap_classifier(encoder, "encoder")[1]
    check_encoder_scope(classifier)
    name = type(classifier).__name__
    for flag in ("crf", "end_to_end"):
        if params[flag] and context not in TRAINED_CONTEXTS:
            cause = f'needs context="attention" or "gru": {context!r} has no layer.'
            raise InputError(f"{{parameter}}=True {cause}", parameter=flag)
    causes = {
        "tunes the encoder, and one in FrozenEstimator is never refitted.": is_frozen(encoder),
        f"needs a neural encoder to tune; got {name}.": not classifier.can_fine_tune(),
        'tunes through the embeddings, which reads="probabilities" ignores.': (
            reads == "probabilities"
        ),
    }
    for cause, applies in causes.items():
        if params["end_to_end"] and applies:
            raise InputError(f"{{parameter}}=True {cause}", parameter="end_to_end")
    if reads == "embeddings" and not classifier.has_embeddings():
        raise InputError(
            f'{{parameter}}="embeddings" needs a transform method; {name} has none.',
            parameter="reads",
        )


def check_encoder_scope(encoder: Any) -> None:
    """Raise `InputError` if the encoder is a context model, which could read later reports."""
    if get_context_scope(encoder) is not ContextScope.OWN:
        raise InputError(
            "{parameter} must read single reports, but it is a context model itself.",
            parameter="encoder",
        )


def check_cases(reports: Reports, is_mixed: np.ndarray, context: str, online: bool) -> None:
    """Validate the training tumors. `is_mixed` marks those whose reports' labels differ."""
    if is_mixed.any() and not online and context not in TRAINED_CONTEXTS:
        raise InputError(
            f"Offline, {{parameter}}={context!r} predicts one code for all reports of a tumor, but "
            'their labels differ in {rows}. Use context="attention" or "gru", or online=True.',
            parameter="context",
            rows=reports.positions[is_mixed[reports.tumors]],
        )
    if context in TRAINED_CONTEXTS and len(is_mixed) == len(reports):
        warn(
            f"No tumor has more than one report, so context={context!r} cannot be trained, and "
            'the model reads cases as "mean" does. Check for blanks in tumor_id and patient_id.',
            column="tumor_id",
        )


def require_ids(reports: Reports) -> None:
    """Raise `InputError` for reports without IDs, which would silently be read without context."""
    if not reports.has_ids:
        raise InputError(
            'CaseContextClassifier needs tumor IDs: pass groups=, or a frame with "text" and '
            '"tumor_id". Inside scikit-learn\'s own tools, only IDs in X reach predict.',
            parameter="groups",
            column="tumor_id",
        )


def warn_of_placeholders(reports: Reports, max_case_size: int) -> None:
    """Warn of a tumor with far more reports than the largest in training."""
    sizes = np.bincount(reports.tumors)
    if (is_large := sizes > max(_PLACEHOLDER_FACTOR * max_case_size, _PLACEHOLDER_SIZE)).any():
        warn(
            f"One ID has {sizes.max()} reports ({{rows}}), and none in fit had over "
            f"{max_case_size}. If it is a placeholder, make it blank: otherwise the reports of "
            "different patients are read together.",
            column="tumor_id",
            rows=np.sort(reports.positions[is_large[reports.tumors]]),
        )
