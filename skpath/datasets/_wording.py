"""Generate the reports of the synthetic registry."""

from random import Random
from typing import NamedTuple

from skpath.datasets._organs import HISTOLOGIES, ORGANS


class Tumor(NamedTuple):
    """The true codes of one tumor."""

    site: str
    subsite: str
    laterality: str | None
    histology: str
    behavior: str
    grade: str


_SIDES = {"1": "right", "2": "left"}
_GRADES = {
    "1": ("well differentiated", "grade 1"),
    "2": ("moderately differentiated", "grade 2"),
    "3": ("poorly differentiated", "grade 3"),
    "4": ("undifferentiated", "grade 4"),
}
_METASTATIC_SITES = ("liver", "right lung", "left lung", "brain", "vertebra", "skin", "lymph node")
_BENIGN_FINDINGS = (
    "benign tissue with fibrosis",
    "chronic inflammation, negative for malignancy",
    "reactive changes; no carcinoma is identified",
    "hemangioma",
    "no evidence of malignancy",
)
_HISTORY = (
    "Mass seen on imaging; rule out malignancy.",
    "Weight loss and fatigue over {n} weeks.",
    "Lesion of {size} cm found at a routine visit.",
    "Abnormal screening result, referred for tissue sampling.",
    "Enlarging lesion, followed for {n} months.",
    "None was given on the request form.",
)
_GROSS = (
    "Received in formalin are {n} pieces of tan tissue, the largest {size} cm.",
    "The container is labeled with the case number and holds firm gray tissue.",
    "The cut surface is white and gritty, with a focus of hemorrhage.",
    "The specimen weighs {n} g and spans {size} cm.",
    "The outer surface is inked blue before slicing.",
    "Sections are submitted in {n} cassettes.",
    "A portion was frozen and the rest was fixed overnight.",
    "Soft pink fragments are wrapped in paper and embedded whole.",
)
_COMMENTS = (
    "The findings were discussed with the treating team.",
    "A second pathologist has seen the slides and agrees.",
    "Correlation with imaging is advised.",
    "Block {n} is the best one for further studies.",
    "All controls stained as expected.",
    "Deeper levels were cut and add nothing new.",
    "The tissue was fixed for {n} hours before processing.",
    "Further results will follow in a separate report.",
)
_STUDIES = (
    "Ki-67 marks about {n}% of the tumor nuclei.",
    "Mismatch repair proteins are retained in the tumor cells.",
    "Sequencing of block {n} found no variant that would guide treatment.",
    "PD-L1 stains {n}% of the cells examined.",
    "Special stains show no fungi or acid-fast organisms.",
    "In situ hybridization of {n} nuclei shows no amplification.",
    "The sample was adequate, with little necrosis.",
)
_MARGINS = (
    "The margins are free of tumor by {n} mm.",
    "The lesion measures {size} cm at its widest.",
    "No tumor is seen in {n} lymph nodes.",
    "The closest margin is <1 mm from the lesion.",
    "The surrounding tissue shows mild chronic inflammation.",
)


def draw_report(rng: Random, tumor: Tumor, kind: str) -> str:
    """Return a "biopsy", "resection", "metastasis", "addendum" or "benign" report.

    It has one of four layouts.
    """
    if kind == "addendum":
        sections = _draw_addendum_sections(rng, tumor)
    else:
        sections = _draw_specimen_sections(rng, tumor, kind)
    sections["Comment"] = _draw_sentences(rng, _COMMENTS, rng.randint(2, 4))
    convert_case, separator = rng.choice((str, str.upper)), rng.choice((" ", "\n"))
    return "\n".join(f"{convert_case(name)}:{separator}{body}" for name, body in sections.items())


def _draw_specimen_sections(rng: Random, tumor: Tumor, kind: str) -> dict[str, str]:
    histology = HISTOLOGIES[tumor.histology]
    finding = histology.finding
    if kind == "benign":
        finding, diagnosis = "bland cells without atypia", _draw_benign_diagnosis(rng)
    elif kind == "metastasis":
        organ = ORGANS[tumor.site].name
        site = rng.choice([site for site in _METASTATIC_SITES if organ not in site])
        origin = f" The appearance fits a {organ} primary." if rng.random() < 0.25 else ""
        diagnosis = f"{site}, needle biopsy: metastatic {rng.choice(histology.names)}.{origin}"
    elif kind == "biopsy":
        diagnosis = f"{_draw_location(rng, tumor, 0.85)}, biopsy: {_draw_disease(rng, tumor, 0.8)}."
    else:
        diagnosis = (
            f"{_draw_location(rng, tumor, 0.97)}, {ORGANS[tumor.site].operation}: "
            f"{_draw_disease(rng, tumor, 0.97)}.\n{_draw_sentences(rng, _MARGINS, 2)}"
        )
    return {
        "Clinical history": _draw_sentences(rng, _HISTORY, 1),
        "Gross description": _draw_sentences(rng, _GROSS, rng.randint(1, 4)),
        "Microscopy": f"The sections show {finding}.",
        "Diagnosis": diagnosis[0].upper() + diagnosis[1:],
    }


def _draw_benign_diagnosis(rng: Random) -> str:
    """Return a benign finding in any organ."""
    organ = rng.choice(list(ORGANS.values()))
    side = rng.choice(list(_SIDES.values())) if organ.is_paired else ""
    return f"{side} {organ.name}, biopsy: {rng.choice(_BENIGN_FINDINGS)}.".strip()


def _draw_addendum_sections(rng: Random, tumor: Tumor) -> dict[str, str]:
    """Return sections that never name the site, and name the disease in a quarter of draws."""
    disease = _draw_disease(rng, tumor, 0.5) if rng.random() < 0.25 else "unchanged"
    return {
        "Addendum": "This note adds to the earlier report on the same specimen.",
        "Results": _draw_sentences(rng, _STUDIES, rng.randint(2, 4)),
        "Diagnosis": f"The diagnosis remains {disease}.",
    }


def _draw_location(rng: Random, tumor: Tumor, probability: float) -> str:
    """Return the organ, with its side and its part each included with `probability`."""
    organ = ORGANS[tumor.site]
    side = _SIDES.get(tumor.laterality or "", "") if rng.random() < probability else ""
    part = organ.subsites[tumor.subsite] if rng.random() < probability else ""
    return ", ".join(filter(None, (f"{side} {organ.name}".strip(), part)))


def _draw_disease(rng: Random, tumor: Tumor, probability: float) -> str:
    """Return the histology and behavior, with the grade included with `probability`."""
    histology = HISTOLOGIES[tumor.histology]
    name = rng.choice(histology.names)
    if tumor.behavior == "2":
        name = f"{name} in situ, without invasion"
    elif histology.can_be_in_situ:
        name = f"invasive {name}"
    if tumor.grade in _GRADES and rng.random() < probability:
        return f"{name}, {rng.choice(_GRADES[tumor.grade])}"
    return name


def _draw_sentences(rng: Random, sentences: tuple[str, ...], count: int) -> str:
    text = " ".join(rng.sample(sentences, count))
    return text.format(n=rng.randint(2, 30), size=rng.randint(3, 60) / 10)
