"""`skpath monitor`."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from skpath._cli.history import read_exports
from skpath._cli.models import load_coder
from skpath._cli.tables import format_task, print_table
from skpath.registry import monitor_codes, write_monitor_page


def monitor_model(
    model_path: Path,
    codes_paths: Sequence[Path],
    export_paths: Sequence[Path],
    output: Path,
    target_accuracy: float | None,
    date_format: str | None,
) -> bool:
    """Write the page, and return whether accepted codes are significantly below the target."""
    summary = monitor_codes(
        codes_paths,
        read_exports(export_paths, date_format, keep_text=False),
        coder=load_coder(model_path, target_accuracy),
        target_accuracy=target_accuracy,
        date_format=date_format,
    )
    write_monitor_page(summary, output)
    overall = summary.accuracy[summary.accuracy["grouping"] == "overall"]
    counts = {"audited": overall["code_count"], "patients": overall["patient_count"]}
    tasks = pd.DataFrame({"task": overall["task"].map(format_task), **counts})
    print_table(tasks.join(overall[["accuracy", "lower", "upper"]]))
    print(f"\n{summary.headline}\nWrote {output}.")
    return summary.is_below_target
