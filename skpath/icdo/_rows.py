"""Parse one row of a code table."""

import re
from typing import NamedTuple

from skpath.icdo._codes import TOPOGRAPHY_CODES, Code, parse_code
from skpath.icdo._items import standardize_label
from skpath.icdo._terms import Rank, Term, rank_alternate

STATUSES = ("preferred", "alternate", "synonym", "related", "related list", "bullet")

_SUBSITE_RANGE = re.compile(r"C(\d\d)\.?(\d)(?:[-–]C(\d\d)\.?(\d))?")
# The fields of the published tables, by their number of columns.
_PUBLISHED_LAYOUTS = {
    2: ("code", "name"),
    4: ("code", "behavior", "name", "status"),
    6: ("subsites", "site_name", "group", "group_name", "code", "name"),
}


class Listing(NamedTuple):
    """A row of the validation list."""

    subsites: tuple[str, ...]
    site_name: str
    group_name: str
    histology: str
    histology_name: str


type Row = Term | Listing


def parse_cells(cells: list[str]) -> Row | None:
    """Parse the cells of a row in one of the published layouts; None if they fit none."""
    fields = _PUBLISHED_LAYOUTS.get(len(cells))
    return parse_fields(dict(zip(fields, cells, strict=True))) if fields else None


def parse_fields(fields: dict[str, str]) -> Row | None:
    """Parse a row whose cells have the names in `_PUBLISHED_LAYOUTS`; None if it is invalid."""
    label, name = fields.get("code", ""), fields.get("name", "")
    if "behavior" in fields:
        label = f"{label}/{standardize_label(fields['behavior'], 'behavior')}"
    code = parse_code(label)
    if code is None or parse_code(name):
        return None
    if "subsites" in fields:
        subsites = expand_subsite_ranges(fields["subsites"])
        if (
            not subsites
            or code.kind != "histology"
            or fields.get("group", code.parent) != code.parent
        ):
            return None
        site_name, group_name = fields.get("site_name", ""), fields.get("group_name", "")
        return Listing(subsites, site_name, group_name, _format_key(code), name)
    status = fields.get("status", "preferred").lower().rstrip(".")
    if not name or status not in STATUSES:
        return None
    rank = Rank.PREFERRED if status == "preferred" else rank_alternate(code.text, name)
    return Term(_format_key(code), name, rank)


def expand_subsite_ranges(ranges: str) -> tuple[str, ...]:
    """List the subsites in "C340-C343, C349"; empty if any part is not a range of subsites."""
    subsites: list[str] = []
    for part in ranges.upper().replace(" ", "").split(","):
        if not (match := _SUBSITE_RANGE.fullmatch(part)):
            return ()
        first = int(match[1] + match[2])
        last = int(match[3] + match[4]) if match[3] else first
        if last < first:
            return ()
        spanned = [f"C{number // 10:02d}.{number % 10}" for number in range(first, last + 1)]
        # SEER's ranges span C69.7 and C76.6, which ICD-O-3 does not define.
        subsites += [code for code in spanned if code in TOPOGRAPHY_CODES or first == last]
    return tuple(subsites)


def _format_key(code: Code) -> str:
    return code.text if code.kind == "subsite" else f"{code.text}/{code.behavior or 3}"
