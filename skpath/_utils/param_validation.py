"""Validate estimator parameters."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from skpath.exceptions import InputError


def check_choice(name: str, value: Any, allowed: Collection[Any]) -> None:
    """Raise `InputError` unless `value` is one of `allowed`."""
    if not (_is_scalar(value) and value in list(allowed)):
        raise _build_error(name, value, f"one of {', '.join(map(repr, allowed))}")


def check_count(name: str, value: Any, min_value: int = 1) -> None:
    """Raise `InputError` unless `value` is an integer of at least `min_value`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < min_value:
        raise _build_error(name, value, f"an integer of at least {min_value}")


def check_number(name: str, value: Any, interval: str) -> None:
    """Raise `InputError` unless `value` is in `interval`, written like "(0, inf)" or "[0, 1)"."""
    lower, upper = (float(bound) for bound in interval[1:-1].split(","))
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else np.nan
    is_above = number >= lower if interval[0] == "[" else number > lower
    is_below = number <= upper if interval[-1] == "]" else number < upper
    if not (is_above and is_below):
        raise _build_error(name, value, f"a number in {interval}")


def _build_error(name: str, value: Any, expected: str) -> InputError:
    """Quote only a scalar: a column that is passed as a parameter holds reports or IDs."""
    actual = repr(value) if _is_scalar(value) else f"a value of type {type(value).__name__}"
    return InputError(f"{{parameter}} must be {expected}; got {actual}.", parameter=name)


def _is_scalar(value: Any) -> bool:
    return value is None or np.isscalar(value)
