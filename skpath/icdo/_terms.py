"""Convert the terms of the published tables to each code's names, best first."""

import re
from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

# Square and curly brackets are always notes. A few lack one end, and two terms end in the address
# of a spreadsheet cell.
_SQUARE_NOTE = re.compile(r"[\[{][^\]}]*[\]}]|\bPRE-\d{4}[^\]]*\]| D\d{4}\b")
# Round brackets are notes when they hold sites, years, cross-references or exclusions. Others,
# such as t(9;22) and (malignant), are part of the name.
_ROUND_NOTE = re.compile(
    r"""\(?\bC\d\d[\d.,][^()]*\) | \(C\d\d\)
      | \(\s*(?:see|except|excl|includ|formerly|if\s|not\s|\d{4}\+)[^()]*\)
      | \([^()]*\d{4}/\d[^()]*\)""",
    re.IGNORECASE | re.VERBOSE,
)
_HISTOLOGY_IN_NOTE = re.compile(r"\b[89]\d{3}\b")


class Rank(IntEnum):
    """How well a term names its code; lower is better."""

    PREFERRED = 0
    ALTERNATE = 1
    FALLBACK = 2  # abbreviated, or made up from other codes' names
    DOUBTFUL = 3  # obsolete, or coded otherwise in some years or at some sites


class Term(NamedTuple):
    """A name as a table gives it, under its key in `CodeBook.terms`."""

    key: str
    text: str
    rank: Rank


def strip_notes(text: str) -> str:
    """Remove the notes to coders: "Hepatoma (C22.0) [obs]" becomes "Hepatoma"."""
    stripped = _ROUND_NOTE.sub(" ", _SQUARE_NOTE.sub(" ", text))
    return " ".join(stripped.split()).replace(" ,", ",").strip(" ,;")


def rank_alternate(histology: str, text: str) -> Rank:
    """Rank an alternate term; DOUBTFUL if it is obsolete or its note names another histology."""
    others = set(_HISTOLOGY_IN_NOTE.findall(" ".join(_SQUARE_NOTE.findall(text)))) - {histology}
    return Rank.DOUBTFUL if others or "[obs]" in text.lower() else Rank.ALTERNATE


def collect_names(terms: Iterable[Term]) -> dict[str, list[str]]:
    """Collect the distinct names of each code. Among equals, the earlier term wins."""
    ranked_names = defaultdict(list)
    for term in terms:
        if name := strip_notes(term.text):
            # The tables repeat a term in index order, with commas: "Carcinoma, duct, infiltrating".
            comma_count = (
                name.removesuffix(", NOS").count(",") if term.rank == Rank.ALTERNATE else 0
            )
            ranked_names[term.key].append(((term.rank, comma_count), name))
    return {
        key: _deduplicate_names(
            [name for _, name in sorted(ranked_names[key], key=lambda pair: pair[0])]
        )
        for key in sorted(ranked_names)
    }


def _deduplicate_names(names: list[str]) -> list[str]:
    """Drop what differs only in case or punctuation, and move reorderings to the end."""
    distinct: dict[tuple[str, ...], str] = {}
    for name in names:
        distinct.setdefault(tuple(re.findall(r"\w+\+?", name.lower())), name)
    by_word_set: dict[frozenset[str], str] = {}
    for words, name in distinct.items():
        by_word_set.setdefault(frozenset(words), name)
    return list(dict.fromkeys([*by_word_set.values(), *distinct.values()]))
