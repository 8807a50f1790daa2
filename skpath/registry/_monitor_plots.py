"""Draw the monitor page's plots as inline SVG."""

import math
from collections.abc import Iterator, Mapping
from html import escape

import numpy as np
import pandas as pd

_WIDTH, _HEIGHT = 520, 264
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 510, 12, 186
_MAX_LABEL_COUNT = 18
_MAX_LABEL_LENGTH = 14
_MAX_TICK_COUNT = 5


def draw_plot(
    title: str,
    points: pd.DataFrame,
    references: Mapping[str, float],
    *,
    is_fraction: bool = True,
    is_connected: bool = False,
) -> str:
    """Return a figure with one point for each row of `points`, and horizontal `references`.

    `points` has ``group``, ``value``, ``is_flagged`` and optionally ``lower`` and ``upper``.
    """
    points = points.dropna(subset="value")
    if points.empty:
        return ""
    values = np.append(points.filter(["value", "lower", "upper"]), list(references.values()))
    # An interval shows the scale of its changes. Without one, the axis starts at 0.
    ticks = _choose_ticks(values.min() if "lower" in points else 0.0, values.max(), is_fraction)

    def compute_y(value: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (value - ticks[0]) / (ticks[-1] - ticks[0]), 1)

    def format_number(value: float) -> str:
        return f"{round(100 * value, 1):g}%" if is_fraction else f"{round(value, 1):,g}"

    def draw_level(value: float, style: str) -> str:
        return f'<path class="{style}" d="M{_LEFT} {compute_y(value)}H{_RIGHT}"/>'

    def iter_elements() -> Iterator[str]:
        for tick in ticks:
            yield draw_level(tick, "grid")
            yield f'<text x="{_LEFT - 6}" y="{compute_y(tick) + 4}">{format_number(tick)}</text>'
        yield from (draw_level(value, "reference") for value in references.values())
        xs = (_LEFT + (_RIGHT - _LEFT) * (np.arange(len(points)) + 0.5) / len(points)).round(1)
        if is_connected:
            pairs = zip(xs, map(compute_y, points["value"]), strict=True)
            yield f'<polyline points="{" ".join(f"{x},{y}" for x, y in pairs)}"/>'
        label_step = math.ceil(len(points) / _MAX_LABEL_COUNT)
        for index, (x, point) in enumerate(zip(xs, points.to_dict("records"), strict=True)):
            yield f'<g class="{"flagged" if point["is_flagged"] else "point"}">'
            yield f"<title>{escape(point['group'])}: {format_number(point['value'])}</title>"
            if "lower" in point:
                yield f'<path d="M{x} {compute_y(point["lower"])}V{compute_y(point["upper"])}"/>'
            radius = 5 if point["is_flagged"] else 3
            yield f'<circle cx="{x}" cy="{compute_y(point["value"])}" r="{radius}"/></g>'
            if index % label_step == 0:
                transform = f"translate({x + 4} {_BOTTOM + 14}) rotate(-35)"
                yield f'<text transform="{transform}">{escape(_shorten(point["group"]))}</text>'

    legend = "; ".join(f"{name} {format_number(value)}" for name, value in references.items())
    return (
        f"<figure><figcaption>{escape(title)}"
        f"<small>{f'Dashed: {escape(legend)}' if legend else '&nbsp;'}</small></figcaption>"
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{escape(title)}">'
        f"{''.join(iter_elements())}</svg></figure>"
    )


def _choose_ticks(min_value: float, max_value: float, is_fraction: bool) -> list[float]:
    """Return round, equally spaced values that enclose the range."""
    span = max(max_value - min_value, 0.01 if is_fraction else 1.0)
    magnitude = 10 ** math.floor(math.log10(span / _MAX_TICK_COUNT))
    step = magnitude * next(f for f in (1, 2, 5, 10) if f * magnitude * _MAX_TICK_COUNT >= span)
    first, last = math.floor(min_value / step + 1e-9), math.ceil(max_value / step - 1e-9)
    return [index * step for index in range(first, max(last, first + 1) + 1)]


def _shorten(label: str) -> str:
    return label if len(label) <= _MAX_LABEL_LENGTH else f"{label[: _MAX_LABEL_LENGTH - 1]}…"
