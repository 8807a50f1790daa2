"""Resample whole tumors.

A tumor's counts are a row of a sparse matrix, so the counts of many draws are one matrix product.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from skpath._validation import MISSING
from skpath.metrics._scores import METRICS, Counts, Outcome, compute_macro_f1, compute_per_code_f1

_BATCH_SIZE = 32
_TOLERANCE = 1e-12


def compute_bootstrap_scores(
    outcomes: Sequence[Outcome],
    metrics: Sequence[str],
    tumors: np.ndarray,
    draw_count: int,
    rng: np.random.RandomState,
) -> np.ndarray:
    """Score all `outcomes` on the same draws of tumors, in shape (outcomes, metrics, draws).

    Tumors without a labeled row are not drawn. An outcome with a single tumor scores NaN.
    """
    labeled = np.unique(np.concatenate([tumors[outcome.rows] for outcome in outcomes]))
    tables = [_count_by_tumor(outcome, tumors)[labeled] for outcome in outcomes]
    batches = []
    for size in _iter_batch_sizes(draw_count):
        draws = (rng.randint(max(len(labeled), 1), size=len(labeled)) for _ in range(size))
        multiplicities = np.stack([np.bincount(draw, minlength=len(labeled)) for draw in draws])
        weights = np.ascontiguousarray(multiplicities.T, dtype=float)
        all_counts = [_unpack_counts((table.T @ weights).T) for table in tables]
        batches.append([[METRICS[name](counts) for name in metrics] for counts in all_counts])
    scores = np.concatenate(batches, axis=-1)
    for outcome, table, draws in zip(outcomes, tables, scores, strict=True):
        if len(np.unique(tumors[outcome.rows])) < 2:
            draws[:] = np.nan
        elif "macro_f1" in metrics:
            _correct_macro_f1(draws[metrics.index("macro_f1")], table)
    return scores


def compute_percentile_interval(draws: np.ndarray) -> tuple[float, float]:
    """Return the 2.5th and 97.5th percentiles of the finite `draws`."""
    draws = draws[np.isfinite(draws)]
    if not len(draws):
        return np.nan, np.nan
    low, high = np.clip(np.quantile(draws, [0.025, 0.975]), 0, 1)
    return float(low), float(high)


def _correct_macro_f1(draws: np.ndarray, table: csr_array) -> None:
    """Center `draws` on the observed score, and scale them up to the jackknife's error, in place.

    A draw omits about a third of the rarest codes, whose F1 is low, and never contains a new code.
    The draws are therefore biased upward and underdispersed; the jackknife is neither.
    """
    jackknife_scores = _compute_jackknife_macro_f1(table)
    standard_error = np.sqrt((len(jackknife_scores) - 1) * jackknife_scores.var())
    deviation = np.nanstd(draws)
    draws -= np.nanmedian(draws)
    draws *= standard_error / deviation if standard_error > deviation > _TOLERANCE else 1
    draws += compute_macro_f1(_unpack_counts(table.sum(axis=0)))


def _compute_jackknife_macro_f1(table: csr_array) -> np.ndarray:
    """Return macro F1 without each labeled tumor. Only the F1 of that tumor's codes changes."""
    totals, class_count = _unpack_counts(table.sum(axis=0)), table.shape[1] // 3
    blocks = [table[:, index * class_count : (index + 1) * class_count] for index in range(3)]
    tumors, codes = (blocks[1] + blocks[2]).nonzero()
    differences = [
        total[codes] - block[tumors, codes] for total, block in zip(totals, blocks, strict=False)
    ]
    remaining, f1 = _unpack_counts(np.concatenate(differences)), compute_per_code_f1(totals)
    sums = f1.sum() + np.bincount(tumors, compute_per_code_f1(remaining) - f1[codes])
    sizes = totals.is_present.sum() - np.bincount(tumors, ~remaining.is_present)
    return (sums / sizes)[np.unique(tumors)]


def compute_accuracy_p_value(a: Outcome, b: Outcome, tumors: np.ndarray) -> float:
    """Run an exact sign-flip test on each tumor's difference in correct predictions."""
    # Imported here, since they would slow the start of every command.
    from scipy.signal import upfirdn
    from scipy.stats import binom

    if not len(a.rows):
        return np.nan
    differences = np.bincount(tumors[a.rows], a.is_correct.astype(int) - b.is_correct).astype(int)
    statistic = min(differences[differences > 0].sum(), -differences[differences < 0].sum())
    tumor_counts = np.bincount(np.abs(differences), minlength=2)
    # The probability of each sum up to `statistic`, over the tumors that differ by 2 or more.
    probabilities = np.ones(1)
    for magnitude in np.flatnonzero(tumor_counts[2:]) + 2:
        pmf = binom.pmf(np.arange(tumor_counts[magnitude] + 1), tumor_counts[magnitude], 0.5)
        probabilities = upfirdn(probabilities, pmf, up=magnitude)[: statistic + 1]
    cdf = binom.cdf(statistic - np.arange(len(probabilities)), tumor_counts[1], 0.5)
    return float(min(1.0, 2 * probabilities @ cdf))


def compute_macro_f1_p_value(
    a: Outcome, b: Outcome, tumors: np.ndarray, draw_count: int, rng: np.random.RandomState
) -> float:
    """Run a permutation test that swaps the two models' predictions on random tumors."""
    if not len(a.rows):
        return np.nan
    table_a, table_b = _count_by_tumor(a, tumors), _count_by_tumor(b, tumors)
    totals_a, totals_b = table_a.sum(axis=0), table_b.sum(axis=0)
    deltas = (table_b - table_a)[np.unique(tumors[a.rows][a.y_pred != b.y_pred])].T

    def compute_difference(delta: np.ndarray | int) -> np.ndarray:
        counts_a, counts_b = _unpack_counts(totals_a + delta), _unpack_counts(totals_b - delta)
        return np.abs(compute_macro_f1(counts_a) - compute_macro_f1(counts_b))

    observed, extreme_count = compute_difference(0) - _TOLERANCE, 0
    for size in _iter_batch_sizes(draw_count):
        is_swapped = rng.randint(2, size=(deltas.shape[1], size), dtype=bool)
        extreme_count += int(np.sum(compute_difference((deltas @ is_swapped).T) >= observed))
    return (extreme_count + 1) / (draw_count + 1)


def _count_by_tumor(outcome: Outcome, tumors: np.ndarray) -> csr_array:
    """Return each tumor's three counts per code, concatenated in shape (tumors, 3 × classes)."""
    class_count, row_tumors = len(outcome.classes), tumors[outcome.rows]
    is_correct, has_prediction = outcome.is_correct, outcome.y_pred != MISSING
    rows = np.concatenate([row_tumors[is_correct], row_tumors, row_tumors[has_prediction]])
    columns = np.concatenate(
        [
            outcome.y_true[is_correct],
            class_count + outcome.y_true,
            2 * class_count + outcome.y_pred[has_prediction],
        ]
    )
    shape = (tumors.max(initial=-1) + 1, 3 * class_count)
    return csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)


def _unpack_counts(totals: np.ndarray) -> Counts:
    true_positives, support, predicted = np.split(totals, 3, axis=-1)
    return Counts(true_positives, support, predicted, support + predicted > 0)


def _iter_batch_sizes(draw_count: int) -> Iterator[int]:
    return (min(_BATCH_SIZE, draw_count - start) for start in range(0, draw_count, _BATCH_SIZE))
