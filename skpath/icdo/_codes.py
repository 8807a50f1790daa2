"""Parse topography and morphology codes in any spelling."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from skpath._utils import check_choice, format_value, is_missing_word
from skpath.exceptions import InputError, warn

Kind = Literal["subsite", "histology"]

TOPOGRAPHY_PATTERN = re.compile(r"C ?([0-7][0-9]|80)(?:\.?([0-9]))?", re.IGNORECASE)
# A fifth character before the slash makes an ICD-O-4 code. A second digit after it is the grade.
MORPHOLOGY_PATTERN = re.compile(
    r"(?:M[- ]?)?([89][0-9]{3}(?:[0-9A-Z](?= ?/))?)(?: ?/? ?([012369])(?:(?<=/.)[1-9])?)?(?:\.0+)?",
    re.IGNORECASE,
)
_FORMATTED_CODE = re.compile(r"([89])[,.'’ ]?([0-9]{3})(?:[.,]0+|(?<=[.,]...)0*[Ee]\+0?3)?")

# The subsite digits that ICD-O-3 defines, and the sites that have exactly those.
_SITES_BY_SUBSITE_DIGITS = {
    "9": "01 07 12 19 20 23 33 37 52 55 56 58 61 64 65 66 73 80",
    "01": "22 30",
    "019": "03 62 70 74",
    "028": "14",
    "089": "26 39",
    "0128": "21 48",
    "0189": "04 08 09 24 53 68",
    "01234": "42",
    "01289": "05 06 13 51 60",
    "012348": "38",
    "012389": "11 17 31 32 34 40 54",
    "012789": "63",
    "0123489": "02 10 41",
    "01234578": "76",
    "01234589": "15 72 75 77",
    "01234789": "25 57",
    "012345689": "00 16 47 49 50 69",
    "0123456789": "18 44 67 71",
}
TOPOGRAPHY_CODES = frozenset(
    code
    for digits, sites in _SITES_BY_SUBSITE_DIGITS.items()
    for site in sites.split()
    for code in (f"C{site}", *(f"C{site}.{digit}" for digit in digits))
)
"""Every site ("C50") and subsite ("C50.9") of ICD-O-3. ICD-10's C43.5 and C79.5 are not in it."""

# The subsites that only ICD-10 has, within sites that ICD-O-3 has too.
_ICD10_SUBSITES = {*(f"C22.{digit}" for digit in "234789"), "C26.1", "C80.0", "C80.1"}


class Code(NamedTuple):
    """A code in its standard spelling.

    `text` is "C50.9", "C50", "8070" or, in ICD-O-4, "80700". An ICD-O-4 code always has a
    `behavior`, without which its text would read as an ICD-O-3 code with a behavior digit.
    """

    kind: Kind
    text: str
    behavior: str | None = None

    @property
    def parent(self) -> str:
        """The site of a subsite (C50), or the group of a histology (807)."""
        return self.text[:3]

    @property
    def is_icdo4(self) -> bool:
        """Whether this is a five-character morphology code of ICD-O-4."""
        return self.kind == "histology" and len(self.text) == 5

    def format(self, with_behavior: bool = True) -> str:
        """Return "C50.9", "8070" or "8070/3". An ICD-O-4 code keeps its behavior regardless."""
        if self.behavior and (with_behavior or self.is_icdo4):
            return f"{self.text}/{self.behavior}"
        return self.text


def parse_code(label: object) -> Code | None:
    """Parse `label` as a topography or morphology code; None if it is neither."""
    text = format_value(label)
    if topography := format_topography(text):
        is_icd10 = topography[:3] not in TOPOGRAPHY_CODES or topography in _ICD10_SUBSITES
        return None if is_icd10 else Code("subsite", topography)
    if match := MORPHOLOGY_PATTERN.fullmatch(text):
        return Code("histology", match[1].upper(), match[2])
    return None


def format_topography(label: object) -> str | None:
    """Return the standard spelling of a label shaped like a topography code, defined or not."""
    if match := TOPOGRAPHY_PATTERN.fullmatch(format_value(label)):
        return f"C{match[1]}.{match[2]}" if match[2] else f"C{match[1]}"
    return None


def spell_like(code: Code, example: object) -> str:
    """Spell `code` as the label `example` is spelled: C18.7 like "C509" is "C187".

    Digits that `example` lacks, such as the behavior, are dropped. ICD-O-4 codes with a letter, and
    codes of another edition than `example`, keep their standard spelling.
    """
    template, text = parse_code(example), code.format()
    if not template or template.is_icdo4 != code.is_icdo4:
        return text
    if code.is_icdo4 and not (code.text + template.text).isdigit():
        return text
    digits = iter(re.findall(r"\d", text))
    digit_count = len(re.findall(r"\d", template.format()))
    return re.sub(
        r"\d", lambda match: next(digits, match[0]), format_value(example), count=digit_count
    )


def remove_number_format(text: str) -> str:
    """Undo a spreadsheet's number format: "8,500", "8.500E+03" and "８５００" are "8500"."""
    match = _FORMATTED_CODE.fullmatch(unicodedata.normalize("NFKC", text))
    return match[1] + match[2] if match else text


def infer_task_kind(classes: Iterable[object]) -> Kind | None:
    """Return the kind of code that at least half of `classes` are, if any."""
    kinds = [code and code.kind for code in map(parse_code, classes)]
    options: tuple[Kind, Kind] = ("subsite", "histology")
    return next((kind for kind in options if 2 * kinds.count(kind) >= max(len(kinds), 1)), None)


def normalize_codes(values: Any, kind: Kind) -> Any:
    """Convert codes to one spelling: "C34.1" for subsites and "8070" for histologies.

    Parameters
    ----------
    values : array-like of shape (n_reports,)
        Codes such as ``C341``, ``c34.1``, ``8070``, ``8070/3``, ``80703`` or ``M-8070/32``.
        Behavior and grade digits are dropped, except that an ICD-O-4 code (``80700/3``) keeps its
        behavior. A site without a subsite (``C34``) is unchanged.
    kind : {"subsite", "histology"}
        The kind of code that `values` holds.

    Returns
    -------
    codes : Series or ndarray of objects
        A Series for a pandas Series, with its index. A value that is no code of this kind becomes
        None, with one warning that names the rows.

    Examples
    --------
    >>> from skpath.icdo import normalize_codes
    >>> normalize_codes(["M-8070/3", 8140], "histology").tolist()
    ['8070', '8140']
    """
    check_choice("kind", kind, ("subsite", "histology"))
    cells = np.asarray(values, dtype=object)
    if cells.ndim != 1:
        raise InputError(
            f"{{parameter}} must be one column of codes; got {cells.ndim} dimensions.",
            parameter="values",
        )
    indices, spellings = pd.factorize(cells)
    standard = [
        code.format(with_behavior=False) if code and code.kind == kind else None
        for code in map(parse_code, spellings)
    ]
    codes = np.array([*standard, None], dtype=object)[indices]
    is_missing = np.array([*(is_missing_word(format_value(text)) for text in spellings), True])
    if (is_invalid := ~is_missing[indices] & pd.isna(codes)).any():
        warn(
            f"No {kind} code in {{rows}}: {is_invalid.sum()} value(s) became missing.",
            rows=is_invalid,
        )
    if isinstance(values, pd.Series):
        return pd.Series(codes, index=values.index, name=values.name, dtype=object)
    return codes
