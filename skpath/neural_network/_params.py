"""The training parameters of every neural classifier, and their validation."""

from copy import copy
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

import joblib
import numpy as np

from skpath._backend import MONITORS, TrainingConfig
from skpath._text import Tokens, compute_split_groups
from skpath._utils import check_choice, check_count, check_number
from skpath._validation import Reports
from skpath.exceptions import InputError, warn
from skpath.icdo import CodeBook
from skpath.neural_network._validation_split import select_validation_rows

_LARGE_CORPUS_PATIENTS = 20_000
_RESUMABLE_PARAMS = ("max_epochs", "patience", "verbose", "warm_start")  # may change on resume


@dataclass(kw_only=True, repr=False, eq=False)
class TrainingParams:
    """The parameters that `_docstrings` describes, as a base class of `NeuralClassifier`."""

    hierarchy: str | None = "auto"
    hierarchy_weight: float | None = None
    matching_weight: float = 0.1
    code_book: CodeBook | None = None
    code_names: int = 6
    class_weight: Any = None
    dropout: float = 0.5
    word_dropout: float = 0.05
    label_smoothing: float = 0.1
    learning_rate: float = 3e-3
    max_epochs: int = 12
    batch_size: int = 32
    validation_fraction: float | str | None = "auto"
    patience: int | None = None
    monitor: str = "accuracy"
    callbacks: list[Any] | None = None
    warm_start: bool = False
    device: str = "auto"
    random_state: Any = None
    verbose: bool | str = "auto"

    def _check_params(self) -> None:
        for name in ("max_epochs", "batch_size"):
            check_count(name, getattr(self, name))
        check_count("code_names", self.code_names, min_value=0)
        for name in ("dropout", "word_dropout", "label_smoothing"):
            check_number(name, getattr(self, name), "[0, 1)")
        check_number("learning_rate", self.learning_rate, "(0, inf)")
        check_number("matching_weight", self.matching_weight, "[0, inf)")
        check_choice("monitor", self.monitor, MONITORS)
        check_choice("verbose", self.verbose, ("auto", False, True))
        check_choice("warm_start", self.warm_start, (False, True))
        if self.hierarchy_weight is not None:
            check_number("hierarchy_weight", self.hierarchy_weight, "[0, inf)")
        if self.patience is not None:
            check_count("patience", self.patience)
        if self.validation_fraction not in ("auto", None):
            check_number("validation_fraction", self.validation_fraction, "[0, 1)")
        if not isinstance(self.callbacks, list | tuple | None):
            message = "{parameter} must be a list of skorch callbacks, or None."
            raise InputError(message, parameter="callbacks")

    def _set_callback_param(self, key: str, value: object) -> None:
        """Set ``callbacks__name__parameter`` on a copy of the callback, which clones share."""
        name, _, parameter = key.removeprefix("callbacks__").partition("__")
        items = list(self.callbacks or ())
        names = [item[0] if isinstance(item, tuple) else type(item).__name__ for item in items]
        if names.count(name) != 1 or not parameter:
            raise InputError(
                f"Invalid parameter {key!r}: it must name one of the callbacks {names}, and one "
                "of its parameters.",
                parameter=key,
            )
        item = items[index := names.index(name)]
        callback = copy(item[1] if isinstance(item, tuple) else item)
        callback.set_params(**{parameter: value})
        items[index] = (name, callback) if isinstance(item, tuple) else callback
        self.callbacks = items

    def _build_config(self) -> TrainingConfig:
        return TrainingConfig(
            self.learning_rate,
            self.max_epochs,
            self.batch_size,
            self.patience,
            self.monitor,
            self.verbose,
            label=type(self).__name__,
            callbacks=self.callbacks or (),
        )

    def _compute_fit_digest(
        self,
        tokens: Tokens,
        labels: np.ndarray,
        weights: np.ndarray | None,
        previous: dict[str, Any],
    ) -> str:
        """Hash the data and numeric parameters, so that a fit resumes only its own checkpoint."""
        if not self.callbacks:
            return ""
        params = {
            field.name: float(value)
            for field in fields(self)
            if isinstance(value := getattr(self, field.name), Real)
            and field.name not in _RESUMABLE_PARAMS
        }
        data = tokens.ids, tokens.offsets, labels, weights
        return joblib.hash((data, params, len(previous.get("history_", ()))))

    def _split_validation(
        self, reports: Reports, labels: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, bool]:
        """Return the mask of validation rows, and whether the built-in early stopping applies."""
        fraction: Any = self.validation_fraction
        has_validation_callback = any(map(_uses_validation, self.callbacks or ()))
        early_stopping = True
        if fraction == "auto":
            is_large = reports.patients.max() >= _LARGE_CORPUS_PATIENTS
            fraction = 0.1 if self.patience else 0.05 * is_large
            if has_validation_callback and not fraction:
                fraction, early_stopping = 0.1, False
        mask = np.zeros(len(reports), dtype=bool)
        if fraction:
            mask = select_validation_rows(compute_split_groups(reports), labels, fraction, rng)
        cause = (
            "validation_fraction is 0 or None, or no code has over three tumors, so none can be "
            "held out."
        )
        if has_validation_callback and not mask.any():
            message = f"One of {{parameter}} needs validation reports, but {cause}"
            raise InputError(message, parameter="callbacks")
        if self.patience and not mask.any():
            warn(f"{{parameter}} has no effect: {cause}", parameter="patience")
        return mask, early_stopping


def _uses_validation(item: Any) -> bool:
    """Return whether a skorch callback, or a named one, monitors or scores validation data."""
    callback = item[-1] if isinstance(item, tuple) and item else item
    monitor = getattr(callback, "monitor", None)
    monitors_validation = isinstance(monitor, str) and monitor.startswith("valid")
    return monitors_validation or not getattr(callback, "on_train", True)
