"""NAACCR's codes for laterality, behavior and grade, and the spellings of any label."""

import re
from collections.abc import Hashable

from skpath._utils import format_value, is_missing_word, normalize_column_name
from skpath.icdo._codes import parse_code

ITEM_CODE_NAMES = {
    "laterality": {
        "0": "Not a paired site",
        "1": "Right",
        "2": "Left",
        "3": "One side, not specified",
        "4": "Bilateral",
        "5": "Midline",
        "9": "Paired site, side unknown",
    },
    "behavior": {
        "0": "Benign",
        "1": "Borderline",
        "2": "In situ",
        "3": "Malignant",
        "6": "Metastatic",
        "9": "Malignant, primary or metastatic",
    },
    # Digits depend on the site since 2018, when the letters came and the cell lineages went.
    "grade": {
        "1": "Grade 1",
        "2": "Grade 2",
        "3": "Grade 3",
        "4": "Grade 4",
        "5": "Grade 5; T-cell before 2018",
        "6": "B-cell",
        "7": "Null cell",
        "8": "Not applicable; NK cell before 2018",
        "9": "Cannot be assessed",
        "A": "Well differentiated",
        "B": "Moderately differentiated",
        "C": "Poorly differentiated",
        "D": "Undifferentiated",
        "E": "Site-specific grade E",
        "L": "Low grade",
        "M": "Intermediate grade",
        "H": "High grade",
        "S": "Site-specific grade S",
    },
}
"""``{item: {code: name}}``."""

_SYNONYMS = {
    "laterality": {
        "0": "not paired, unpaired, not a paired site",
        "1": "r, rt, right side, right origin of primary",
        "2": "l, lt, left side, left origin of primary",
        "3": "unilateral",
        "4": "both",
    },
    "behavior": {
        "1": "uncertain, borderline malignancy",
        "2": "insitu, noninvasive, non invasive, carcinoma in situ",
        "3": "invasive, malignant primary",
        "6": "metastasis, malignant metastatic",
    },
    # In ICD-O-3's sixth digit, the degrees of differentiation are grades 1 to 4.
    "grade": {
        "1": "i, gi, grade i, g1, well differentiated",
        "2": "ii, gii, grade ii, g2, moderately differentiated",
        "3": "iii, giii, grade iii, g3, poorly differentiated",
        "4": "iv, giv, grade iv, g4, undifferentiated, anaplastic",
        "5": "g5, grade 5, t cell",
        "8": "nk cell",
        "9": "gx, grade x",
        "L": "low",
        "M": "intermediate",
        "H": "high",
    },
}
_SEPARATORS = re.compile(r"[\s,;:()/_-]+")
_INTEGER = re.compile(r"0*([0-9]+)(?:\.0+)?")
_ZERO_FRACTION = re.compile(r"(?<=[0-9])\.0+$")
_ITEM_KEYWORDS = {"laterality": "laterality", "behavio": "behavior", "grade": "grade"}


def _fold_words(text: str) -> str:
    return _SEPARATORS.sub(" ", text).strip().casefold()


ITEM_CODES_BY_WORD = {
    item: {_fold_words(word): code for code, name in names.items() for word in (code, name)}
    | {word: code for code, words in _SYNONYMS[item].items() for word in words.split(", ")}
    for item, names in ITEM_CODE_NAMES.items()
}
"""``{item: {word: code}}``. Words are lowercase, with single spaces in place of punctuation."""


def infer_item(task: Hashable) -> str | None:
    """Return "laterality", "behavior" or "grade" if the name of `task` contains it."""
    name = normalize_column_name(task)
    return next((item for keyword, item in _ITEM_KEYWORDS.items() if keyword in name), None)


def standardize_label(label: object, task: Hashable) -> str | None:
    """Return the standard spelling of one label of `task`, or None for a missing value.

    A morphology code keeps its behavior. A label that is no code is only trimmed.
    """
    text = format_value(label)
    item = infer_item(task)
    # "None" is a class of many tasks, such as the extent of invasion.
    if label is None or (is_missing_word(text) and (item or text.casefold() != "none")):
        return None
    if item is None:
        code = parse_code(text)
        return code.format() if code else _ZERO_FRACTION.sub("", text)
    if match := _INTEGER.fullmatch(text):
        return match[1]
    # A minus sign is no separator: -1 is not grade 1.
    return text if text[0] == "-" else ITEM_CODES_BY_WORD[item].get(_fold_words(text), text)
