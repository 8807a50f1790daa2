"""Describe reports without their text, and detect drift in those descriptions."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from skpath._meta import unwrap_classifier
from skpath._text import is_word, iter_text_chunks, tokenize
from skpath._validation import check_reports
from skpath.registry._decisions_format import NAME_SEPARATOR

WORD_COUNT = "word_count"
UNKNOWN_FRACTION = "unknown_word_fraction"
UNKNOWN_GROUP = "unknown"

# Total variation distances. In a large feed, far smaller changes are significant but harmless.
_MIN_DRIFT_DISTANCE = 0.15
_MIN_COVERAGE_DISTANCE = 0.05
_DRIFT_ALPHA = 0.001
_MIN_BIN_COUNT = 5


def describe_inputs(coder: Any, X: Any) -> pd.DataFrame:
    """Return the columns of a codes file from which `monitor_codes` detects drift.

    Parameters
    ----------
    coder : classifier
        A fitted model, such as an `AutoCoder`.
    X : strings or frame
        The reports.

    Returns
    -------
    description : DataFrame
        ``word_count``, and ``unknown_word_fraction``: the fraction of words outside the model's
        vocabulary, which is missing for an empty report or a model that reads any word.
    """
    reports = check_reports(X, limits=False)
    vocabulary = unwrap_classifier(coder, "coder")[1].get_vocabulary()
    chunks = [np.zeros((0, 2), dtype=int)]
    for tokens in map(tokenize, iter_text_chunks(reports.texts)):
        flags = [(is_word(word), word not in (vocabulary or ())) for word in tokens.words]
        totals = np.logical_and.accumulate(flags, axis=1)[tokens.ids].cumsum(axis=0)
        chunks.append(np.diff(np.vstack([[0, 0], totals])[tokens.offsets], axis=0))
    counts = pd.DataFrame(np.vstack(chunks), reports.frame.index, [WORD_COUNT, UNKNOWN_FRACTION])
    fractions = (counts[UNKNOWN_FRACTION] / counts[WORD_COUNT]).round(4)
    return counts.assign(**{UNKNOWN_FRACTION: np.nan if vocabulary is None else fractions})


class InputCounts:
    """Sums and histograms for each group of reports. Their size does not depend on the reports'."""

    def __init__(self) -> None:
        self._report_counts: Counter[tuple[str, str]] = Counter()
        self._sums: dict[tuple[str, str], dict[str, np.ndarray]] = defaultdict(dict)
        self._histograms: dict[tuple[str, str], Counter[tuple[str, Hashable]]] = defaultdict(
            Counter
        )

    def add_batch(
        self, groups: pd.DataFrame, measures: pd.DataFrame, codes: Mapping[str, np.ndarray]
    ) -> None:
        """Add the `measures` to average and the predicted `codes`, for each column of `groups`."""
        bins = {
            "coverage": measures["coverage"],
            "length": np.floor(2 * np.log2(measures[WORD_COUNT].clip(1))),
            "vocabulary": np.floor(20 * measures[UNKNOWN_FRACTION]),
        } | {f"{task} codes": pd.Series(cells).mask(cells == "") for task, cells in codes.items()}
        for grouping in groups:
            names = groups[grouping]
            grouped = measures.groupby(names)
            sums, counts = grouped.sum(), grouped.count()
            for name, size in grouped.size().items():
                self._report_counts[grouping, name] += size
                totals = self._sums[grouping, name]
                pairs = np.column_stack([sums.loc[name], counts.loc[name]])
                for measure, pair in zip(measures, pairs, strict=True):
                    totals[measure] = totals.get(measure, 0) + pair
            for feature, values in bins.items():
                for (name, value), count in values.groupby([names, values]).size().items():
                    self._histograms[grouping, name][feature, value] += count

    def build_table(self) -> pd.DataFrame:
        """Return ``grouping``, ``group``, ``report_count``, each measure's mean, and ``drift``."""
        rows = []
        for key, report_count in sorted(self._report_counts.items()):
            sums = self._sums[key].items()
            means = {name: total / count if count else np.nan for name, (total, count) in sums}
            rows.append({"grouping": key[0], "group": key[1], "report_count": report_count} | means)
        table = pd.DataFrame(rows)
        drifts = [self._find_drifts(*group) for group in table.groupby("grouping")["group"]]
        return table.assign(drift=pd.concat(drifts))

    def _find_drifts(self, grouping: str, names: pd.Series) -> pd.Series:
        """Compare a month with the earlier ones, and any other group with the rest of its kind."""
        histograms = pd.DataFrame([self._histograms[grouping, name] for name in names]).fillna(0)
        counts = histograms.to_numpy(dtype=float)
        references = (counts.cumsum(axis=0) if grouping == "month" else counts.sum(axis=0)) - counts
        features = np.array([feature for feature, _ in histograms], dtype=object)
        masks = {feature: features == feature for feature in features}
        alpha = _DRIFT_ALPHA / max(len(names) * len(masks), 1)
        drifts = [
            [key for key, mask in masks.items() if _has_drifted(key, own[mask], other[mask], alpha)]
            for own, other in zip(counts, references, strict=True)
        ]
        return pd.Series(list(map(NAME_SEPARATOR.join, drifts)), names.index, dtype=object)


def _has_drifted(feature: str, counts: np.ndarray, reference: np.ndarray, alpha: float) -> bool:
    """Return whether two histograms differ both significantly and by a large distance."""
    from scipy.stats import chi2_contingency  # Slow to import, and `skpath code` does not need it.

    table = np.array([counts, reference])
    totals = table.sum(axis=1, keepdims=True)
    # The chi-squared test needs expected counts of at least 5, so rarer bins are merged.
    is_rare = table.sum(axis=0) * totals.min() < _MIN_BIN_COUNT * totals.sum()
    table = np.column_stack([table[:, ~is_rare], table[:, is_rare].sum(axis=1)])
    table = table[:, table.any(axis=0)]
    if not totals.all() or table.shape[1] < 2:
        return False
    distance = np.abs(np.diff(table / totals, axis=0)).sum() / 2
    min_distance = _MIN_COVERAGE_DISTANCE if feature == "coverage" else _MIN_DRIFT_DISTANCE
    return bool(distance >= min_distance and chi2_contingency(table).pvalue <= alpha)
