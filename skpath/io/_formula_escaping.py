"""Escape CSV cells that a spreadsheet would evaluate, reversibly."""

import re
from typing import Any

FORMULA_PATTERN = re.compile(r"^'*(?:[\t\r\n]| *[-=+@＝＋－＠])")
"""The start of a formula. Leading apostrophes match too, so that unescaping preserves them."""


def escape_formula(cell: Any) -> Any:
    """Prefix an apostrophe to text that a spreadsheet would evaluate."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA_PATTERN.match(cell) else cell


def unescape_formula(cell: str) -> str:
    """Undo `escape_formula`."""
    return cell[1:] if cell.startswith("'") and FORMULA_PATTERN.match(cell) else cell
