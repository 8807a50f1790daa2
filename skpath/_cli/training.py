"""`skpath train`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sklearn.base import BaseEstimator

import skpath
from skpath import icdo
from skpath._cli.inputs import ReadOptions
from skpath._cli.messages import print_message, renumber_rows
from skpath._cli.models import check_device, set_device, set_fitted_device
from skpath._cli.tables import format_task, print_table
from skpath._cli.training_data import read_training_data
from skpath._utils import check_number, write_atomically
from skpath._validation import Reports
from skpath.autocoding import AutoCoder
from skpath.exceptions import InputError, warn
from skpath.pipeline import Pipeline
from skpath.registry import TumorLinker
from skpath.terminology import TermClassifier

MIN_TUMORS_FOR_NETWORKS = 500
"""With only reviews of fewer tumors than this, the model stays a `TermClassifier`."""


@dataclass(frozen=True)
class TrainingOptions:
    """The options of `skpath train` that configure the model."""

    tasks: Sequence[str]
    code_book: icdo.CodeBook | None
    target_accuracy: float
    confidence: float
    calibration_size: float | None
    context: str
    online: bool
    seed: int
    device: str


def read_code_book(
    paths: Sequence[Path], fetch: bool, encoding: str | None
) -> icdo.CodeBook | None:
    """Return the code book of ``--code-book`` or ``--fetch-code-book``, or None."""
    if paths and fetch:
        raise InputError("Give {parameter} or --fetch-code-book, not both.", parameter="code_book")
    if fetch:
        return icdo.fetch_code_book()
    try:
        return icdo.load_code_book(*paths, encoding=encoding) if paths else None
    except InputError as error:
        raise InputError(error.render_message({"encoding": "--code-book-encoding"})) from None


def train_model(
    report_paths: Sequence[Path],
    export_paths: Sequence[Path],
    output: Path,
    read_options: ReadOptions,
    options: TrainingOptions,
) -> None:
    """Fit an `AutoCoder` and save it. With no reports and no exports, it reads only terms."""
    for name in ("target_accuracy", "confidence", "calibration_size"):
        if (value := getattr(options, name)) is not None:
            check_number(name, value, "(0, 1)")
    check_device(options.device)
    with write_atomically(output) as temporary_path:
        if report_paths or export_paths:
            reports, y = read_training_data(report_paths, export_paths, options.tasks, read_options)
            coder = _build_coder(_build_steps(reports, bool(report_paths), options), options)
            print_message("Training...")
            with renumber_rows(y.index):
                coder.fit(reports.frame, y)
        else:
            coder = _fit_without_reports(options)
        set_fitted_device(coder, "auto")  # The model may be used on another machine.
        skpath.save(coder, temporary_path)
    if report_paths or export_paths:
        _print_thresholds(coder)
    _print_rules(coder)
    print(f"\nWrote {output}.")


def _fit_without_reports(options: TrainingOptions) -> AutoCoder:
    if options.code_book is None:
        raise InputError(
            "There is nothing to learn from: give REPORTS, --reviewed, or {parameter}.",
            parameter="code_book",
        )
    if options.tasks:
        raise InputError("--task names a column, so it needs REPORTS or --reviewed.")
    coder = _build_coder([("classify", TermClassifier(options.code_book))], options).fit(None, None)
    print(
        f"With no reports, the model suggests {', '.join(map(str, coder.tasks_.names))} from the "
        "code book's terms, and accepts no code.\nTo improve it, train again with --reviewed."
    )
    return coder


def _build_coder(steps: list[tuple[str, BaseEstimator]], options: TrainingOptions) -> AutoCoder:
    estimator = Pipeline([("link", TumorLinker(random_state=options.seed)), *steps])
    set_device(estimator, options.device)
    return AutoCoder(
        estimator,
        target_accuracy=options.target_accuracy,
        confidence=options.confidence,
        calibration_size=options.calibration_size,
        code_book=options.code_book,
        random_state=options.seed,
    )


def _build_steps(
    reports: Reports, has_report_files: bool, options: TrainingOptions
) -> list[tuple[str, BaseEstimator]]:
    """Return the steps after the linker, and print which model they are."""
    book, context, tumor_count = options.code_book, options.context, reports.tumors.max() + 1
    has_few_reviews = not has_report_files and tumor_count < MIN_TUMORS_FOR_NETWORKS
    if book is not None and has_few_reviews and context in ("auto", "none"):
        print(
            "Model:   the code book's terms, corrected by the reviews; networks are added from "
            f"{MIN_TUMORS_FOR_NETWORKS:,} tumors",
            flush=True,
        )
        return [("classify", TermClassifier(book))]
    # Without tumor IDs, the linker makes the cases from each patient's reports.
    has_cases = (tumor_count if reports.has_ids else reports.patients.max() + 1) < len(reports)
    if context == "auto":
        context = "attention" if has_cases else "none"
    if context != "none" and not has_cases:
        raise InputError(
            f"{{parameter}} {context} needs tumors with several reports, and there are none. Map a "
            "column to tumor_id or patient_id with --column, or omit {parameter}.",
            parameter="context",
        )
    print(f"Context: {context}{', online' * (options.online and context != 'none')}", flush=True)
    if context == "none":
        if options.online:
            message = "{parameter} has no effect: without context, each report is read alone."
            warn(message, parameter="online")
        return skpath.make_coder(book, None, options.seed).steps
    coder = skpath.make_coder(book, context, options.seed)
    return coder.set_params(classify__online=options.online).steps


def _print_thresholds(coder: AutoCoder) -> None:
    table = coder.thresholds()
    print(
        f"\nAccepted for {100 * coder.target_accuracy:g}% accuracy with "
        f"{100 * coder.confidence:g}% confidence, of the reports held out to calibrate:"
    )
    columns = {
        "task": table["task"].map(format_task),
        "read": table["reading"].replace("case", "in a case"),
        "accepted": table["coverage"],
        "accuracy": table["accuracy"],
        "": table["reason"],
    }
    print_table(pd.DataFrame(columns))


def _print_rules(coder: AutoCoder) -> None:
    rules = coder.rules()
    states = ("no: " + rules["note"]).mask(rules["in_force"], "yes")
    print()
    print_table(pd.DataFrame({"review rule": rules["rule"], "in force": states}))
