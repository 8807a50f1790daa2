"""The code book of the synthetic registry."""

from skpath.datasets._organs import HISTOLOGIES, ORGANS
from skpath.icdo import CodeBook


def make_code_book() -> CodeBook:
    """Make a small code book for the codes of `make_registry`.

    The codes are ICD-O-3's, but the wording is skpath's own and the validation list has only the
    synthetic registry's pairs. For real reports use `icdo.load_code_book`.

    Returns
    -------
    code_book : CodeBook
        Names for every site, subsite, histology and histology group, and a validation list.
    """
    terms: dict[str, list[str]] = {}
    for code, histology in HISTOLOGIES.items():
        terms.setdefault(code[:3], [f"{histology.names[0]} and related types"])
        terms[f"{code}/3"] = list(histology.names)
        if histology.can_be_in_situ:
            terms[f"{code}/2"] = [f"{name} in situ" for name in histology.names]
    site_groups = []
    for site, organ in ORGANS.items():
        terms[site] = [organ.name]
        for subsite, part in organ.subsites.items():
            terms[subsite] = [f"{organ.name}, {part or 'part not stated'}"]
        histologies = [key for key in terms if key[:4] in organ.histologies]
        site_groups.append({"subsites": sorted(organ.subsites), "histologies": histologies})
    return CodeBook(terms, site_groups)
