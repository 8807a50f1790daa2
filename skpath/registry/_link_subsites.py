"""Find the links that IARC's rule for subsites of the colon and the skin puts in doubt."""

import numpy as np
import pandas as pd

from skpath.terminology import TermMatcher

_SITES = ("C18", "C44")
_SPECIFIC_SUBSITE = r"C(?:18|44)\.[0-7]"


def find_subsite_conflicts(
    texts: pd.Series, summary: pd.DataFrame, tumors: np.ndarray, order: np.ndarray
) -> np.ndarray:
    """Return a mask of the reports that share no subsite with a preceding report of their tumor.

    IARC records each subsite as a primary. A biopsy and its resection often name different
    subsites too, so a conflict goes to review and does not split the tumor.

    Parameters
    ----------
    texts : Series
    summary : DataFrame
        From `TermMatcher.summarize_reports`.
    tumors : ndarray of int
        Each report's tumor, unique across patients.
    order : ndarray of int
        The rows, in order of precedence.
    """
    sites = np.array([next(iter(sites), "") for sites in summary["sites"]], dtype=object)
    is_candidate = np.isin(sites, _SITES) & (summary["behavior"] != "metastatic").to_numpy()
    rows = order[is_candidate[order]]
    rows = rows[pd.Series(tumors[rows]).duplicated(keep=False).to_numpy()]
    has_conflict = np.zeros(len(texts), dtype=bool)
    if not len(rows):
        return has_conflict
    mentions = TermMatcher().fit().find_mentions(texts.iloc[rows].reset_index(drop=True))
    is_stated = mentions["code"].str.fullmatch(_SPECIFIC_SUBSITE)
    stated = mentions[is_stated & (mentions["assertion"] == "affirmed")]
    preceding: dict[int, set[frozenset[str]]] = {}
    for position, codes in stated.groupby("row")["code"]:
        row = rows[position]
        if subsites := frozenset(code for code in codes if code.startswith(sites[row])):
            others = preceding.setdefault(tumors[row], set())
            has_conflict[row] = any(map(subsites.isdisjoint, others))
            others.add(subsites)
    return has_conflict
