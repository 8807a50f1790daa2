"""`monitor_codes`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skpath._validation import check_reports
from skpath.exceptions import InputError, warn
from skpath.registry._decisions import Exports, read_decisions
from skpath.registry._decisions_format import REVIEW_SAMPLE, get_cells
from skpath.registry._monitor_accuracy import adjust_p_values, check_guarantee, estimate_accuracy
from skpath.registry._monitor_batches import OVERALL, WHOLE_REPORT, iter_codes_batches
from skpath.registry._monitor_inputs import InputCounts

_AUDIT, _BATCH = "audit", "batch"
_DEFAULT_TARGET = 0.97


@dataclass(frozen=True, repr=False)
class MonitorSummary:
    """The result of `monitor_codes`. It holds no report text and no IDs.

    A ``grouping`` is "overall", "month", "source", "model" or "sample", and a ``group`` is one of
    its values. The task "auto" is the whole report, and "not reportable" the decision to screen
    one out.

    Attributes
    ----------
    accuracy : DataFrame
        ``grouping``, ``group``, and the columns of `assess_accuracy`. The p-values are adjusted
        for all rows. A grouping with a single audited group is left out.
    inputs : DataFrame
        ``grouping``, ``group``, ``report_count``, the accepted fractions ``t_coverage`` of each
        task and ``coverage`` of whole reports, the means of ``word_count`` and
        ``unknown_word_fraction``, and ``drift``: the distributions that have changed.
    calibration : DataFrame or None
        `AutoCoder.thresholds` of the model.
    target_accuracy, confidence : float
    """

    accuracy: pd.DataFrame
    inputs: pd.DataFrame
    calibration: pd.DataFrame | None
    target_accuracy: float
    confidence: float

    @property
    def is_below_target(self) -> bool:
        """Whether accuracy is significantly below the target, overall or in any group."""
        return bool(self.accuracy["below_target"].any())

    @property
    def is_audited(self) -> bool:
        """Whether any accepted code has an unbiased decision."""
        return bool(self.accuracy["code_count"].any())

    @property
    def headline(self) -> str:
        """The conclusion, as a sentence."""
        target = f"the target of {100 * self.target_accuracy:g}%"
        if not self.is_audited:
            return "No accepted code has been audited, so accuracy is unknown."
        if not self.is_below_target:
            return f"The audit does not show accuracy below {target}."
        failed = self.accuracy[self.accuracy["below_target"]]
        scopes = dict.fromkeys(
            OVERALL if row.grouping == OVERALL else f"for {row.grouping} {row.group}"
            for row in failed.itertuples()
        )
        return f"Accuracy is significantly below {target} {', '.join(scopes)}."


def monitor_codes(
    codes: Exports,
    reviewed: Exports | None = None,
    *,
    coder: Any = None,
    target_accuracy: float | None = None,
    confidence: float = 0.95,
    date_format: str | None = None,
) -> MonitorSummary:
    """Measure the accuracy of accepted codes on the audit, with coverage and drift in the inputs.

    Parameters
    ----------
    codes : path, DataFrame, or an iterable of them
        Files from `skpath code`, or triage tables with the reports' IDs, ``date`` and ``source``.
        Files are read in batches.
    reviewed : path, DataFrame, or a list of them, optional
        Exports of the review page. Only the audit sample and fully reviewed batches are used.
    coder : AutoCoder, optional
        The fitted model, for its target and its calibration.
    target_accuracy : float, optional
        By default that of `coder`, else 0.97.
    confidence : float, default=0.95
        As in `assess_accuracy`.
    date_format : str, optional
        As in `read_reports`, for files that a spreadsheet has saved again.

    Returns
    -------
    summary : MonitorSummary

    Examples
    --------
    >>> import pandas as pd
    >>> from skpath.registry import monitor_codes
    >>> codes = pd.DataFrame({"grade": 2, "auto": [True, False], "grade_reason": ""})
    >>> summary = monitor_codes(codes.assign(grade_auto=codes["auto"]))
    >>> summary.inputs.query("grouping == 'overall'")["coverage"].tolist()
    [0.5]
    """
    if target_accuracy is None:
        target_accuracy = _DEFAULT_TARGET if coder is None else coder.target_accuracy
    check_guarantee(target_accuracy, confidence)
    calibration = None if coder is None else coder.thresholds(target_accuracy)
    decisions = read_decisions([] if reviewed is None else reviewed, date_format)
    is_unbiased = np.isin(get_cells(decisions, REVIEW_SAMPLE), [_AUDIT, _BATCH])
    decisions = decisions[is_unbiased].drop(columns="text", errors="ignore").reset_index(drop=True)

    counts, scored, accepted_count = InputCounts(), [], 0
    for batch in iter_codes_batches(codes, date_format):
        predicted = dict(zip(map(str, batch.state.tasks), batch.state.codes.T, strict=True))
        counts.add_batch(batch.groups, batch.compute_measures(), predicted)
        scored.append(batch.score_codes(decisions))
        accepted_count += int(batch.is_accepted[WHOLE_REPORT].sum())
    if not scored:
        raise InputError("{parameter} has no reports.", parameter="codes")

    groups, scores = (_keep_one_match(pd.concat(tables)) for tables in zip(*scored, strict=True))
    if unmatched_count := len(decisions) - len(scores):
        warn(
            f"{unmatched_count} audited report(s) in {{parameter}} are in none of the codes files, "
            "so they are not counted.",
            parameter="reviewed",
        )
    groups["sample"] = get_cells(decisions, REVIEW_SAMPLE)[groups.index]
    ids = decisions.filter(["patient_id", "tumor_id"]).assign(text="")
    patients = check_reports(ids, limits=False).patients[groups.index]
    weights = _compute_weights(groups["sample"] == _AUDIT, scores[WHOLE_REPORT], accepted_count)
    is_scored = scores.notna().any(axis=1).to_numpy()

    def estimate_group(grouping: str, group: str) -> pd.DataFrame:
        rows = (groups[grouping] == group).to_numpy()
        table = estimate_accuracy(
            scores[rows], patients[rows], weights[rows], target_accuracy, confidence
        )
        return pd.DataFrame({"grouping": grouping, "group": group, **table})

    tables = [estimate_group(OVERALL, "all")]
    for grouping in groups:
        if len(names := sorted(set(groups[grouping][is_scored]))) > 1:
            tables += [estimate_group(grouping, name) for name in names]
    accuracy = pd.concat(tables, ignore_index=True)
    # The overall tests keep half of the level, however many months and sources there are.
    accuracy = adjust_p_values(accuracy, accuracy["grouping"] == OVERALL, confidence)
    return MonitorSummary(accuracy, counts.build_table(), calibration, target_accuracy, confidence)


def _keep_one_match(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the reviewed predictions of a report that was coded repeatedly, or else the last."""
    table = table.iloc[np.argsort(table.index.get_level_values(1), kind="stable")].droplevel(1)
    return table[~table.index.duplicated(keep="last")].copy()


def _compute_weights(is_audit: pd.Series, scores: pd.Series, accepted_count: int) -> np.ndarray:
    """Return how many reports each one stands for: a report of a whole batch stands for itself."""
    audit_count, batch_count = scores[is_audit].count(), scores[~is_audit].count()
    return np.where(is_audit, max((accepted_count - batch_count) / max(audit_count, 1), 1.0), 1.0)
