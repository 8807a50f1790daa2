"""Maps of report embeddings: Figures 2 and 3 of Gao et al. (2020)."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.manifold import TSNE

from skpath._utils import check_count, format_value
from skpath._validation import MISSING, check_reports
from skpath.exceptions import InputError
from skpath.metrics import Outcome
from skpath.plot._shared import LITERAL_TEXT, add_legend, format_legend_label, get_axes, select_task

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOR_COUNT = 18
_GRAY_HUE = 7  # in the tab20 color map


def embedding_map(
    embeddings: Any,
    y_true: Any,
    errors_of: Any = None,
    *,
    task: Hashable = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot reports by t-SNE, colored by their true code.

    The 18 most frequent codes get a color, and the rest are gray. Unlabeled rows are omitted.

    Parameters
    ----------
    embeddings : array of shape (report_count, width)
        A model's `transform`. A width of 2 is drawn as it is, so panels can share one t-SNE.
    y_true : array-like or frame
        The true labels.
    errors_of : array-like or frame, optional
        Predictions. Only the misclassified reports are drawn, on the same map and limits.
    task : str, optional
        The task to draw, if there are several.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    ax : Axes
    """
    outcome, (labels, _) = select_task(task, y_true, y_true if errors_of is None else errors_of)
    ax, points = _project_embeddings(embeddings, len(labels), ax)
    shown = outcome.rows if errors_of is None else outcome.rows[~outcome.is_correct]
    size = float(np.clip(10_000 / len(points), 2, 20))
    _scatter_by_code(ax, points[shown], labels[shown], outcome, s=size, linewidths=0)
    add_legend(ax, loc="upper left", bbox_to_anchor=(1, 1), markerscale=6 / size**0.5)
    return ax


def trajectory(
    embeddings: Any,
    y_true: Any,
    y_pred: Any,
    X: Any,
    row: int,
    *,
    groups: Any = None,
    task: Hashable = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot the path of one tumor's reports over the map of `embedding_map`.

    They are numbered from earliest to latest, and colored by their predicted code.

    Parameters
    ----------
    embeddings : array of shape (report_count, width)
        A model's `transform` of all of `X`. A width of 2 is drawn as it is.
    y_true : array-like or frame
        The true labels, which decide the colors as in `embedding_map`.
    y_pred : array-like or frame
        The predictions.
    X : strings or frame
        The reports, for their tumors and dates.
    row : int
        The position of any report of the tumor.
    groups : array-like, optional
        Tumor IDs; shorthand for ``X["tumor_id"]``.
    task : str, optional
        The task to draw, if there are several.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    ax : Axes
    """
    outcome, (labels, predictions) = select_task(task, y_true, y_pred)
    case = _find_case_rows(row, X, groups, len(labels))
    ax, points = _project_embeddings(embeddings, len(labels), ax)
    ax.scatter(points[:, 0], points[:, 1], s=4, color="0.88", linewidths=0)
    ax.plot(*points[case].T, color="black", linewidth=0.7, zorder=2)
    _scatter_by_code(
        ax, points[case], predictions[case], outcome, s=60, edgecolors="black", zorder=3
    )
    for point, numbers in _group_annotations(points[case], np.ptp(points, axis=0) / [6, 15]):
        ax.annotate(numbers, point, xytext=(5, 5), textcoords="offset points", zorder=4)
    codes = outcome.classes[np.setdiff1d(labels[case], [MISSING])].tolist()
    ax.set_xlabel(f"true: {', '.join(map(format_value, codes)) or 'not coded'}", **LITERAL_TEXT)
    add_legend(ax, title="predicted", title_fontsize="small")
    return ax


def _find_case_rows(row: int, X: Any, groups: Any, report_count: int) -> np.ndarray:
    """Return the rows of the tumor of `row`, in date order."""
    reports = check_reports(X, groups)
    if not reports.has_ids:
        raise InputError(
            'A trajectory needs tumor IDs: pass groups=, or X with "tumor_id".', parameter="groups"
        )
    if len(reports) != report_count:
        raise InputError(
            f"{{parameter}} has {len(reports)} reports and y_true has {report_count} rows.",
            parameter="X",
        )
    if not (isinstance(row, int | np.integer) and 0 <= row < report_count):
        # The value is not quoted, since it may be an ID.
        raise InputError(
            f"{{parameter}} must be the position of a report, from 0 to {report_count - 1}.",
            parameter="row",
        )
    rows, _ = reports.group_by_tumor()
    return rows[reports.tumors[rows] == reports.tumors[row]]


def _project_embeddings(
    embeddings: Any, report_count: int, ax: "Axes | None"
) -> tuple["Axes", np.ndarray]:
    """Return axes whose limits contain all reports, and each report's coordinates."""
    check_count("The number of reports", report_count, min_value=2)
    points = np.asarray(embeddings)
    if points.dtype.kind not in "iuf" or points.ndim != 2 or len(points) != report_count:
        raise InputError(
            "{parameter} must be a model's transform: numbers, with "
            f"{report_count} rows like y_true.",
            parameter="embeddings",
        )
    ax = get_axes(ax)
    if points.shape[1] != 2:
        points = TSNE(perplexity=min(30, report_count / 3), random_state=0).fit_transform(points)
    ax.update_datalim(points)
    ax.autoscale_view()
    ax.set(xticks=[], yticks=[])
    return ax, points


def _scatter_by_code(
    ax: "Axes", points: np.ndarray, codes: np.ndarray, outcome: Outcome, **style: Any
) -> None:
    """Draw points by their code. Colors follow the codes' frequency in all of `y_true`."""
    from matplotlib import colormaps

    palette = colormaps["tab20"](
        [index for index in (*range(0, 20, 2), *range(1, 20, 2)) if index // 2 != _GRAY_HUE]
    )
    frequency = np.bincount(outcome.y_true, minlength=len(outcome.classes))
    most_frequent = np.argsort(-frequency, kind="stable")[:_COLOR_COUNT]
    for code, color in zip(most_frequent, palette, strict=False):
        if (rows := codes == code).any():
            ax.scatter(
                *points[rows].T,
                color=color,
                label=format_legend_label(outcome.classes[code]),
                **style,
            )
    if (rows := ~np.isin(codes, most_frequent)).any():
        ax.scatter(*points[rows].T, color="gray", label="other", **style)


def _group_annotations(
    points: np.ndarray, max_distance: np.ndarray
) -> list[tuple[tuple[float, float], str]]:
    """Number the points, with one annotation for each cluster, since context makes them overlap."""
    clusters: dict[int, list[int]] = {}
    for index, point in enumerate(points):
        neighbors = (
            first for first in clusters if (abs(points[first] - point) <= max_distance).all()
        )
        clusters.setdefault(next(neighbors, index), []).append(index + 1)
    return [(tuple(points[first]), _format_ranges(numbers)) for first, numbers in clusters.items()]


def _format_ranges(numbers: list[int]) -> str:
    """Format 1, 2, 3, 5 as "1–3, 5"."""
    ranges = np.split(np.array(numbers), np.flatnonzero(np.diff(numbers) > 1) + 1)
    return ", ".join(f"{span[0]}–{span[-1]}" if len(span) > 1 else f"{span[0]}" for span in ranges)
