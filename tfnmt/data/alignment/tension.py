"""Learns how tightly links keep to the diagonal."""

from collections.abc import Mapping

import numpy as np

TENSION_RANGE = (0.1, 14.0)  # fast_align's
_BISECTIONS = 20
_STEP = 1e-3
# Enough for the mean over all positions; beyond it, the commonest shapes stand for the rest.
_MAX_SHAPES = 5000


def fit_tension(mean_distance: float, shapes: Mapping[tuple[int, int], int]) -> float:
    """The tension at which the prior expects links this far from the diagonal.

    That is the likeliest tension. `shapes` counts sentence pairs by (parents, children).
    """
    commonest = sorted(shapes, key=lambda shape: (-shapes[shape], shape))[:_MAX_SHAPES]
    parents, children = np.array(commonest).T
    # One entry for each child position j of each shape n by m.
    j = np.concatenate([np.arange(1, count + 1) for count in children])
    n, m = np.repeat(parents, children), np.repeat(children, children)
    weights = np.repeat([shapes[shape] for shape in commonest], children)
    before = j * n // m  # the parents at or before the diagonal
    gap = j / m - before / n  # from the last of them to the diagonal

    def mean_log_normalizer(tension: float) -> float:
        # The weights on each side of the diagonal form a geometric series with this log ratio.
        ratio = -tension / n
        left = np.exp(-tension * gap) * np.expm1(ratio * before)
        right = np.exp(-tension * (1 / n - gap)) * np.expm1(ratio * (n - before))
        return float(np.average(np.log((left + right) / np.expm1(ratio)), weights=weights))

    low, high = TENSION_RANGE
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        # The expected distance is minus the slope of the log normaliser, and falls with tension.
        drop = mean_log_normalizer(middle - _STEP) - mean_log_normalizer(middle + _STEP)
        low, high = (middle, high) if drop / (2 * _STEP) > mean_distance else (low, middle)
    return (low + high) / 2
