"""The site and histology groups of IARC's rules for multiple primary cancers (2004)."""

from skpath.icdo import TOPOGRAPHY_CODES, parse_code

# Table 1: sites that count as one organ. The first stands for its group.
_SITE_GROUPS = (
    "C02 C01",
    "C06 C00 C03 C04 C05",
    "C14 C09 C10 C12 C13",
    "C20 C19",
    "C24 C23",
    "C34 C33",
    "C41 C40",
    "C68 C65 C66 C67",
)
_GROUP_BY_SITE = {site: group[:3] for group in _SITE_GROUPS for site in group.split()}

# Table 2, without the unspecific groups 5, 14 and 17, which differ from no other.
_HISTOLOGY_RANGES = {
    1: "8051-8084 8120-8131",
    2: "8090-8110",
    3: "8140-8149 8160-8162 8190-8221 8260-8337 8350-8551 8570-8576 8940-8941",
    4: "8030-8046 8150-8157 8170-8180 8230-8255 8340-8347 8560-8562 8580-8671",
    6: "8680-8713 8800-8921 8990-8991 9040-9044 9120-9125 9130-9136 9141-9252 9370-9373 9540-9582",
    7: "9050-9055",
    8: "9840 9861-9931 9945-9946 9950 9961-9964 9980-9987",
    9: "9670-9699 9728 9731-9734 9761-9767 9769 9823-9826 9833 9836 9940",
    10: "9700-9719 9729 9768 9827-9831 9834 9837 9948",
    11: "9650-9667",
    12: "9740-9742",
    13: "9750-9758",
    15: "9140",
    16: "8720-8790 8930-8936 8950-8983 9000-9030 9060-9110 9260-9365 9380-9539",
}
# Codes that are newer than the table, in the group of the codes that they were split from.
_NEWER_RANGES = {1: "8085-8086", 3: "8163 8552", 4: "8158 8256-8257 8339 8348-8349"}
_GROUP_BY_HISTOLOGY = {
    str(number): group
    for group, ranges in (*_HISTOLOGY_RANGES.items(), *_NEWER_RANGES.items())
    for bounds in ranges.split()
    for number in range(int(bounds[:4]), int(bounds[-4:]) + 1)
}
# The table puts "non-small cell carcinoma" in group 4, but a biopsy with that diagnosis is usually
# typed as group 1 or 3 on resection. It is treated as unspecific.
del _GROUP_BY_HISTOLOGY["8046"]
_KAPOSI_SARCOMA = "9140"
_FIRST_HEMATOPOIETIC = "9590"
# Retinoblastoma and Wilms tumor are one tumor even on both sides, as are tumors of the ovaries.
_BILATERAL_HISTOLOGIES = frozenset({"8960", "9510", "9511", "9512", "9513"})
_PAIRED_SITES = frozenset({"C07", "C34", "C44", "C50", "C62", "C64", "C69", "C74"})

HISTOLOGY_GROUPS = {group: ranges[:4] for group, ranges in _HISTOLOGY_RANGES.items()}
"""The first code of each specific histology group."""

SYSTEMIC_GROUPS = {"hematopoietic": _FIRST_HEMATOPOIETIC, "Kaposi": _KAPOSI_SARCOMA}
"""The first code of each kind of cancer that counts once in a patient, whatever its sites."""

ORIGINS = (
    *sorted({_GROUP_BY_SITE.get(code[:3], code[:3]) for code in TOPOGRAPHY_CODES if code < "C76"}),
    *SYSTEMIC_GROUPS,
)
"""Where a tumor can arise: a site group or a systemic group. C76, C77 and C80 name no organ."""


def get_site_group(label: object) -> str | None:
    """Return the site that stands for the group of a topography code, or None for other labels."""
    code = parse_code(label)
    return _GROUP_BY_SITE.get(code.parent, code.parent) if code and code.kind == "subsite" else None


def get_histology_group(label: object) -> int | None:
    """Return IARC's number for the group of a morphology code, or None if it is unspecific."""
    return _GROUP_BY_HISTOLOGY.get(_get_histology(label))


def get_systemic_group(label: object) -> str | None:
    """Return the key in `SYSTEMIC_GROUPS` of a morphology code, or None."""
    histology = _get_histology(label)
    if histology == _KAPOSI_SARCOMA:
        return "Kaposi"
    return "hematopoietic" if histology >= _FIRST_HEMATOPOIETIC else None


def is_counted_by_side(site: object, histology: object) -> bool:
    """Return whether such tumors on the right and on the left are two primaries."""
    return (
        get_site_group(site) in _PAIRED_SITES
        and _get_histology(histology) not in _BILATERAL_HISTOLOGIES
        and get_systemic_group(histology) is None
    )


def _get_histology(label: object) -> str:
    code = parse_code(label)
    return code.text[:4] if code and code.kind == "histology" else ""
