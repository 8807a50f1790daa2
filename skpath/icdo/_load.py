"""Build a code book from the published tables, on disk or downloaded."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from skpath._utils import check_encoding, fetch_files, require_excel
from skpath.exceptions import InputError
from skpath.icdo._book import CodeBook
from skpath.icdo._rows import Listing, Row
from skpath.icdo._tables import read_code_table
from skpath.icdo._terms import Rank, Term, collect_names, strip_notes

_IMS = (
    "https://raw.githubusercontent.com/imsweb/layout/ae4445853e5f9c3bb3e932cf1c390ae600cc8fd5"
    "/docs/naaccr-lookups/lookups"
)
# URL and SHA-256 of each table.
_SOURCES = {
    "https://seer.cancer.gov/icd-o-3/sitetype.icdo3.d20220429.xlsx": (
        "79ce2b19665424b2b1457119a707339a0a8876b1667856c218912dc224939668"
    ),
    f"{_IMS}/primarySite.csv": "765229a81dae771487d1f215055a96faa8a67cc6d45317a0773548caeaf8daa8",
    f"{_IMS}/histologicTypeIcdO3_allTerms.csv": (
        "a1063b53cb58d5de07e0e00a0318cf7dca4f4f0a94bb30a379ab882e94b4a7c7"
    ),
}


def load_code_book(*paths: str | PathLike[str], encoding: str | None = None) -> CodeBook:
    """Read a code book from your copies of the ICD-O-3 tables.

    Parameters
    ----------
    *paths : str or path
        CSV files or workbooks, in any order. Each is an edition of the SEER Site/Histology
        Validation List, a table of codes and names, or a table of histology, behavior, term and
        "preferred" or "alternate". Where two prefer different names, the earlier file wins.
        Workbooks need the ``excel`` extra.
    encoding : str, default=None
        The character encoding of the CSV files. By default, it is detected as in `read_reports`.

    Returns
    -------
    code_book : CodeBook
        The names and the pairs of all the tables.
    """
    if not paths or not all(isinstance(path, str | PathLike) for path in paths):
        raise InputError(
            "Pass load_code_book the path of each table, as in load_code_book(*paths), "
            "or let fetch_code_book() download them.",
            parameter="paths",
        )
    check_encoding(encoding)
    tables = [read_code_table(Path(path).expanduser(), encoding) for path in paths]
    histologies = defaultdict(set)
    for row in (row for table in tables for row in table if isinstance(row, Listing)):
        histologies[row.subsites].add(row.histology)
    return CodeBook(
        terms=collect_names(term for table in tables for term in _iter_terms(table)),
        site_groups=[
            {"subsites": list(subsites), "histologies": sorted(histologies[subsites])}
            for subsites in sorted(histologies)
        ],
    )


def fetch_code_book(cache_dir: str | PathLike[str] | None = None) -> CodeBook:
    """Download the ICD-O-3 tables once, check their SHA-256, and read them.

    They are NCI's SEER Site/Histology Validation List of 2022, and IMS's tables of subsite and
    histology names. Needs the ``excel`` extra.

    Parameters
    ----------
    cache_dir : str or path, default=None
        Where the files are kept. By default, ``skpath`` in the user's cache directory.

    Returns
    -------
    code_book : CodeBook
        As `load_code_book` returns it for the three files.
    """
    require_excel()
    advice = (
        "Download these files, or newer editions, yourself and pass their paths to "
        "icdo.load_code_book"
    )
    return load_code_book(*fetch_files(_SOURCES, cache_dir, advice))


def _iter_terms(table: list[Row]) -> Iterator[Term]:
    for term in (row for row in table if isinstance(row, Term)):
        yield term
        if term.key.endswith(".9"):  # "Colon, NOS" (C18.9) names the site
            yield Term(term.key[:3], term.text.removesuffix(", NOS"), Rank.ALTERNATE)
    listings = [row for row in table if isinstance(row, Listing)]
    for key, name in dict.fromkeys((row.histology, row.histology_name) for row in listings):
        yield Term(key, name, Rank.FALLBACK)
    group_names = Counter((row.histology[:3], row.group_name) for row in listings)
    for (key, name), _ in group_names.most_common():
        yield Term(key, name, Rank.PREFERRED)
    yield from _iter_site_terms({row.subsites: row.site_name for row in listings})


def _iter_site_terms(site_groups: dict[tuple[str, ...], str]) -> Iterator[Term]:
    """Name a subsite or site after its site groups, unless they include other codes."""
    topographies = {
        topography for group in site_groups for code in group for topography in (code, code[:3])
    }
    for topography in sorted(topographies):
        groups = [
            group for group in site_groups if any(code.startswith(topography) for code in group)
        ]
        if all(code.startswith(topography) for group in groups for code in group):
            is_whole_site = len(groups) == 1 and "." not in topography
            name = "; ".join(strip_notes(site_groups[group]) for group in groups)
            yield Term(topography, name, Rank.PREFERRED if is_whole_site else Rank.FALLBACK)
