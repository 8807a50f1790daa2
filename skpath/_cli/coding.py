"""`skpath code`."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

import skpath
from skpath._cli.earlier import EarlierRuns, append_earlier_reports, build_earlier_triage
from skpath._cli.history import CODED_AT
from skpath._cli.inputs import ReadOptions, ReportInput, warn_of_read_errors
from skpath._cli.models import compute_model_digest, load_coder
from skpath._cli.spool import Spool, list_input_columns, open_spool
from skpath._cli.tables import print_table
from skpath._cli.triage import add_tumor_column, iter_triaged_chunks
from skpath._utils import check_number, write_atomically
from skpath.autocoding import AutoCoder
from skpath.exceptions import InputError
from skpath.io import write_table
from skpath.registry import (
    EXPORT_HEADER,
    TEXT_DIGEST,
    TriageState,
    compute_text_digests,
    describe_inputs,
    list_tasks,
)

MAX_PAGE_BYTES = 250_000_000
"""The page's data is one string, and Chromium's strings end at about twice this."""

WRITE_BATCH_SIZE = 20_000

_LINK_COLUMNS = ["tumor_id", "link_reason"]
_MODEL_DIGEST = "model_digest"
_WHOLE_REPORT_REASON = "the report as a whole is not accepted"


@dataclass(frozen=True)
class CodingOptions:
    """The options of `skpath code` that choose its outputs and override the model."""

    output: Path
    review: Path | None
    keep: Sequence[str]
    audit_fraction: float
    target_accuracy: float | None
    device: str | None


def code_reports(
    model_path: Path,
    report_paths: Sequence[Path],
    read_options: ReadOptions,
    earlier: EarlierRuns,
    options: CodingOptions,
) -> None:
    """Write the triage of every report beside its IDs, and the review page if it is requested."""
    check_number("audit_fraction", options.audit_fraction, "[0, 1]")
    coder = load_coder(model_path, options.target_accuracy, options.device)
    run_columns = {
        _MODEL_DIGEST: compute_model_digest(model_path),
        CODED_AT: datetime.now(UTC).isoformat(timespec="microseconds"),
    }
    with ReportInput(report_paths, read_options) as reader:
        kept_columns = _check_kept_columns(coder, reader, options)
        with open_spool([*kept_columns, TEXT_DIGEST]) as spool:
            spool.append_batches(
                batch.assign(**{TEXT_DIGEST: compute_text_digests(batch["text"])})
                for batch in reader.iter_batches()
            )
            reader.close()
            if "read_error" in spool.table:
                warn_of_read_errors(spool.table["read_error"].dropna(), "go to review")
            report_count = len(spool.table)
            known_codes = pd.DataFrame()
            if earlier.report_paths:
                known_codes = append_earlier_reports(spool, earlier, read_options)
            if options.review:
                _check_page_size(spool.text_bytes)
            codes = _build_codes(coder, spool, report_count, kept_columns, options.target_accuracy)
            _write_outputs(
                coder, spool, codes.assign(**run_columns), known_codes, kept_columns, options
            )
    _print_counts(codes)
    print(f"\nWrote {options.output}{f' and {options.review}' if options.review else ''}.")


def _check_kept_columns(coder: AutoCoder, reader: ReportInput, options: CodingOptions) -> list[str]:
    """Return the columns of ``--keep``, unless an output has another column of the same name."""
    kept_columns = reader.require_columns(options.keep, "--keep")
    if "text" in kept_columns:
        message = "{parameter} names the reports' text, which a file of codes never holds."
        raise InputError(message, parameter="keep", column="text")
    if not kept_columns:
        return []
    empty = pd.DataFrame(columns=["text", "tumor_id"])
    reserved = {*coder.triage(empty), *describe_inputs(coder, empty), *EXPORT_HEADER.values()}
    for name in kept_columns:
        if name in reserved | {_MODEL_DIGEST, CODED_AT}:
            raise InputError(
                f"{{parameter}} names {name}, as does a column that skpath writes. Rename it with "
                f'--column "{reader.column_names[name]}=old_{name}", and keep that.',
                parameter="keep",
                column=name,
            )
    return kept_columns


def _check_page_size(text_bytes: int) -> None:
    if text_bytes > MAX_PAGE_BYTES:
        raise InputError(
            f"The reports hold {text_bytes / 1e6:,.0f} MB of text, and a review page takes "
            f"{MAX_PAGE_BYTES / 1e6:,.0f} MB. Omit --review, or code fewer patients at a time."
        )


def _build_codes(
    coder: AutoCoder,
    spool: Spool,
    report_count: int,
    kept_columns: list[str],
    target_accuracy: float | None,
) -> pd.DataFrame:
    """Return the codes of the first `report_count` rows. Any others are only their context."""
    tables = []
    for reports, triage in iter_triaged_chunks(coder, spool, target_accuracy):
        reports = reports[is_new := reports.index < report_count]
        triage = triage[is_new].drop(columns="report_id", errors="ignore")
        columns = [reports.filter(_LINK_COLUMNS), triage, describe_inputs(coder, reports)]
        tables.append(pd.concat(columns, axis=1))
    results, inputs = pd.concat(tables).sort_index(), spool.table.iloc[:report_count]
    codes = pd.concat([results, inputs[inputs.columns.difference(results.columns)]], axis=1)
    first = ["patient_id", "tumor_id", "report_id", *kept_columns, *triage]
    names = dict.fromkeys([*first, *list_input_columns(codes), *codes])
    return codes.filter(list(names)).drop(columns="text")


def _write_outputs(
    coder: AutoCoder,
    spool: Spool,
    codes: pd.DataFrame,
    known_codes: pd.DataFrame,
    kept_columns: list[str],
    options: CodingOptions,
) -> None:
    """Write the codes and the page. Neither replaces a file unless both are complete."""
    with write_atomically(options.review) if options.review else nullcontext() as page_path:
        if page_path:
            reports, triage = spool.read_reports().reset_index(drop=True), codes
            if len(known_codes):
                earlier = build_earlier_triage(known_codes, list_tasks(codes))
                ids = reports.iloc[len(codes) :].filter(["patient_id", "tumor_id", "report_id"])
                triage = pd.concat([codes, earlier.set_axis(ids.index).join(ids)])
            reports = reports.assign(**triage.filter(_LINK_COLUMNS))
            skpath.write_review_page(
                coder,
                add_tumor_column(coder, reports),
                page_path,
                triage=triage,
                is_earlier=reports.index >= len(codes),
                keep=kept_columns,
                audit_fraction=options.audit_fraction,
            )
        starts = range(0, max(len(codes), 1), WRITE_BATCH_SIZE)
        write_table((codes.iloc[row : row + WRITE_BATCH_SIZE] for row in starts), options.output)


def _print_counts(codes: pd.DataFrame) -> None:
    state = TriageState.from_triage(codes, codes)
    review_count, excluded_count = state.needs_review.sum(), state.is_screened_out.sum()
    excluded = f"{excluded_count:,} are not reportable, " if excluded_count else ""
    print(
        f"Coded {len(codes):,} reports: {len(codes) - review_count - excluded_count:,} are "
        f"accepted whole, {excluded}and {review_count:,} need review.\n"
    )
    is_coded = state.is_applicable & ~state.is_screened_out[:, None]
    counts = {
        "task": state.tasks,
        "accepted": (is_coded & ~state.is_required).sum(axis=0),
        "to review": state.is_required.sum(axis=0),
        "not applicable": (~is_coded).sum(axis=0),
        "most frequent reason": [
            next(
                iter(
                    codes.loc[is_required, f"{task}_reason"]
                    .replace("", _WHOLE_REPORT_REASON)
                    .mode()
                ),
                "",
            )
            for task, is_required in zip(state.tasks, state.is_required.T, strict=True)
        ],
    }
    print_table(pd.DataFrame(counts))
