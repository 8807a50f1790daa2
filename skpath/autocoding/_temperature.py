"""Temperature scaling of the probabilities that `AutoCoder` returns."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from skpath._meta import UNKNOWN_CLASS_LOG_PROBA
from skpath._validation import MISSING

_MAX_ROW_COUNT = 20_000


def fit_temperature(log_proba: np.ndarray, labels: np.ndarray) -> float:
    """Return the temperature that minimizes the log loss on the classes that the model knows.

    A weak prior keeps it near 1 when there are few labels, or no errors.
    """
    is_known_class = (log_proba != UNKNOWN_CLASS_LOG_PROBA).any(axis=0)
    rows = np.flatnonzero((labels != MISSING) & is_known_class[labels])
    rows = rows[:: 1 + len(rows) // _MAX_ROW_COUNT]
    scores, true_cells = log_proba[rows], (np.arange(len(rows)), labels[rows])

    def compute_loss(log_temperature: float) -> float:
        scaled = apply_temperature(scores, np.exp(log_temperature))
        return log_temperature**2 - scaled[true_cells].sum()

    result = minimize_scalar(compute_loss, bounds=(-4, 5), options={"xatol": 1e-3})
    return float(np.exp(result.x))


def apply_temperature(log_proba: np.ndarray, temperature: float | np.ndarray) -> np.ndarray:
    """Apply one temperature, or one for each row. The ranking of a row's classes is unchanged."""
    return log_softmax(log_proba.astype(np.float64) / np.reshape(temperature, (-1, 1)), axis=1)
