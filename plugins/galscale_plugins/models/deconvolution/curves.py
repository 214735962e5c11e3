"""Each galaxy's likelihood of the observable, as a cubic spline through ln L."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from galscale import Floats

_LN10 = math.log(10)
_CHUNK = 20_000
_MATTERS = -7.0
"""The integration step resolves a curve down to this ln L below its peak."""


def gaussian_curves(value: Floats, error: Floats, grid: Floats) -> Floats:
    """ln L on the grid. A spline through it is that Gaussian exactly."""
    return np.asarray(-0.5 * ((grid - value[:, None]) / error[:, None]) ** 2)


@dataclass(frozen=True)
class Curves:
    """Beyond either end of the grid, ln L stays as it is there."""

    grid: Floats
    heights: Floats
    """ln L less `top`."""
    slopes: Floats
    top: Floats
    best: Floats
    """Where each peaks."""
    error: Floats
    """Its width there."""
    sharpness: Floats
    """The greatest curvature of ln L that matters, on the relation's scale."""

    @classmethod
    def of(cls, grid: Floats, log_likelihood: Floats, log: bool) -> Self:
        grid, count = np.asarray(grid, float), len(log_likelihood)
        whole = cls(grid, *np.empty((2, count, len(grid))), *np.empty((4, count)))
        for start in range(0, count, _CHUNK):
            part = cls._of_some(grid, log_likelihood[start : start + _CHUNK], log)
            for name in vars(whole).keys() - {"grid"}:
                getattr(whole, name)[start : start + _CHUNK] = getattr(part, name)
        return whole

    @classmethod
    def _of_some(cls, grid: Floats, log_likelihood: Floats, log: bool) -> Self:
        from scipy.interpolate import CubicSpline  # slow to import

        heights = np.array(log_likelihood, float)
        spline = CubicSpline(grid, np.eye(len(grid)))
        slopes, bends = heights @ spline(grid, 1).T, heights @ spline(grid, 2).T
        rows, knot = np.arange(len(heights)), heights.argmax(axis=1)
        slope, bend = slopes[rows, knot], np.minimum(bends[rows, knot], -(np.ptp(grid) ** -2))
        below, above = grid[np.maximum(knot - 1, 0)], grid[np.minimum(knot + 1, len(grid) - 1)]
        best = np.clip(grid[knot] - slope / bend, below, above)
        top = heights[rows, knot] + (best - grid[knot]) * (slope + bend * (best - grid[knot]) / 2)
        heights -= top[:, None]
        if log:
            bends *= grid
            bends += slopes
            bends *= grid * _LN10**2
        near = heights > _MATTERS
        near[rows, knot] = True
        near[:, 1:] |= near[:, :-1].copy()
        # In a logarithm even a broad curve has a wall on its upper side.
        sharpness = np.abs(bends, out=bends).max(axis=1, where=near, initial=0) + log * 100
        return cls(grid, heights, slopes, top, best, (-bend) ** -0.5, sharpness)
