"""Download TCGA's pathology reports, and join them to their labels."""

import csv
import hashlib
import re
from os import PathLike
from pathlib import Path
from zipfile import ZipFile

import pandas as pd

from skpath._utils import fetch_files
from skpath.datasets._tcga_sources import SOURCES

_ARCHIVE_MEMBER = "TCGA_Reports.csv"
_TEST_PERCENT = 20
_COLUMNS = [
    *("tumor_id", "text", "subsite", "histology", "behavior"),
    *("laterality", "grade", "year", "source_site", "split"),
]
_LEAKING_TEXT = re.compile(
    r"""
      TCGA\ ?-\ ?\w{2}\ ?-\ ?\w{4}(?:-\w{2,4})*       # a barcode, which names the hospital
    | \b(?:M[-:\ ]{0,2})?[89]\d{3}\ ?/\ ?\d\b         # morphology: 8140/3, M-8140/3
    | \bM[-:\ ]{0,2}[89]\d{3,4}\b                     # morphology: M8140, SNOMED's M-81403
    | \bC\ ?[0-8]\d[.,]\d\b                           # topography: C34.1
    | \bT-?\d{5}\b                                    # SNOMED's topography: T-71000
    """,
    re.VERBOSE | re.IGNORECASE,
)
# NAACCR's laterality code for each way to name a side.
_SIDE_PATTERNS = {"1": r"\bright\b|\br-", "2": r"\bleft\b|\bl-", "4": "bilateral", "5": "midline"}


def fetch_tcga(cache_dir: str | PathLike[str] | None = None) -> pd.DataFrame:
    """Download The Cancer Genome Atlas's pathology reports once, with their ICD-O-3 labels.

    The texts are the OCR of Kefeli and Tatonetti (TCGA-Reports, Patterns 2024), and the labels are
    from TCGA's clinical tables. Each file's SHA-256 is verified on every call. Printed ICD-O and
    SNOMED codes and TCGA barcodes are removed by pattern, so a few that OCR garbled remain.

    The rows differ from those behind skpath's published figures, so scores on them differ too.

    Parameters
    ----------
    cache_dir : str or path, optional
        Where the files are kept. By default, ``skpath`` in the user's cache directory.

    Returns
    -------
    reports : DataFrame
        One report for each tumor that has a subsite and a histology, sorted by ``tumor_id``.

        - ``tumor_id``, ``text``, ``subsite``, ``histology``, ``behavior``;
        - ``laterality``: "1" right, "2" left, "4" bilateral, "5" midline, or missing;
        - ``grade``: "1" to "4", or missing;
        - ``year`` of diagnosis, and ``source_site``, the contributing hospital and study;
        - ``split``: "test" for about a fifth of the tumors, by a hash of the ID, else "train".

    Raises
    ------
    OSError
        If a file cannot be downloaded, or its checksum is wrong.
    """
    advice = "Without a connection, download these files elsewhere and copy them into cache_dir"
    archive_path, *table_paths = fetch_files(SOURCES, cache_dir, advice)
    labels = pd.concat(map(_read_labels, table_paths)).dropna(subset=["subsite", "histology"])
    reports = _read_texts(archive_path).merge(labels, on="tumor_id")
    # A text that occurs twice could be in both splits.
    reports = reports.sort_values("tumor_id", kind="stable").drop_duplicates("tumor_id")
    reports = reports.drop_duplicates("text", ignore_index=True)
    return reports.assign(
        source_site=reports["tumor_id"].str.split("-").str[1].astype("str"),
        split=reports["tumor_id"].map(_assign_split),
    )[_COLUMNS]


def _read_texts(archive_path: Path) -> pd.DataFrame:
    with ZipFile(archive_path) as archive, archive.open(_ARCHIVE_MEMBER) as file:
        table = pd.read_csv(file, dtype="str").dropna()
    return pd.DataFrame(
        {
            "tumor_id": table["patient_filename"].str.partition(".")[0],
            "text": table["text"].str.replace(_LEAKING_TEXT, " ", regex=True),
        }
    )


def _read_labels(path: Path) -> pd.DataFrame:
    """Read a study's table, whose header is two rows of column names and one of element IDs."""
    table = pd.read_csv(
        path, sep="\t", header=None, dtype="str", quoting=csv.QUOTE_NONE, encoding_errors="replace"
    )
    names, patients = table[:2], table[3:]

    def get_column(name: str) -> pd.Series:
        """Return the first column that either header row calls `name`, or empty strings."""
        matches = patients.loc[:, (names == name).any()]
        return matches.iloc[:, 0].fillna("") if matches.size else pd.Series("", patients.index)

    def extract(name: str, pattern: str) -> pd.Series:
        return get_column(name).str.extract(pattern, expand=False)

    return pd.DataFrame(
        {
            "tumor_id": get_column("bcr_patient_barcode"),
            "subsite": extract("icd_o_3_site", r"^(C\d\d\.\d)$"),
            "histology": extract("icd_o_3_histology", r"^(\d{4})/\d$"),
            "behavior": extract("icd_o_3_histology", r"^\d{4}/(\d)$"),
            "laterality": _parse_side(get_column("laterality")).fillna(
                _parse_side(get_column("anatomic_neoplasm_subdivision"))
            ),
            "grade": extract("neoplasm_histologic_grade", r"^G([1-4])$"),
            "year": extract("year_of_initial_pathologic_diagnosis", r"^(\d{4})$").astype("Int64"),
        }
    )


def _parse_side(values: pd.Series) -> pd.Series:
    """Return the laterality code of each value that names exactly one side."""
    matches = pd.DataFrame(
        {code: values.str.contains(pattern, case=False) for code, pattern in _SIDE_PATTERNS.items()}
    )
    return matches.idxmax(axis=1).astype("str").where(matches.sum(axis=1) == 1)


def _assign_split(tumor_id: str) -> str:
    digest = int.from_bytes(hashlib.sha256(tumor_id.encode()).digest())
    return "test" if digest % 100 < _TEST_PERCENT else "train"
