"""`skpath finalize`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from skpath._cli.history import read_history
from skpath._cli.tables import print_table
from skpath.exceptions import warn
from skpath.io import write_table
from skpath.registry import consolidate_tumors, write_naaccr_xml

_OPEN_STATUSES = ["unresolved", "conflicting"]


def finalize_tumors(
    codes_paths: Sequence[Path],
    export_paths: Sequence[Path],
    output: Path,
    unresolved_path: Path | None,
    by: Literal["tumor", "report"],
    date_format: str | None,
) -> None:
    """Write the consolidated rows, and print their counts. IDs go only to files, not to a log."""
    codes, decisions = read_history(codes_paths, export_paths, date_format)
    table = consolidate_tumors(codes, codes, decisions, by=by)
    final, unresolved = (
        table[table["status"].isin(names)] for names in (["final"], _OPEN_STATUSES)
    )
    if by == "tumor" and codes["run"].nunique() > 1:
        _warn_of_duplicates(table)
    if output.suffix.lower() == ".xml":
        write_naaccr_xml(final, output)
    else:
        write_table(table, output)
    if unresolved_path:
        write_table(unresolved, unresolved_path)

    counts = dict.fromkeys(["final", *_OPEN_STATUSES], 0) | table["status"].value_counts().to_dict()
    summary = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    origin = f"Of {len(codes):,} reports, {len(table):,} tumors" if by == "tumor" else "Reports"
    print(f"{origin}: {summary}.\n")
    if len(unresolved):
        causes = unresolved["status_reason"].str.split("; ").explode().value_counts()
        print_table(pd.DataFrame({"not final because": causes.index, f"{by}s": causes.to_numpy()}))
        print(f"\nThey are listed in {unresolved_path or output}.")
    print(f"Wrote {output}.")


def _warn_of_duplicates(tumors: pd.DataFrame) -> None:
    """Runs without ``--earlier`` give one tumor an ID in each run."""
    tasks = [name for name in tumors if f"{name}_coded_by" in tumors]
    final = tumors[(tumors["status"] == "final") & tumors["patient_id"].notna()]
    if count := final.duplicated(["patient_id", *tasks]).sum():
        warn(
            f"{count:,} final tumor(s) have the same patient and codes as another. If the reports "
            "of one tumor came in different runs, code them with --earlier, or in one run."
        )
