"""Simulated codes files, with the exports of their audits."""

import numpy as np
import pandas as pd

from tests.triage_tables import make_triage


def make_codes(report_count, night=0, *, coverage=0.8, **columns):
    """Return a codes file in which a patient has two reports. `columns` replace the defaults."""
    rng = np.random.default_rng(night)
    rows = np.arange(report_count)
    defaults = {
        "report_id": [f"SECRET-R{night}-{row}" for row in rows],
        "patient_id": [f"SECRET-P{night}-{row // 2}" for row in rows],
        "date": pd.Timestamp("2026-01-15") + pd.DateOffset(months=night),
        "source": "North",
        "word_count": rng.lognormal(6, 0.5, report_count).round(),
        "unknown_word_fraction": rng.beta(2, 30, report_count).round(4),
    }
    triage = make_triage(rng.random(report_count) < coverage)
    return pd.concat([pd.DataFrame(defaults), triage], axis=1).assign(**columns)


def make_audit(codes, count, error_count=0, sample="audit"):
    """Return decisions on the first `count` accepted reports. The first subsites are wrong."""
    audited = codes[codes["auto"]].iloc[:count]
    return audited.filter(["report_id", "patient_id", "date", "source"]).assign(
        text="Secret text " + audited["report_id"],
        subsite=np.where(np.arange(len(audited)) < error_count, "C34.1", "C50.9"),
        histology="8500",
        reviewed_tasks="subsite; histology",
        review_sample=sample,
    )
