"""Triage tables and review exports for tests that need no fitted model."""

import numpy as np
import pandas as pd


def make_triage(auto, **tasks):
    """Return a triage table. Each task's codes are one code or a list."""
    auto = np.array(auto, dtype=bool)
    columns = {}
    for task, codes in (tasks or {"subsite": "C50.9", "histology": 8500}).items():
        columns |= {
            task: codes,
            f"{task}_probability": np.linspace(0.7, 0.6, len(auto)),
            f"{task}_auto": auto,
            f"{task}_reason": np.where(auto, "", "low probability"),
        }
    return pd.DataFrame({**columns, "auto": auto})


def make_frame(report_count, **columns):
    texts = [f"report {row}" for row in range(report_count)]
    return pd.DataFrame({"text": texts, "tumor_id": range(report_count), **columns})


def make_export(frame, row, minute=None, **cells):
    """Return an export in which one row of `frame` has `cells`; None is "not coded"."""
    tasks = [name for name in cells if name in ("subsite", "histology")]
    cells |= {"reviewed_tasks": "; ".join(tasks), "input_row": row}
    if minute is not None:
        cells["reviewed_at"] = f"2027-01-08T10:{minute:02}:00.000Z"
    return frame.iloc[[row]].assign(**cells)
