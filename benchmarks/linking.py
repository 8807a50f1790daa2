"""Measure tumor linking on TCGA's simulated patients, and on the synthetic registry.

    python benchmarks/linking.py [DATA] [--make-coder]

Everything is fitted on the train rows with their true tumor IDs. The test rows are then coded with
those IDs, with none, with the patient as the tumor, and with linked IDs. Without DATA, which
holds the simulated patients, only the synthetic registry is measured.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import build_parser, print_table

from skpath import CaseContextClassifier, SVMClassifier, make_coder
from skpath.datasets import make_registry
from skpath.registry import TumorLinker

TASKS = ["subsite", "histology"]
LINKER_TASKS = [*TASKS, "laterality"]
INPUTS = ["text", "patient_id", "tumor_id", "date"]
LINK_HEADER = [
    "Two-tumor patients found",
    "One-tumor patients split",
    "Split without a doubt",
    "Reports in doubt",
]


def read_patients(directory: Path) -> pd.DataFrame:
    cases = pd.read_parquet(directory / "tcga_cases.parquet")
    reports = cases.merge(pd.read_parquet(directory / "tcga_patients.parquet"), on="tumor_id")
    return reports.assign(date=reports["date"] + pd.to_timedelta(reports["date_shift_days"], "D"))


def link_reports(linker: TumorLinker, reports: pd.DataFrame) -> pd.DataFrame:
    """Return `reports` with the columns linked_id and is_doubtful."""
    linked = linker.transform(reports[INPUTS].drop(columns="tumor_id"))
    return reports.assign(linked_id=linked["tumor_id"], is_doubtful=linked["link_reason"] != "")


def format_rate(outcomes: pd.Series) -> str:
    return f"{outcomes.mean():.1%} ({outcomes.sum()} of {len(outcomes)})"


def score_links(reports: pd.DataFrame) -> list[str]:
    """Return the cells of `LINK_HEADER`. Benign reports, which have no tumor, are left out."""
    reports = reports.dropna(subset="tumor_id")
    patients = reports.groupby("patient_id")
    is_split, has_two = (patients[name].nunique() > 1 for name in ("linked_id", "tumor_id"))
    is_silent = is_split & ~patients["is_doubtful"].any()
    rates = is_split[has_two], is_split[~has_two], is_silent[~has_two], reports["is_doubtful"]
    return list(map(format_rate, rates))


def report_tcga(directory: Path, model: Any) -> None:
    reports = read_patients(directory)
    train, test = (reports[reports["split"] == split] for split in ("train", "test"))
    linkers = {
        "Linked": TumorLinker().fit(train[INPUTS], train[LINKER_TASKS]),
        "Linked, without labels": TumorLinker().fit(),
    }
    linked = {name: link_reports(linker, test) for name, linker in linkers.items()}
    print_table(["TCGA", *LINK_HEADER], ([name, *score_links(linked[name])] for name in linked))

    model.fit(train[INPUTS], train[TASKS])
    tumor_ids = {
        "None": np.arange(len(test)),
        "The patient ID": test["patient_id"],
        **{name: table["linked_id"] for name, table in linked.items()},
        "True": test["tumor_id"],
    }
    rows = []
    for name, ids in tumor_ids.items():
        is_correct = model.predict(test[INPUTS].assign(tumor_id=ids)) == test[TASKS]
        rows.append([name, *(f"{100 * is_correct[task].mean():.1f}" for task in TASKS)])
    print_table(["Tumor IDs", *(f"{task} accuracy" for task in TASKS)], rows)


def report_synthetic() -> None:
    train, test = (make_registry(2000, seed, patients=True) for seed in (10, 11))
    reports = link_reports(TumorLinker().fit(train[INPUTS], train[LINKER_TASKS]), test)
    print_table(["Synthetic", *LINK_HEADER], [["Linked", *score_links(reports)]])
    reports = reports.dropna(subset="tumor_id")
    is_right = reports["linked_id"] == reports.groupby("tumor_id")["linked_id"].transform("first")
    rows = (
        [
            kind,
            format_rate(outcomes),
            format_rate(outcomes | reports["is_doubtful"][outcomes.index]),
        ]
        for kind, outcomes in is_right.groupby(reports["kind"])
    )
    print_table(["Kind of report", "With its tumor's first report", "That, or in doubt"], rows)


def main() -> None:
    parser = build_parser(__doc__)
    parser.add_argument(
        "--make-coder", action="store_true", help="code with make_coder, not an SVM's case mean"
    )
    arguments = parser.parse_args()
    model: Any = CaseContextClassifier(SVMClassifier(), "mean", random_state=0)
    if arguments.data is not None:
        report_tcga(arguments.data, make_coder(random_state=0) if arguments.make_coder else model)
    report_synthetic()


if __name__ == "__main__":
    main()
