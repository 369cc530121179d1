"""Charts as inline SVG and HTML. Every label is escaped here."""

import math
from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_LONGEST_LABEL = 30
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 460, 260, 48, 20, 12, 44
_MOST_POINTS = 400
_MOST_MARKED = 30

Points = Sequence[tuple[float, float]]


def line_chart(
    series: Mapping[int, Points], x_title: str, y_title: str, x_names: Sequence[str] = ()
) -> str:
    """`series` is by the system's number, which gives the colour. `x_names` are for 0, 1, ..."""
    xs, ys = zip(*(point for points in series.values() for point in points), strict=True)
    x_ticks = list(range(len(x_names))) if x_names else _ticks(min(xs), max(xs))
    y_ticks = _ticks(min(ys), max(ys))

    def across(x: float) -> float:
        share = (x - x_ticks[0]) / (x_ticks[-1] - x_ticks[0]) if len(x_ticks) > 1 else 0.5
        return _LEFT + share * (_WIDTH - _LEFT - _RIGHT)

    def down(y: float) -> float:
        share = (y_ticks[-1] - y) / (y_ticks[-1] - y_ticks[0])
        return _TOP + share * (_HEIGHT - _TOP - _BOTTOM)

    parts = []
    for tick in y_ticks:
        parts.append(f'<path d="M{_LEFT} {down(tick):.1f}H{_WIDTH - _RIGHT}" stroke="#ddd"/>')
        parts.append(_text(_LEFT - 6, down(tick) + 4, f"{tick:g}", "end"))
    for tick, name in zip(x_ticks, x_names or [f"{tick:,g}" for tick in x_ticks], strict=True):
        parts.append(_text(across(tick), _HEIGHT - _BOTTOM + 16, name))
    for number, points in series.items():
        colour = COLOURS[number % len(COLOURS)]
        pixels = [(across(x), down(y)) for x, y in points[:: len(points) // _MOST_POINTS + 1]]
        line = " ".join(f"{x:.1f},{y:.1f}" for x, y in pixels)
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        if len(pixels) <= _MOST_MARKED:
            parts += (
                f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{colour}"/>' for x, y in pixels
            )
    parts.append(_text((_LEFT + _WIDTH - _RIGHT) / 2, _HEIGHT - 6, x_title))
    parts.append(f'<g transform="rotate(-90)">{_text(-(_HEIGHT - _BOTTOM) / 2, 12, y_title)}</g>')
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" width="{_WIDTH}" role="img" font-size="12" '
        f'aria-label="{escape(f"{y_title} by {x_title}")}">{"".join(parts)}</svg>'
    )


def heat_map(columns: Sequence[str], rows: Sequence[str], weights: np.ndarray) -> str:
    """A table, so that the browser lays out each word in its own script and direction."""
    head = "".join(f"<th><span>{_label(word)}</span></th>" for word in columns)
    body = "".join(
        f"<tr><th>{_label(word)}</th>"
        + "".join(
            f'<td style="background:rgba(0,70,140,{w:.2f})" title="{w:.2f}"></td>' for w in row
        )
        + "</tr>"
        for word, row in zip(
            rows, weights / np.maximum(weights.sum(1, keepdims=True), 1e-9), strict=True
        )
    )
    return f'<table class="heat"><thead><tr><th></th>{head}</tr></thead>{body}</table>'


def _label(word: str) -> str:
    """One endless word must not push the map off the page."""
    shown = word if len(word) <= _LONGEST_LABEL else word[:_LONGEST_LABEL] + "…"
    return f"<bdi>{escape(shown)}</bdi>"


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers that enclose the range."""
    span = high - low or 1.0
    unit = 10 ** math.floor(math.log10(span / 4))
    step = next(unit * factor for factor in (1, 2, 5, 10) if span / (unit * factor) <= 6)
    first = math.floor(low / step)
    return [round(step * n, 10) for n in range(first, max(math.ceil(high / step), first + 1) + 1)]
