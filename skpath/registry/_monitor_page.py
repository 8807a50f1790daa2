"""`write_monitor_page`."""

import math
import os
from collections.abc import Hashable, Iterable, Iterator
from html import escape

import pandas as pd

from skpath._utils import write_atomically
from skpath.registry._decisions_format import NAME_SEPARATOR
from skpath.registry._monitor import MonitorSummary
from skpath.registry._monitor_batches import OVERALL, WHOLE_REPORT
from skpath.registry._monitor_inputs import UNKNOWN_FRACTION, UNKNOWN_GROUP, WORD_COUNT
from skpath.registry._monitor_plots import draw_plot

_HEAD = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="generator" content="skpath monitor">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>skpath monitor</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1d2430; background: #fff;
  max-width: 70rem; margin: 0 auto; padding: 1rem 1.5rem 3rem; overflow-wrap: break-word }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #d5dae2 }
p { max-width: 50rem }
small { display: block; color: #566070; font-weight: normal }
#headline { max-width: none; padding: .8rem 1rem; font-size: 1.15rem; background: #eef3fa;
  border-left: 5px solid #2761a8 }
#headline.flagged { background: #fdf0ee; border-color: #b3261e }
#headline.unknown { background: #fdf6e3; border-color: #9a6700 }
.table { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .7rem; text-align: right; border-bottom: 1px solid #e4e8ee;
  vertical-align: top }
th:first-child, td:first-child { text-align: left }
strong { color: #b3261e }
summary { cursor: pointer; color: #2761a8 }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(24rem, 100%), 1fr));
  gap: .5rem 2rem }
figure { margin: 0 }
figcaption { font-weight: 600 }
text { font-size: 12px; text-anchor: end; fill: #566070 }
.grid { stroke: #e4e8ee }
.reference { stroke: #1d2430; stroke-dasharray: 5 4 }
polyline { fill: none; stroke: #9db8da; stroke-width: 2 }
g { fill: #2761a8; stroke: #2761a8; stroke-width: 1.5 }
g.flagged { fill: #b3261e; stroke: #b3261e }
</style>
</head>
<body>
<h1>skpath monitor</h1>"""
_TITLES = {
    "month": "By month",
    "source": "By source",
    "model": "By model",
    "sample": "Audit sample and fully reviewed batches",
}
_MISSING = "&ndash;"


def write_monitor_page(summary: MonitorSummary, path: str | os.PathLike[str]) -> None:
    """Write a self-contained HTML page of `summary`, with no report text and no IDs.

    Parameters
    ----------
    summary : MonitorSummary
        The result of `monitor_codes`.
    path : str or path
        The page to write. An existing file is replaced atomically.
    """
    sections = [_HEAD, *_iter_overview(summary)]
    for grouping, title in _TITLES.items():
        accuracy, inputs = (
            _select(table, grouping) for table in (summary.accuracy, summary.inputs)
        )
        if len(accuracy) or len(inputs) > 1:
            sections += [f"<h2>{title}</h2>", *_iter_grouping(summary, grouping, accuracy, inputs)]
    with write_atomically(path) as temporary_path:
        temporary_path.write_text("\n".join([*sections, "</body>\n</html>\n"]), encoding="utf-8")


def _iter_overview(summary: MonitorSummary) -> Iterator[str]:
    style = "flagged" if summary.is_below_target else "" if summary.is_audited else "unknown"
    yield f'<p id="headline" class="{style}">{escape(summary.headline)}</p>'
    inputs = _select(summary.inputs, OVERALL).iloc[0]
    drifted = summary.inputs[summary.inputs["drift"] != ""]["grouping"].value_counts()
    drifts = " and ".join(f"{count} {name}{'s' * (count > 1)}" for name, count in drifted.items())
    yield (
        f"<p>{inputs['report_count']:,} reports were coded. "
        f"{f'<strong>Drift in {drifts}.</strong> ' if drifts else ''}"
        "Accuracy is that of accepted codes, on the random audit and on fully reviewed batches. "
        f"Its {100 * summary.confidence:g}% intervals count each patient once. Red marks a result "
        "that is significant after allowing for the number of comparisons.</p>"
    )
    header = ["Task", "Accepted", "Audited codes", "Patients", "Accuracy"]
    if summary.calibration is not None:
        header += ["Accepted in calibration", "Accuracy in calibration"]
    rows = []
    for result in _select(summary.accuracy, OVERALL).to_dict("records"):
        task = result["task"]
        coverage = inputs.get("coverage" if task == WHOLE_REPORT else f"{task}_coverage", math.nan)
        counts = [f"{result[name]:,}" for name in ("code_count", "patient_count")]
        row = [_format_task(task), _format_percent(coverage), *counts, _format_accuracy(result)]
        if summary.calibration is not None:
            row += [_format_calibration(summary, task, name) for name in ("coverage", "accuracy")]
        rows.append(row)
    yield _format_table(header, rows)


def _iter_grouping(
    summary: MonitorSummary, grouping: str, accuracy: pd.DataFrame, inputs: pd.DataFrame
) -> Iterator[str]:
    yield '<div class="plots">'
    whole = accuracy[(accuracy["task"] == WHOLE_REPORT)]
    points = whole.assign(value=whole["accuracy"], is_flagged=whole["below_target"])
    yield draw_plot("Accuracy of accepted reports", points, {"target": summary.target_accuracy})
    expected = _get_calibration(summary, WHOLE_REPORT, "coverage")
    references = {f"calibration ({reading})": value for reading, value in expected.items()}
    is_connected = grouping == "month"
    plotted = inputs[inputs["group"] != UNKNOWN_GROUP] if is_connected else inputs
    for title, column, feature in (
        ("Reports accepted", "coverage", "coverage"),
        ("Words per report", WORD_COUNT, "length"),
        ("Words that the model does not know", UNKNOWN_FRACTION, "vocabulary"),
    ):
        is_flagged = [feature in drift.split(NAME_SEPARATOR) for drift in plotted["drift"]]
        yield draw_plot(
            title,
            plotted.assign(value=plotted[column], is_flagged=is_flagged),
            references if feature == "coverage" else {},
            is_fraction=column != WORD_COUNT,
            is_connected=is_connected,
        )
    yield "</div>"
    if len(accuracy):
        tasks = accuracy["task"].unique()
        rows = (
            [escape(group), f"{table['patient_count'].max():,}"]
            + [_format_accuracy(result) for result in table.to_dict("records")]
            for group, table in accuracy.groupby("group")
        )
        table = _format_table([grouping.title(), "Patients", *map(_format_task, tasks)], rows)
        yield _format_details("Accuracy of each task", table, accuracy["below_target"].any())
    if len(inputs):
        comparison = "earlier months" if is_connected else f"other {grouping}s"
        header = [grouping.title(), "Reports", "Accepted", "Words", "Unknown words"]
        table = _format_table(
            [*header, f"Differs from {comparison} in"],
            map(_format_inputs, inputs.to_dict("records")),
        )
        yield _format_details("Coverage and inputs", table, (inputs["drift"] != "").any())


def _select(table: pd.DataFrame, grouping: str) -> pd.DataFrame:
    return table[table["grouping"] == grouping]


def _get_calibration(summary: MonitorSummary, task: Hashable, column: str) -> pd.Series:
    """Return a column of the model's calibration for `task`, by reading."""
    if (table := summary.calibration) is None:
        return pd.Series(dtype=float)
    return table[table["task"].astype(str) == str(task)].set_index("reading")[column]


def _format_calibration(summary: MonitorSummary, task: Hashable, column: str) -> str:
    values = _get_calibration(summary, task, column).dropna()
    cells = (f"{_format_percent(value)} {escape(reading)}" for reading, value in values.items())
    return "<br>".join(cells) or _MISSING


def _format_task(task: Hashable) -> str:
    return "whole report" if task == WHOLE_REPORT else escape(str(task))


def _format_percent(fraction: float) -> str:
    return _MISSING if pd.isna(fraction) else f"{fraction:.1%}"


def _format_accuracy(result: pd.Series | dict[Hashable, float]) -> str:
    if not result["code_count"]:
        return _MISSING
    accuracy = _format_percent(result["accuracy"])
    if result["below_target"]:
        accuracy = f"<strong>{accuracy}, below target</strong>"
    return f"{accuracy}<small>{100 * result['lower']:.1f} to {result['upper']:.1%}</small>"


def _format_inputs(group: pd.Series) -> list[str]:
    return [
        escape(group["group"]),
        f"{group['report_count']:,}",
        _format_percent(group["coverage"]),
        _MISSING if pd.isna(group[WORD_COUNT]) else f"{group[WORD_COUNT]:,.0f}",
        _format_percent(group[UNKNOWN_FRACTION]),
        f"<strong>{escape(group['drift'])}</strong>",
    ]


def _format_table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """Join cells that are HTML already."""
    head = "".join(f"<th>{cell}</th>" for cell in header)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f'<div class="table"><table><thead><tr>{head}</tr></thead>{body}</table></div>'


def _format_details(title: str, content: str, is_open: bool) -> str:
    return f"<details{' open' if is_open else ''}><summary>{title}</summary>{content}</details>"
