"""Helpers for axes, legends, and the labels of one task."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from skpath._utils import check_choice, format_value
from skpath._validation import align_labels
from skpath.metrics import Outcome, make_outcome

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LITERAL_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties under which a user's "$" or "\\" is drawn as it is."""


def get_axes(ax: "Axes | None") -> "Axes":
    """Return `ax`, or the axes of a new figure."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError:
        raise ImportError('Plots need Matplotlib: pip install "skpath[plot]".') from None
    return pyplot.subplots(layout="constrained")[1]


def format_legend_label(label: Any) -> str:
    """Format `label`; a legend would omit one that starts with an underscore."""
    text = format_value(label)
    return f" {text}" if text.startswith("_") else text


def add_legend(ax: "Axes", **options: Any) -> None:
    """Add a legend of the labeled artists, if there are any."""
    if ax.get_legend_handles_labels()[0]:
        for text in ax.legend(fontsize="small", **options).get_texts():
            text.set(**LITERAL_TEXT)


def select_task(
    task: Hashable, y_true: Any, y_pred: Any, *others: Any
) -> tuple[Outcome, list[np.ndarray]]:
    """Return one task's outcome, and the class indices of every set of labels on all its rows."""
    aligned = align_labels(y_true, y_pred, *others)
    if task is None and len(aligned) == 1:
        (task,) = aligned
    check_choice("task", task, aligned)
    classes, indices = aligned[task]
    return make_outcome(classes, indices[0], indices[1]), indices
