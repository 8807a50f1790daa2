"""Convert labels, IDs and column names to comparable strings."""

import re
from decimal import Decimal

import numpy as np

MISSING_PATTERN = re.compile(
    r"(?i)(?:#?n/?a|n\.a\.?|<na>|nan|nat|\(?(?:null|none|blank|missing)\)?|unk|unknown"
    r"|not available|\\n|[-–—.?]+|#[a-z/0]+[!?])?"
)
"""An empty string, or what databases, spreadsheets, R, SAS and people write for a missing value."""


def format_value(value: object) -> str:
    """Return a label or ID as trimmed text, so that 8500, 8500.0 and "8500 " are equal."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, Decimal) and value.is_finite() and value == int(value):
        return str(int(value))
    return str(value).strip()


def is_missing_word(text: str) -> bool:
    """Return whether trimmed `text` matches `MISSING_PATTERN`."""
    return MISSING_PATTERN.fullmatch(text) is not None


def normalize_column_name(name: object) -> str:
    """Return a key under which "Tumor ID", "tumorId" and "tumor_id" are equal."""
    return re.sub(r"[\s_.\-–—\ufeff\u200b]", "", str(name)).casefold()
