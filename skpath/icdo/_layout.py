"""Identify the columns of a code table that has extra or reordered ones."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from skpath.icdo._codes import parse_code
from skpath.icdo._items import ITEM_CODE_NAMES, standardize_label
from skpath.icdo._rows import STATUSES

_NAME_HEADING = re.compile(r"(?i)name|term|desc|label|title")
_SUBSITES = re.compile(r"(?i)C ?\d\d\.?\d")
_BEHAVIORS = set(ITEM_CODE_NAMES["behavior"])
_GROUP = re.compile(r"[89]\d\d")
_SUBSITE_RANGE = re.compile(r"(?i)\d ?[-–] ?C")
_WORD = re.compile(r"[^\W\d]{2}")

type Column = Sequence[str]


def infer_layout(rows: list[list[str]], header: list[str]) -> dict[str, int]:
    """Return the column index of each field of `parse_fields` that the equally long `rows` have."""
    columns = list(zip(*rows, strict=True))
    headings = dict(enumerate(header))
    unassigned = list(range(len(columns)))
    layout: dict[str, int] = {}

    def find_columns(is_valid: Callable[[str], object]) -> list[int]:
        return [index for index in unassigned if _is_mostly(columns[index], is_valid)]

    def assign(field: str, indices: list[int]) -> None:
        if indices:
            layout[field] = indices[0]
            unassigned.remove(indices[0])

    assign("code", find_columns(_is_histology))
    if "code" in layout:
        assign("subsites", find_columns(_SUBSITES.match))
        if not _is_mostly(columns[layout["code"]], _has_behavior):
            digits = find_columns(lambda cell: standardize_label(cell, "behavior") in _BEHAVIORS)
            named = [index for index in digits if "beh" in headings.get(index, "").lower()]
            assign("behavior", named or [i for i in digits if _are_behaviors(columns[i])])
    else:
        assign("code", find_columns(parse_code))
    if "code" not in layout:
        return {}
    assign("status", find_columns(lambda cell: cell.lower() in STATUSES))
    if "subsites" in layout:
        groups = find_columns(_GROUP.fullmatch)
        assign("group", [index for index in groups if _are_groups(columns, index, layout["code"])])
        # A table of terms may give each histology's usual site, but has no groups or ranges.
        has_ranges = any(_SUBSITE_RANGE.search(cell) for cell in columns[layout["subsites"]])
        if "status" in layout or not ("group" in layout or has_ranges):
            del layout["subsites"]

    name_fields = {"subsites": "site_name", "code": "name", "group": "group_name"}
    text_columns = find_columns(lambda cell: _WORD.search(cell) and not _SUBSITES.match(cell))
    for key_field, name_field in name_fields.items():
        if key_field in layout:
            key_index = layout[key_field]
            scores = {
                index: (
                    not _NAME_HEADING.search(headings.get(index, "")),
                    len(set(columns[index])) == 1 < len(set(columns[key_index])),
                    "subsites" in layout and _count_mismatches(columns[key_index], columns[index]),
                    index < key_index,
                    abs(index - key_index),
                )
                for index in text_columns
                if index in unassigned
            }
            assign(name_field, sorted(scores, key=scores.__getitem__))
    return layout


def _is_mostly(column: Column, is_valid: Callable[[str], object]) -> bool:
    return 2 * sum(count for cell, count in Counter(column).items() if is_valid(cell)) > len(column)


def _is_histology(cell: str) -> bool:
    code = parse_code(cell)
    return code is not None and code.kind == "histology"


def _has_behavior(cell: str) -> bool:
    code = parse_code(cell)
    return code is not None and code.behavior is not None


def _are_behaviors(column: Column) -> bool:
    """Distinguish behaviors, even with a damaged cell, from flags and row numbers."""
    digits = {standardize_label(cell, "behavior") for cell in set(column)}
    return "3" in digits and (len(digits) < len(column) or digits <= _BEHAVIORS)


def _are_groups(columns: Sequence[Column], index: int, code_index: int) -> bool:
    return columns[index][0] in columns[code_index][0]


def _count_mismatches(keys: Column, names: Column) -> int:
    """Return 0 if `keys` and `names` correspond one to one, and more the less they do."""
    return 2 * len(set(zip(keys, names, strict=True))) - len(set(keys)) - len(set(names))
