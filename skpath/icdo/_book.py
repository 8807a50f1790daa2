"""The code book: the names of codes, and their valid combinations."""

from dataclasses import dataclass, field
from typing import Any, Self

from skpath._utils import format_value
from skpath.icdo._codes import Code, format_topography, parse_code
from skpath.icdo._items import ITEM_CODE_NAMES, standardize_label

# The behaviors to try for a histology without one, the nearest to malignant first.
_BEHAVIORS = "321069"


@dataclass(frozen=True, repr=False)
class CodeBook:
    """The names of ICD-O-3 codes, and a list of the usual pairs of subsite and histology.

    Get one from `load_code_book` or `fetch_code_book`. Its methods take labels in any spelling.
    Copies of an estimator share their book, so do not edit its fields.

    Parameters
    ----------
    terms : dict of str to list of str
        Names, best first, under keys spelled like "C34.1" (a subsite), "C34" (a site),
        "8070/3" (a histology and behavior) and "807" (a histology group).
    site_groups : list of dict
        The validation list. In an entry such as
        ``{"subsites": ["C34.0", "C34.1"], "histologies": ["8070/2", "8070/3"]}``,
        every subsite goes with every histology.

    Examples
    --------
    >>> from skpath.icdo import CodeBook
    >>> site_group = {"subsites": ["C61.9"], "histologies": ["8140/3"]}
    >>> book = CodeBook({"C61.9": ["prostate"]}, [site_group])
    >>> book.name("c619"), book.lists_pair("C61.9", 8140), book.lists_triple("C61.9", 8140, 0)
    ('prostate', True, False)
    """

    terms: dict[str, list[str]] = field(default_factory=dict)
    site_groups: list[dict[str, list[str]]] = field(default_factory=list)

    def name(self, label: Any) -> str | None:
        """Return the preferred name of a code.

        Parameters
        ----------
        label : object
            A subsite, site, histology or histology group.

        Returns
        -------
        name : str or None
            None when the book has no name for `label`.
        """
        return next(iter(self.names(label)), None)

    def names(self, label: Any) -> list[str]:
        """Return all the names of a code, best first.

        A histology has the names of one behavior only, since 8140/0 is an adenoma and 8140/3 a
        cancer: the label's own digit, or else /3, or else the nearest to /3 that the book has.

        Parameters
        ----------
        label : object
            A subsite, site, histology or histology group.

        Returns
        -------
        names : list of str
            Empty when the book has no name for `label`.
        """
        code = parse_code(label)
        keys = _list_keys(code) if code else [format_value(label)]
        return next((list(self.terms[key]) for key in keys if key in self.terms), [])

    def lists_pair(self, subsite: Any, histology: Any) -> bool | None:
        """Return whether the validation list has a pair. An unlisted pair is rare, not impossible.

        Parameters
        ----------
        subsite : object
            A subsite, or a site, which counts if any of its subsites does.
        histology : object
            A histology. Without a behavior digit, any behavior counts.

        Returns
        -------
        listed : bool or None
            None when the book has no validation list, a label is no code of its kind, or an ICD-O-4
            histology is looked up in an ICD-O-3 list.
        """
        return self.lists_triple(subsite, histology, None)

    def lists_triple(self, subsite: Any, histology: Any, behavior: Any) -> bool | None:
        """Return whether the validation list has a subsite, histology and behavior together.

        Parameters
        ----------
        subsite, histology : object
            As in `lists_pair`.
        behavior : object
            A behavior, such as 2 or "in situ". If it is missing or no behavior, the pair is looked
            up. If it contradicts the digit of `histology`, the triple is unlisted.

        Returns
        -------
        listed : bool or None
            None as in `lists_pair`.
        """
        topography, code = format_topography(subsite), parse_code(histology)
        if not (self.site_groups and topography and code and code.kind == "histology"):
            return None
        if code.is_icdo4 and len(self.site_groups[0]["histologies"][0]) == len("8070/3"):
            return None
        if (digit := standardize_label(behavior, "behavior")) in ITEM_CODE_NAMES["behavior"]:
            if code.behavior not in (None, digit):
                return False
            code = code._replace(behavior=digit)
        groups = [group for group in self.site_groups if contains_topography(group, topography)]
        return any(key in group["histologies"] for group in groups for key in _list_keys(code))

    def __repr__(self) -> str:
        return f"<CodeBook: {len(self.terms)} named codes, {len(self.site_groups)} site groups>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


def contains_topography(site_group: dict[str, list[str]], topography: str) -> bool:
    """Return whether a site group has a subsite ("C34.1"), or any subsite of a site ("C34")."""
    return any(subsite.startswith(topography) for subsite in site_group["subsites"])


def _list_keys(code: Code) -> list[str]:
    if code.kind == "subsite":
        return [code.text]
    return [f"{code.text}/{behavior}" for behavior in code.behavior or _BEHAVIORS]
