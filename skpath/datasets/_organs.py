"""The organs and tumors of the synthetic registry. Every table is sorted by frequency."""

from typing import NamedTuple


class Organ(NamedTuple):
    """A primary site: its name, its operation, its named subsites and its histologies."""

    name: str
    is_paired: bool
    operation: str
    subsites: dict[str, str]
    histologies: tuple[str, ...]


class Histology(NamedTuple):
    """A tumor type: its names, its microscopic finding, and its grade if that is fixed."""

    names: tuple[str, ...]
    finding: str
    grade: str | None = None
    can_be_in_situ: bool = False


ORGANS = {
    "C50": Organ(
        "breast",
        True,
        "lumpectomy",
        {
            "C50.4": "upper outer quadrant",
            "C50.9": "",
            "C50.2": "upper inner quadrant",
            "C50.5": "lower outer quadrant",
            "C50.1": "retroareolar region",
            "C50.3": "lower inner quadrant",
        },
        ("8500", "8520", "8480", "8211", "8575"),
    ),
    "C34": Organ(
        "lung",
        True,
        "wedge resection",
        {"C34.1": "upper lobe", "C34.3": "lower lobe", "C34.9": "", "C34.0": "mainstem bronchus"},
        ("8140", "8070", "8041", "8071", "8240", "8012"),
    ),
    "C18": Organ(
        "colon",
        False,
        "segmental colectomy",
        {
            "C18.7": "sigmoid",
            "C18.0": "cecum",
            "C18.2": "ascending segment",
            "C18.4": "transverse segment",
            "C18.9": "",
        },
        ("8140", "8480", "8490", "8240"),
    ),
    "C61": Organ("prostate", False, "radical prostatectomy", {"C61.9": ""}, ("8140", "8041")),
    "C44": Organ(
        "skin",
        True,
        "wide excision",
        {"C44.6": "forearm", "C44.7": "calf", "C44.2": "ear"},
        ("8720", "8721", "8247", "9140"),
    ),
    "C64": Organ("kidney", True, "nephrectomy", {"C64.9": ""}, ("8310", "8260", "8317")),
    "C67": Organ(
        "bladder",
        False,
        "transurethral resection",
        {"C67.9": "", "C67.2": "lateral wall", "C67.0": "trigone", "C67.1": "dome"},
        ("8120", "8130", "8070"),
    ),
    "C16": Organ(
        "stomach",
        False,
        "partial gastrectomy",
        {"C16.3": "antrum", "C16.0": "cardia", "C16.9": ""},
        ("8140", "8490", "9680", "8936"),
    ),
    "C56": Organ("ovary", True, "oophorectomy", {"C56.9": ""}, ("8441", "8380", "8310")),
    "C22": Organ("liver", False, "partial hepatectomy", {"C22.0": ""}, ("8170",)),
}

HISTOLOGIES = {
    "8012": Histology(("large cell carcinoma",), "sheets of big cells without glands", "4"),
    "8041": Histology(("small cell carcinoma", "oat cell tumor"), "molded, crushed nuclei", "4"),
    "8070": Histology(
        ("squamous cell carcinoma", "squamous carcinoma"), "intercellular bridges", None, True
    ),
    "8071": Histology(("keratinizing squamous cell carcinoma",), "many keratin pearls"),
    "8120": Histology(
        ("urothelial carcinoma", "transitional cell carcinoma"), "atypical urothelium", None, True
    ),
    "8130": Histology(("papillary urothelial carcinoma",), "fused fronds", None, True),
    "8140": Histology(("adenocarcinoma", "gland-forming carcinoma"), "crowded, angular glands"),
    "8170": Histology(("hepatocellular carcinoma", "hepatoma"), "thick plates with bile"),
    "8211": Histology(("tubular carcinoma",), "open, single-layered tubules", "1"),
    "8240": Histology(("carcinoid tumor", "neuroendocrine tumor"), "stippled chromatin", "1"),
    "8247": Histology(("Merkel cell carcinoma",), "blue cells with keratin dots", "9"),
    "8260": Histology(("papillary renal carcinoma",), "papillae holding foamy macrophages"),
    "8310": Histology(("clear cell carcinoma",), "pale cytoplasm and fine vessels"),
    "8317": Histology(("chromophobe carcinoma",), "wrinkled nuclei with halos", "9"),
    "8380": Histology(("endometrioid carcinoma",), "back-to-back columnar glands"),
    "8441": Histology(("serous carcinoma",), "slit-like spaces and psammoma bodies"),
    "8480": Histology(("mucinous carcinoma", "colloid carcinoma"), "cells afloat in mucin"),
    "8490": Histology(("signet ring carcinoma",), "vacuoles that push the nucleus aside", "3"),
    "8500": Histology(
        ("ductal carcinoma", "mammary carcinoma of ductal type"), "cohesive nests", None, True
    ),
    "8520": Histology(("lobular carcinoma",), "loose cells lacking E-cadherin", None, True),
    "8575": Histology(("metaplastic carcinoma",), "spindled and chondroid areas", "3"),
    "8720": Histology(("melanoma", "malignant melanoma"), "pigmented melanocytes", "9", True),
    "8721": Histology(("nodular melanoma",), "an expanding pigmented nodule", "9"),
    "8936": Histology(("gastrointestinal stromal tumor",), "spindle cells that express KIT", "9"),
    "9140": Histology(("Kaposi sarcoma",), "vascular slits that express HHV8", "9"),
    "9680": Histology(("diffuse large B-cell lymphoma",), "large CD20-positive cells", "6"),
}

HISTOLOGY_GROUPS = {
    code: group
    for group, codes in {
        "squamous and transitional": "8070 8071 8120 8130",
        "adenocarcinoma": "8140 8211 8260 8310 8317 8380 8441 8480 8490 8500 8520 8575",
        "other carcinoma": "8041 8170 8240 8247",
        "other cancer": "8720 8721 8936",
        "Kaposi sarcoma": "9140",
        "B-cell": "9680",
    }.items()
    for code in codes.split()
}
"""The group of each histology in IARC's rules for multiple primaries. 8012 is unspecific."""
