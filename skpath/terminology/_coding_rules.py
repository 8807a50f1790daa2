"""Facts about ICD-O-3 codes that hold in any language. Sites are integers: 50 is C50."""

import numpy as np

from skpath.icdo import parse_code

type Ranges = tuple[tuple[int, int], ...]

LYMPH_NODES, UNKNOWN_SITE, SITE_COUNT = 77, 80, 81
NERVOUS_SYSTEM_SITES = (70, 71, 72)
INTRACRANIAL_GLAND_SUBSITES = ("C75.1", "C75.2", "C75.3")
# Tumors in lymph nodes, peritoneum, soft tissue and ill-defined sites are mostly secondary.
SECONDARY_SITES = (LYMPH_NODES, 48, 49, 76, UNKNOWN_SITE)
# A tumor on each side of these organs is two primaries.
BILATERAL_PRIMARY_SITES = (34, 50, 62, 64)
GYNECOLOGIC_SITES = (53, 54, 55, 56, 57)
GENERIC_HISTOLOGIES: Ranges = ((8000, 8005), (8010, 8010))
IN_SITU_HISTOLOGIES: Ranges = ((8000, 8579), (8720, 8790))
OVARIAN_CYSTIC_HISTOLOGIES: Ranges = ((8440, 8451), (8460, 8474))
DYSPLASIAS = (8077, 8148)
# Squamous, urothelial and glandular carcinoma and melanoma, with no subtype.
UNSPECIFIED_TYPES = (8070, 8120, 8140, 8720)
# Separate tumors of two renal cell types are two primaries. Those of two papillary types are one.
RENAL_CELL_TYPES = (8260, 8310, 8317)
PAPILLARY_THYROID_TYPES = (8050, 8260, *range(8340, 8345))
# Hepatocellular and bile duct carcinoma; medullary and follicular cell carcinoma of the thyroid.
LIVER_CELL_TYPES: tuple[Ranges, Ranges] = ((8170, 8175),), ((8160, 8161),)
THYROID_CELL_TYPES: tuple[Ranges, Ranges] = (
    ((8345, 8345), (8510, 8510)),
    ((8050, 8050), (8260, 8260), (8330, 8344)),
)
SQUAMOUS_TYPES: Ranges = ((8051, 8086),)
NEUROENDOCRINE_TYPES: Ranges = ((8013, 8013), (8041, 8041), (8240, 8242), (8246, 8249))
GLANDULAR_TYPES: Ranges = ((8140, 8145), (8250, 8265), (8380, 8384), (8441, 8441), (8480, 8551))
# One tumor with components of several cell types.
MIXED_TYPES = (8045, 8154, 8180, 8244, 8346, 8347, 8560, 8570, 8574, 8980)
HEMATOLYMPHOID_HISTOLOGIES: Ranges = ((9590, 9999),)
# These are reportable with any behavior, because they arise only in or near the brain.
INTRACRANIAL_HISTOLOGIES: Ranges = (
    (8271, 8272),
    (9161, 9161),
    (9350, 9489),
    (9505, 9509),
    (9530, 9539),
)

# The first code of each lineage after the unspecified cancers: squamous, basal cell, urothelial,
# glandular, thymic, gonadal, paraganglia, melanoma, sarcoma, mixed, sarcoma, mesothelioma, germ
# cell, sarcoma, nervous system, blood.
_LINEAGE_STARTS = (
    *(8051, 8090, 8120, 8140, 8580, 8590, 8680, 8720),
    *(8800, 8930, 9040, 9050, 9060, 9120, 9350, 9590),
)
# The site or subsite of a histology that arises in one organ.
IMPLIED_SITES: dict[str, Ranges] = {
    "C22.0": ((8170, 8180), (8970, 8970)),
    "C37": ((8580, 8586),),
    "C42.1": ((9732, 9732), (9761, 9761), (9800, 9809), (9840, 9920), (9931, 9967), (9975, 9993)),
    "C44": ((8090, 8097), (8247, 8247), (8742, 8744), (9700, 9700)),
    "C50": ((8520, 8524), (8530, 8530), (8540, 8541), (9020, 9020)),
    "C64": ((8311, 8312), (8316, 8319), (8960, 8960)),
    "C69.2": ((9510, 9513),),
    "C70": ((9530, 9539),),
    "C71": ((9380, 9382), (9400, 9460), (9470, 9472)),
    "C73": ((8330, 8332), (8335, 8347)),
    "C74.0": ((8370, 8370),),
    "C74.1": ((8700, 8700),),
    "C75.1": ((8271, 8272),),
}
# The sites or subsites in which a histology mostly arises.
USUAL_SITES: dict[str, Ranges] = {
    "C22.1": ((8160, 8161),),
    "C24.0": ((8162, 8162),),
    "C25": ((8150, 8156), (8452, 8453), (8500, 8500)),
    "C34": ((8012, 8013), (8041, 8046), (8250, 8257)),
    "C38.4": ((9050, 9053),),
    "C40": ((9180, 9243),),
    "C41": ((9180, 9243), (9370, 9372)),
    "C42.1": ((9811, 9837),),
    "C44": ((8720, 8745), (8832, 8833)),
    "C48.0": ((8850, 8858), (8890, 8896)),
    "C49": ((8800, 8921), (9040, 9044), (9120, 9120), (9540, 9581)),
    "C50": ((8500, 8509), (8575, 8575)),
    "C53": ((8384, 8384), (8482, 8484)),
    "C54.1": ((8380, 8383), (8441, 8441), (8930, 8933), (8950, 8951), (8980, 8980)),
    "C56": ((8380, 8380), (8440, 8451), (8460, 8474), (8590, 8634), (9060, 9060)),
    "C62": ((9061, 9085),),
    "C64": ((8260, 8260), (8310, 8310)),
    "C67": ((8120, 8131),),
    "C73": ((8021, 8021), (8050, 8050), (8260, 8260)),
    "C77": ((9590, 9698), (9702, 9705), (9714, 9715)),
}
# Reports name the first site of each pair when they mean any of the others.
BROADER_SITES = {
    6: (2, 3, 4, 5),
    14: (9, 10, 11, 12, 13),
    18: (19, 20),
    55: (53, 54),
    41: (3, 4, 6),
}
# Resections describe these subsites whether or not the tumor arises there.
ROUTINE_SUBSITES = ("C50.0", "C53.0", "C53.1", "C54.2", "C67.5", "C67.6", "C34.0", "C16.4")
# Types that a report repeats after it has named their subtype.
SUPERTYPES = (8020, 8046, 8140, 8312, 8800, 9050, 9380, 9590, 9591, 9800, 9801)
# At these sites, the histology that a report names has another code: (site, named, coded).
SITE_SPECIFIC_CODES = (
    (50, "8010/3", "8500/3"),
    (50, "8010/2", "8500/2"),
    (50, "8201/2", "8500/2"),
    (50, "8230/2", "8500/2"),
    (61, "8010/3", "8140/3"),
    (61, "8550/3", "8140/3"),
    (64, "8050/3", "8260/3"),
    (73, "8050/3", "8260/3"),
    (73, "8510/3", "8345/3"),
)
# Neighboring sites, which one tumor spans or which reports and coders interchange.
_RELATED_SITES: tuple[tuple[int, ...], ...] = (
    (*range(15), 30, 31, 32, 41),
    (15, 16),
    (18, 19, 20),
    (20, 21),
    (22, 23, 24),
    (17, 24, 25),
    (33, 34),
    (37, 38),
    (40, 41),
    (42, 77),
    (44, 51, 60, 63),
    (44, 49),
    (47, 48, 49),
    (51, 52, 53),
    (53, 54, 55),
    (48, 56, 57),
    (62, 63),
    (64, 65),
    (65, 66, 67, 68),
    (70, 71, 72),
)
SITE_RELATIONS = np.eye(SITE_COUNT, dtype=bool)
for _group in _RELATED_SITES:
    SITE_RELATIONS[np.ix_(_group, _group)] = True


# The last name, at index -1, is that of a missing site.
SITE_NAMES = np.array([*(f"C{site:02}" for site in range(SITE_COUNT)), None], dtype=object)


def is_in_ranges(histologies: np.ndarray, ranges: Ranges) -> np.ndarray:
    """Return whether each histology lies in one of the inclusive `ranges`."""
    return np.any([(histologies >= low) & (histologies <= high) for low, high in ranges], axis=0)


def get_lineages(histologies: np.ndarray) -> np.ndarray:
    """Return a number for the cell lineage of each histology: 0 if it is not specified."""
    return np.digitize(histologies, _LINEAGE_STARTS)


def get_implied_sites(histologies: np.ndarray) -> np.ndarray:
    """Return the site that each histology implies, or -1."""
    sites = np.full(10_000, -1)
    for code, ranges in IMPLIED_SITES.items():
        for low, high in ranges:
            sites[low : high + 1] = int(code[1:3])
    return sites[np.maximum(histologies, 0)]


def are_sites_related(first: str, second: str) -> bool:
    """Return whether two sites are equal, or neighbors that reports and coders interchange.

    Parameters
    ----------
    first, second : str
        Sites or subsites in any spelling.

    Returns
    -------
    related : bool
        False if either is no site.

    Examples
    --------
    >>> from skpath.terminology import are_sites_related
    >>> are_sites_related("C19.9", "C20"), are_sites_related("C18", "C22")
    (True, False)
    """
    codes = parse_code(first), parse_code(second)
    sites = tuple(int(code.text[1:3]) for code in codes if code and code.kind == "subsite")
    return len(sites) == 2 and bool(SITE_RELATIONS[sites])
