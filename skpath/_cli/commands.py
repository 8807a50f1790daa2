"""The commands. Each imports its implementation when it runs, so that ``--help`` is fast."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from skpath import __version__
from skpath._cli import options
from skpath._cli.startup import suspend_garbage_collection

BELOW_TARGET_STATUS = 3

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"skpath {__version__}")
        raise typer.Exit


@app.callback()
def _parse_global_options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Assign ICD-O-3 codes to cancer pathology reports."""


@app.command("demo")
def run_demo(
    tumors: Annotated[int, Option(min=20, metavar="N", help="The size of the registry.")] = 1000,
    seed: options.Seed = 0,
) -> None:
    """Compare models on a synthetic registry."""
    from skpath._cli.demo import compare_models

    compare_models(tumors, seed)


@app.command("train")
def run_train(
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    reports: options.OptionalReports = None,
    task: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Learn this column, not the recognized ones. Repeatable."),
    ] = None,
    reviewed: options.Reviewed = None,
    column: options.Columns = None,
    date_format: options.DateFormat = None,
    encoding: options.Encoding = None,
    code_book: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A table of ICD-O-3 codes. Repeatable.")
    ] = None,
    code_book_encoding: Annotated[
        str | None, Option(metavar="NAME", help="The code book's character encoding.")
    ] = None,
    fetch_code_book: Annotated[
        bool, Option("--fetch-code-book", help="Download the published tables instead.")
    ] = False,
    target_accuracy: Annotated[
        float, Option(metavar="FRACTION", help="The minimum accuracy of accepted codes.")
    ] = 0.97,
    confidence: Annotated[
        float, Option(metavar="FRACTION", help="The minimum probability of reaching the target.")
    ] = 0.95,
    calibration_size: Annotated[
        float | None,
        Option(
            metavar="FRACTION", help="The fraction of patients held out to calibrate; 0.2 to 0.3."
        ),
    ] = None,
    context: Annotated[
        Literal["auto", "attention", "gru", "concat", "mean", "none"],
        Option(help="How a tumor's reports are read together; auto is attention, if any has two."),
    ] = "auto",
    online: Annotated[
        bool, Option("--online", help="Code a report without reading later ones.")
    ] = False,
    seed: options.Seed = 0,
    device: options.Device = None,
) -> None:
    """Learn from coded reports, reviews or a code book, and save the model."""
    from skpath._cli import history, inputs, outputs, training

    reports, exports, books = reports or [], history.list_files(reviewed or []), code_book or []
    outputs.check_outputs([(output, outputs.MODEL)], [*reports, *exports, *books])
    training_options = training.TrainingOptions(
        tasks=task or [],
        code_book=training.read_code_book(books, fetch_code_book, code_book_encoding),
        target_accuracy=target_accuracy,
        confidence=confidence,
        calibration_size=calibration_size,
        context=context,
        online=online,
        seed=seed,
        device=device or "auto",
    )
    read_options = inputs.ReadOptions(column or [], date_format, encoding)
    training.train_model(reports, exports, output, read_options, training_options)


@app.command("evaluate")
def run_evaluate(
    model: options.Model,
    reports: options.Reports,
    column: options.Columns = None,
    date_format: options.DateFormat = None,
    encoding: options.Encoding = None,
    target_accuracy: options.TargetOverride = None,
    device: options.Device = None,
) -> None:
    """Score a model on coded reports that it has not seen."""
    from skpath._cli import evaluation, inputs

    read_options = inputs.ReadOptions(column or [], date_format, encoding)
    if evaluation.evaluate_model(model, reports, read_options, target_accuracy, device):
        raise typer.Exit(BELOW_TARGET_STATUS)


@app.command("code")
def run_code(
    context: typer.Context,
    model: options.Model,
    reports: options.Reports,
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="CODES", help="A .csv, .tsv, .xlsx, .parquet or .jsonl."),
    ],
    review: Annotated[
        Path | None, Option(metavar="PAGE", help="Also write a review page, an .html file.")
    ] = None,
    audit_fraction: Annotated[
        float, Option(metavar="FRACTION", help="The fraction of accepted reports to review too.")
    ] = 0.02,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Copy this column to the codes and the page. Repeatable."),
    ] = None,
    earlier: Annotated[
        list[Path] | None,
        Option(metavar="REPORTS", help="Earlier reports, whose tumors may continue. Repeatable."),
    ] = None,
    earlier_codes: Annotated[
        list[Path] | None,
        Option(metavar="CODES", help="The codes of --earlier, for its tumor IDs. Repeatable."),
    ] = None,
    reviewed: options.Reviewed = None,
    column: options.Columns = None,
    date_format: options.DateFormat = None,
    encoding: options.Encoding = None,
    target_accuracy: options.TargetOverride = None,
    device: options.Device = None,
) -> None:
    """Link and code reports, and decide which codes need no review."""
    if (earlier_codes and not earlier) or (reviewed and not earlier_codes):
        context.fail(
            "--earlier-codes needs --earlier, and --reviewed needs both. The page to write is "
            "named by --review."
        )
    with suspend_garbage_collection():
        from skpath._cli import coding, history, inputs, outputs
        from skpath._cli.earlier import EarlierRuns

    codes, exports = history.list_files(earlier_codes or []), history.list_files(reviewed or [])
    outputs.check_outputs(
        [(output, outputs.CODES), (review, outputs.REVIEW_PAGE)],
        [model, *reports, *(earlier or []), *codes, *exports],
    )
    coding.code_reports(
        model,
        reports,
        inputs.ReadOptions(column or [], date_format, encoding),
        EarlierRuns(earlier or [], codes, exports),
        coding.CodingOptions(output, review, keep or [], audit_fraction, target_accuracy, device),
    )


@app.command("finalize")
def run_finalize(
    codes: options.Codes,
    output: Annotated[
        Path, Option("--output", "-o", metavar="TUMORS", help="NAACCR XML (.xml), or a table.")
    ],
    reviewed: options.Reviewed = None,
    by: Annotated[Literal["tumor", "report"], Option(help="What each record is.")] = "tumor",
    unresolved: Annotated[
        Path | None,
        Option(
            metavar="TABLE",
            help="List the records that are not final. For NAME.xml: NAME.unresolved.csv.",
        ),
    ] = None,
    date_format: options.DateFormat = None,
) -> None:
    """Combine accepted codes and reviews into one record for each tumor."""
    from skpath._cli import finalizing, history, outputs

    codes, exports = history.list_files(codes), history.list_files(reviewed or [])
    if unresolved is None and output.suffix.lower() == ".xml":
        unresolved = output.with_suffix(".unresolved.csv")
    outputs.check_outputs(
        [(output, outputs.TUMORS), (unresolved, outputs.TUMOR_TABLE)], [*codes, *exports]
    )
    finalizing.finalize_tumors(codes, exports, output, unresolved, by, date_format)


@app.command("monitor")
def run_monitor(
    model: options.Model,
    codes: options.Codes,
    output: Annotated[Path, Option("--output", "-o", metavar="PAGE", help="An .html file.")],
    reviewed: options.Reviewed = None,
    target_accuracy: options.TargetOverride = None,
    date_format: options.DateFormat = None,
) -> None:
    """Measure the audited accuracy of accepted codes, with coverage and drift."""
    from skpath._cli import history, monitoring, outputs

    codes, exports = history.list_files(codes), history.list_files(reviewed or [])
    outputs.check_outputs([(output, outputs.MONITOR_PAGE)], [model, *codes, *exports])
    if monitoring.monitor_model(model, codes, exports, output, target_accuracy, date_format):
        raise typer.Exit(BELOW_TARGET_STATUS)
