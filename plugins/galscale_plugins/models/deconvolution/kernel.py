"""Eq. 21, for a batch of parameter vectors.

Given a Gaussian in true magnitude, a component's observable is Gaussian too. Its integral against
the galaxy's curve uses the trapezoid rule, on nodes that the whole batch shares: the curve is then
evaluated once, and each vector's Gaussian costs two multiplications a node.
"""

import math

import numpy as np

from galscale import Floats, inline, kernel
from galscale_plugins.models.vector_math import exp, extremes, log

_LN10 = math.log(10)
_TINY = 1e-280
_DEPTH = 12.0
"""Nodes this far below the integrand's peak, in ln, are left out."""
_STEP = 1.25
"""In standard deviations of the integrand."""
_RUN = 12
"""Nodes between fresh starts of the Gaussian's recurrence."""
_MOST_NODES = 100 * _RUN


@inline
def _height(
    value: float, knot: int, grid: Floats, heights: Floats, slopes: Floats
) -> tuple[float, int]:
    """The spline at `value`, and the knot below it. The search starts at `knot`."""
    value = min(max(value, grid[0]), grid[-1])
    while value < grid[knot]:
        knot -= 1
    while value > grid[knot + 1]:
        knot += 1
    width = grid[knot + 1] - grid[knot]
    t, rise = (value - grid[knot]) / width, heights[knot + 1] - heights[knot]
    left, right = slopes[knot] * width, slopes[knot + 1] * width
    cubic = (left + right - 2 * rise) * t + 3 * rise - 2 * left - right
    return heights[knot] + t * (left + t * cubic), knot


@inline
def _window(
    grid: Floats, scaled: Floats, heights: Floats, slopes: Floats, best: float, logged: bool,
    low: float, high: float, narrowest: float, widest: float,
) -> tuple[float, float, int]:  # fmt: skip
    """Where the integrand matters, for means from `low` to `high`, and a knot near its start."""
    at_high, knot = _height(exp(_LN10 * high) if logged else high, 0, grid, heights, slopes)
    at_low, knot = _height(exp(_LN10 * low) if logged else low, knot, grid, heights, slopes)
    # No integrand peaks below this. An outlier's peaks between its mean and the curve's peak.
    least = min(at_low, at_high)
    for part in (0.3, 0.6, 1.0) if least < -3 else (0.0, 0.0, 0.0):
        if part:
            x = low + part * (best - low)
            there = _height(exp(_LN10 * x) if logged else x, knot, grid, heights, slopes)[0]
            least = max(least, there - 0.5 * (max(x - low, high - x) / narrowest) ** 2)
    floor = max(least, -600.0) - _DEPTH
    reach = widest * math.sqrt(max(-2 * floor, 0.0))
    first, last = 0, len(grid) - 1
    while first < last and heights[first] < floor and scaled[first] < best:
        first += 1
    while last > 0 and heights[last] < floor and scaled[last] > best:
        last -= 1
    start = max(low - reach, scaled[first - 1]) if first else low - reach
    end = min(high + reach, scaled[last + 1]) if last < len(grid) - 1 else high + reach
    return start, end, max(first - 1, 0)


@kernel
def _integrate(
    grid: Floats, scaled: Floats, heights: Floats, slopes: Floats, best: float, sharpness: float,
    logged: bool, mean: Floats, variance: Floats, nodes: Floats, work: Floats, out: Floats,
) -> bool:  # fmt: skip
    """Set `out` to the integrals, unless these Gaussians differ too much to share their nodes."""
    (low, high), (least, most) = extremes(mean), extremes(variance)
    start, end, knot = _window(
        grid, scaled, heights, slopes, best, logged, low, high, math.sqrt(least), math.sqrt(most)
    )
    step = _STEP / math.sqrt(1 / least + sharpness)
    wanted = max(end - start, 0.0) / step + 1
    if wanted > _MOST_NODES:
        if len(mean) > 1:
            return False
        step, wanted = (end - start) / _MOST_NODES, _MOST_NODES
    count = _RUN * math.ceil(wanted / _RUN)
    value, growth = (exp(_LN10 * start), exp(_LN10 * step)) if logged else (start, step)
    for j in range(count):
        nodes[j], knot = _height(value, knot, grid, heights, slopes)
        value = value * growth if logged else value + growth
    for j in range(count):
        nodes[j] = exp(nodes[j])
    precision, decay = work[0], work[1]
    for b in range(len(mean)):
        precision[b] = 1 / variance[b]
        decay[b] = exp(-step * step * precision[b])
        out[b] = 0.0
    for first in range(0, count, _RUN):
        run = _twelve(nodes, first)
        for b in range(len(mean)):
            gap = start + first * step - mean[b]
            power = -0.5 * gap * gap * precision[b]
            gauss = exp(power) if power > -700 else 0.0
            ratio, total = exp(-(gap + step / 2) * step * precision[b]), 0.0
            for j in range(_RUN):
                total += run[j] * gauss
                gauss *= ratio
                ratio *= decay[b]
            out[b] += total
    for b in range(len(mean)):
        out[b] *= step * math.sqrt(precision[b] / (2 * math.pi))
    return True


@inline
def _twelve(values: Floats, first: int) -> tuple[float, ...]:
    """As a tuple they stay in registers."""
    v = values[first:]
    return v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8], v[9], v[10], v[11]


@kernel
def add_galaxies(
    grid: Floats, scaled: Floats, heights: Floats, slopes: Floats, best: Floats, sharpness: Floats,
    logged: bool, means: Floats, variances: Floats, shares: Floats, dz: Floats, base: Floats,
    shapes: Floats, slices: np.ndarray, lines: Floats, offsets: Floats, trends: Floats,
    weight: Floats, out: Floats,
) -> None:  # fmt: skip
    """Add `weight` ln P to each galaxy's row of `out`, or to its only row.

    `scaled` and `best` are on the relation's scale. `lines` is (component, row, vector), with the
    rows c1, c2 and scatter, and then their derivatives by redshift.
    """
    size = out.shape[1]
    nodes, work = np.empty(_MOST_NODES + _RUN), np.empty((2, size))
    mean, variance, each = np.empty(size), np.empty(size), np.empty(size)
    odds, total, all_odds = np.empty(size), np.empty(size), np.empty(size)
    for i in range(len(dz)):
        if not weight[i]:
            continue
        curve = grid, scaled, heights[i], slopes[i], best[i], sharpness[i], logged
        total[:], all_odds[:], odds[:] = _TINY, 1.0, 1.0
        for k in range(len(lines)):
            if k:
                offset, own = offsets[slices[i], k - 1], base[i, k - 1]
                for b in range(size):
                    odds[b] = own + offset[b]
                for r in range(shapes.shape[1]):
                    shape, trend = shapes[i, r], trends[r, k - 1]
                    for b in range(size):
                        odds[b] += shape * trend[b]
                for b in range(size):
                    odds[b] = exp(odds[b])
                    all_odds[b] += odds[b]
            line, blur, t = lines[k], variances[k, i], dz[i]
            for part in range(1 + (shares[k, i, 1] > 0)):
                magnitude, share = means[k, i, part], shares[k, i, part]
                for b in range(size):
                    slope = line[1, b] + t * line[4, b]
                    mean[b] = line[0, b] + t * line[3, b] + slope * magnitude
                    variance[b] = (line[2, b] + t * line[5, b]) ** 2 + slope * slope * blur + 1e-14
                if not _integrate(*curve, mean, variance, nodes, work, each):
                    for b in range(size):
                        one = slice(b, b + 1)
                        _integrate(*curve, mean[one], variance[one], nodes, work, each[one])
                for b in range(size):
                    total[b] += share * odds[b] * each[b]
        row, own_weight = out[min(i, len(out) - 1)], weight[i]
        for b in range(size):
            row[b] += own_weight * log(total[b] / all_odds[b] + _TINY)
