"""Curves of a fitted estimator's search, training or calibration."""

from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skpath._meta import unwrap_classifier
from skpath._utils import check_choice
from skpath.autocoding import AutoCoder
from skpath.exceptions import InputError
from skpath.plot._shared import LITERAL_TEXT, add_legend, format_legend_label, get_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LAMBDA_PARAMETER = "hierarchy_weight"


def search_curve(
    search: Any, *, setting: str | None = None, metric: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """Plot a search's score against λ, or another numeric parameter.

    A bar spans one standard deviation over the folds, each way. Each combination of the other
    parameters gets a line, and candidates without a number for `setting` are omitted.

    Parameters
    ----------
    search : estimator
        A fitted search.
    setting : str, optional
        The key of the grid to draw. By default its only one, or else its ``hierarchy_weight``.
    metric : str, optional
        With several metrics, the one to draw. By default the one that the search refits by.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    ax : Axes
    """
    check_is_fitted(search, "cv_results_")
    results = search.cv_results_
    metrics = [key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")]
    metric = metric or (metrics[0] if len(metrics) == 1 else search.refit)
    check_choice("metric", metric, metrics)
    setting = _select_parameter(results["params"], setting)
    points = _collect_search_points(results, setting, metric)

    ax = get_axes(ax)
    for other_params, line in points.sort_values("value").groupby("other_params"):
        ax.errorbar(
            line["value"],
            line["mean"],
            line["std"],
            fmt="o-",
            label=format_legend_label(other_params),
        )
    positive = points["value"][points["value"] > 0]
    if len(positive) == len(points) and positive.max() >= 10 * positive.min():
        ax.set_xscale("log")
    elif positive.max() >= 10 * positive.min():
        ax.set_xscale("symlog", linthresh=positive.min())
    ax.set_xlabel(
        f"λ ({_LAMBDA_PARAMETER})" if setting.endswith(_LAMBDA_PARAMETER) else setting,
        **LITERAL_TEXT,
    )
    ax.set_ylabel(f"cross-validated {metric}", **LITERAL_TEXT)
    add_legend(ax)
    return ax


def _select_parameter(candidates: list[dict[str, Any]], setting: str | None) -> str:
    names = sorted({name for candidate in candidates for name in candidate})
    defaults = [name for name in names if name.endswith(_LAMBDA_PARAMETER)] or names
    if setting is None and len(defaults) == 1:
        return defaults[0]
    check_choice("setting", setting, names)
    return str(setting)


def _collect_search_points(results: dict[str, Any], setting: str, metric: str) -> pd.DataFrame:
    scores = results[f"mean_test_{metric}"], results[f"std_test_{metric}"]
    points = []
    for candidate, mean, std in zip(results["params"], *scores, strict=True):
        other_params = ", ".join(
            f"{key}={value}" for key, value in candidate.items() if key != setting
        )
        if isinstance(candidate.get(setting), Real):
            points.append((float(candidate[setting]), mean, std, other_params))
    if not points:
        raise InputError(
            f"{{parameter}} must name a parameter whose values are numbers; got {setting!r}.",
            parameter="setting",
        )
    return pd.DataFrame(points, columns=["value", "mean", "std", "other_params"])


def history(model: Any, *, score: str = "loss", ax: "Axes | None" = None) -> "Axes":
    """Plot a network's training, epoch by epoch.

    Parameters
    ----------
    model : estimator
        A fitted network or context model, perhaps at the end of a pipeline or in a search.
    score : {"loss", "accuracy", "macro_f1"}, default="loss"
        What to draw. The last two need a fit that held out patients.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    ax : Axes
    """
    check_choice("score", score, ("loss", "accuracy", "macro_f1"))
    _, classifier = unwrap_classifier(model, "model")
    check_is_fitted(classifier)
    epochs = pd.DataFrame(getattr(classifier, "history_", []))
    if epochs.empty:
        raise InputError(
            f"This {type(classifier).__name__} has no training history. Pass the network inside "
            "it, if there is one: its encoder_, estimator_ or one of its estimators_.",
            parameter="model",
        )
    names = {f"train_{score}": "training", f"valid_{score}": "held out"}
    if not (columns := [column for column in names if column in epochs]):
        raise InputError(
            f"Only a network fitted with a validation_fraction records its {score}.",
            parameter="score",
        )

    ax = get_axes(ax)
    for column in columns:
        ax.plot(epochs["epoch"], epochs[column], ".-", label=names[column])
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="epoch", ylabel=score.replace("_f1", " F1"))
    add_legend(ax)
    return ax


def coverage(
    coder: Any, *, target_accuracy: float | None = None, ax: "Axes | None" = None
) -> "Axes":
    """Plot accuracy against the fraction of codes accepted, on an `AutoCoder`'s calibration set.

    A dot marks the threshold that `triage` uses; a task that accepts nothing has none. For a
    context model, dashed lines are the reports read alone.

    Parameters
    ----------
    coder : AutoCoder
        A fitted coder, perhaps at the end of a pipeline.
    target_accuracy : float, optional
        The target to plot. By default, that of `coder`.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    ax : Axes
    """
    _, coder = unwrap_classifier(coder, "coder")
    if not isinstance(coder, AutoCoder):
        raise InputError(
            f"{{parameter}} must be an AutoCoder; got {type(coder).__name__}.", parameter="coder"
        )
    curves, thresholds = coder.coverage_curve(), coder.thresholds(target_accuracy)
    has_cases = (thresholds["reading"] == "case").any()

    ax = get_axes(ax)
    for threshold, color in zip(
        thresholds.itertuples(), thresholds["task"].factorize()[0], strict=True
    ):
        curve = curves[
            (curves["task"] == threshold.task) & (curves["reading"] == threshold.reading)
        ]
        name = "whole report" if threshold.task == "auto" else format_legend_label(threshold.task)
        is_dashed = has_cases and threshold.reading == "alone"
        style, label = (
            (f"C{color % 10}--", f"{name}, alone") if is_dashed else (f"C{color % 10}-", name)
        )
        ax.plot(curve["coverage"], curve["accuracy"], style, label=label)
        if np.isfinite(threshold.accuracy):
            ax.scatter(threshold.coverage, threshold.accuracy, color=f"C{color % 10}", zorder=3)
    target = coder.target_accuracy if target_accuracy is None else target_accuracy
    ax.axhline(target, color="gray", linestyle=":", label="target")
    ax.set(xlabel="fraction accepted (coverage)", ylabel="accuracy of those accepted", xlim=(0, 1))
    add_legend(ax)
    return ax
