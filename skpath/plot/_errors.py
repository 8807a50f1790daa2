"""Plots of a model's errors by code."""

from collections import Counter
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skpath._utils import check_count, format_value
from skpath._validation import MISSING
from skpath.metrics import compute_per_code_f1
from skpath.plot._shared import LITERAL_TEXT, add_legend, format_legend_label, get_axes, select_task

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def f1_by_frequency(
    y_true: Any,
    y_pred: Any,
    y_train: Any,
    *,
    task: Hashable = None,
    label: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot each code's F1 against its number of training reports.

    A dot is a code that macro F1 counts. The line joins the means of the codes with 0, 1 to 3,
    4 to 10, 11 to 31, 32 to 100, ... training reports.

    Parameters
    ----------
    y_true : array-like or frame
        The true labels.
    y_pred : array-like or frame
        The predictions.
    y_train : array-like or frame
        The training labels.
    task : str, optional
        The task to draw, if there are several.
    label : str, optional
        The model's name in the legend, for several models on one `ax`.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    ax : Axes
    """
    outcome, (_, _, training_labels) = select_task(task, y_true, y_pred, y_train)
    counts = outcome.compute_counts()
    frequency = np.bincount(
        training_labels[training_labels != MISSING], minlength=len(outcome.classes)
    )
    codes = pd.DataFrame({"n": frequency, "f1": compute_per_code_f1(counts)})[counts.is_present]
    bins = np.searchsorted([0, *10 ** np.arange(0.5, 8, 0.5)], codes["n"])
    means = codes.groupby(bins).mean()

    ax = get_axes(ax)
    (line,) = ax.plot(means["n"], means["f1"], label=format_legend_label(label))
    ax.scatter(codes["n"], codes["f1"], s=16, color=line.get_color(), alpha=0.45, linewidths=0)
    ax.set_xscale("symlog", linthresh=1, linscale=0.3)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.set(xlabel="training reports of the code", ylabel="F1", ylim=(-0.04, 1.04))
    add_legend(ax)
    return ax


def confusions(
    y_true: Any, y_pred: Any, *, task: Hashable = None, n_pairs: int = 10, ax: "Axes | None" = None
) -> "Axes":
    """Plot the most frequent errors, as bars of "true → predicted".

    Parameters
    ----------
    y_true : array-like or frame
        The true labels. Unlabeled rows are ignored.
    y_pred : array-like or frame
        The predictions.
    task : str, optional
        The task to draw, if there are several.
    n_pairs : int, default=10
        The maximum number of bars.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    ax : Axes
    """
    check_count("n_pairs", n_pairs)
    outcome, _ = select_task(task, y_true, y_pred)
    is_error = ~outcome.is_correct
    errors = Counter(sorted(zip(outcome.y_true[is_error], outcome.y_pred[is_error], strict=True)))
    most_frequent = errors.most_common(n_pairs)
    names = [*map(format_value, outcome.classes.tolist()), "no code"]  # MISSING is index -1

    ax = get_axes(ax)
    positions = -np.arange(len(most_frequent))
    ax.bar_label(ax.barh(positions, [count for _, count in most_frequent]), fmt="%d", padding=2)
    pairs = [f"{names[label]} → {names[prediction]}" for (label, prediction), _ in most_frequent]
    ax.set_yticks(positions, pairs, **LITERAL_TEXT)
    ax.margins(x=0.1)
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel=f"reports (of {is_error.sum():,} errors)", ylabel="true → predicted")
    return ax
