"""The likelihood when true x follows a mixture of equally spaced Gaussians of one width.

For component k, with mean mu_k, width tau and weight w_k, true x integrates in closed form:

    P(x, y) = sum_k w_k N(x | mu_k, tau^2 + x_err^2) N(y | line(m_k), V) / sum_k w_k S_k

where m_k = (1 - c) x + c mu_k, c = x_err^2 / (tau^2 + x_err^2), V = scatter^2 + y_err^2 +
slope^2 c tau^2, and S_k is the chance that a galaxy of component k passes the limits.

The innermost loops run over parameter vectors, which is what the compiler vectorises. `line` has
rows (intercept, slope, scatter), `grid` is (mu_0, spacing, tau), and x counts from the pivot.
Galaxy i adds `weight[i]` ln P to row i of `out`, or to its only row. Without evolution, `times`
is empty.
"""

import math

import numpy as np

from galscale import Floats, inline, kernel
from galscale_plugins.models.relation.line import evolve
from galscale_plugins.models.relation.teeth import (
    CLIMB,
    CURVE,
    PEAK,
    TOOTH_ROWS,
    highest,
    sum_teeth,
)
from galscale_plugins.models.vector_math import exp, log

Grid = tuple[float, float, float]

_LN10 = math.log(10)
_TINY = 1e-280
_NEGLIGIBLE = 3e-7
"""Quadrature stops at a node that adds less than this share."""
_MOST_NODES = 1000
STEEPEST_TILT = 100.0
"""In e-folds from the middle of the comb to its ends."""


@inline
def tilted(combs: Floats, tilt: Floats, age: float, w: Floats, work: Floats) -> None:
    """Set `w` to the combs' weights, not normalised, at this age."""
    factor, ratio, half = work[0], work[1], (len(w) - 1) / 2
    for b in range(len(tilt)):
        end = min(max(tilt[b] * (age * half), -STEEPEST_TILT), STEEPEST_TILT)
        ratio[b] = exp(end / half)
        factor[b] = exp(-end)
    for k in range(len(w)):
        for b in range(len(tilt)):
            w[k, b] = combs[k, b] * factor[b]
            factor[b] *= ratio[b]


@inline
def _at_redshift(
    times: Floats, lines: Floats, combs: Floats, tilt: Floats, line: Floats, w: Floats, work: Floats
) -> None:
    """Set a galaxy's `line` and `w` from its epoch, shift in x, age and `intercept_terms`."""
    evolve(lines, times[0], line)
    shift = times[1]
    for b in range(len(tilt)):
        line[0, b] += line[1, b] * shift + times[3] * lines[6, b] + times[4] * lines[7, b]
    tilted(combs, tilt, times[2], w, work)


@inline
def _components(
    x: float, x_err: float, y: Floats, y_err: float, line: Floats, w: Floats, grid: Grid,
    terms: Floats, work: Floats,
) -> None:  # fmt: skip
    """The terms of the numerator, scaled so that none can underflow for all k at once.

    Leaves in `work`: their sum; ln of the scale; 1 / V; y - line(m_0); line(m_1) - line(m_0).
    """
    first, spacing, width = grid
    x_precision = 1 / (width * width + x_err * x_err)
    c = x_err * x_err * x_precision
    total, scale, precision, residual, rise = work[0], work[1], work[2], work[3], work[4]
    teeth = work[-TOOTH_ROWS:]
    for b in range(len(total)):
        slope, scatter = line[1, b], line[2, b]
        p = 1 / (scatter * scatter + y_err * y_err + slope * slope * (c * width * width) + _TINY)
        r = y[b] - line[0, b] - slope * ((1 - c) * x + c * first)
        d = slope * (c * spacing)
        climb = spacing * (x - first) * x_precision + d * r * p
        curve = spacing * spacing * x_precision + d * d * p
        peak = highest(climb, curve, len(w))
        scale[b] = -0.5 * (
            (x - first - peak * spacing) ** 2 * x_precision + (r - d * peak) ** 2 * p
        )
        precision[b], residual[b], rise[b] = p, r, d
        teeth[CLIMB, b], teeth[CURVE, b], teeth[PEAK, b] = climb, curve, peak
    sum_teeth(w, teeth, terms, total)


@inline
def _add_galaxy(
    density: Floats, scale: Floats, constant: float, passes: Floats, w: Floats, weight: float,
    selected: Floats, out: Floats,
) -> None:  # fmt: skip
    """Add `weight` ln(constant x density x e^scale / sum_k w_k S_k) to `out`."""
    selected[:] = _TINY if len(passes) else 1.0
    for k in range(len(passes)):
        chance = passes[k]
        for b in range(len(out)):
            selected[b] += chance * w[k, b]
    for b in range(len(out)):
        out[b] += weight * (scale[b] + log(constant * density[b] / selected[b] + _TINY))


@kernel
def gaussian_y(
    x: Floats, x_err: Floats, y: Floats, y_err: Floats, passes: Floats, times: Floats,
    weight: Floats, lines: Floats, combs: Floats, tilt: Floats, grid: Grid, out: Floats,
) -> None:  # fmt: skip
    """The closed form, for a Gaussian error on y."""
    line, w = lines[:3].copy(), combs.copy()
    terms, work = np.empty(w.shape), np.empty((6 + TOOTH_ROWS, w.shape[1]))
    total, precision, observed = work[0], work[2], work[5]
    for i in range(len(x)):
        if len(times):
            _at_redshift(times[i], lines, combs, tilt, line, w, work)
        observed[:] = y[i]
        _components(x[i], x_err[i], observed, y_err[i], line, w, grid, terms, work)
        for b in range(len(total)):
            total[b] *= math.sqrt(precision[b])
        constant = 1 / (2 * math.pi * math.sqrt(grid[2] ** 2 + x_err[i] ** 2))
        row = out[min(i, len(out) - 1)]
        _add_galaxy(total, work[1], constant, passes[i], w, weight[i], work[6], row)


@inline
def _misfit(true: float, y: float, inverse_lo: float, inverse_hi: float) -> float:
    """-ln of the split normal likelihood, less its normalisation."""
    return 0.5 * ((true - y) * (inverse_hi if true > y else inverse_lo)) ** 2


@inline
def _first_nodes(
    x: float, x_err: float, y: float, lo: float, hi: float, log_y: bool, line: Floats, grid: Grid,
    components: int, node: Floats, step: Floats,
) -> None:  # fmt: skip
    """For each parameter vector, a node near the integrand's peak and a step that resolves it."""
    first, spacing, width = grid
    x = min(max(x, first), first + spacing * (components - 1))
    within = (x_err * width) ** 2 / (x_err * x_err + width * width)
    error, sharpest = (lo + hi) / 2, min(lo, hi)
    # The trapezoid rule converges exponentially, except across the kink of a split normal.
    fineness = 1.1 if lo == hi else 0.16
    peak = math.log10(max(y, error)) if log_y else y
    precision = (max(y, error) * _LN10 / error) ** 2 if log_y else 1 / error**2
    kink = math.log10(y) if log_y and y > 0 else y
    for b in range(len(node)):
        mean = line[0, b] + line[1, b] * x
        own = 1 / (line[2, b] ** 2 + (line[1, b] * x_err) ** 2 + _TINY)
        t = (mean * own + peak * precision) / (own + precision)
        true = exp(_LN10 * t)
        gradient = (y - true) * true * _LN10 / error**2 - (t - mean) * own
        curvature = true * max(true, 2 * true - y) * (_LN10 / error) ** 2 + own
        t += min(max(gradient / curvature, -0.3), 0.3) if log_y else 0.0
        wall = _LN10 * (exp(_LN10 * t) / sharpest + 3) if log_y else 1 / sharpest
        finest = 1 / (line[2, b] ** 2 + line[1, b] ** 2 * within + _TINY)
        h = fineness / math.sqrt(finest + min(wall, 1e100) ** 2)
        node[b] = t if lo == hi else kink + h * np.rint((t - kink) / h)
        step[b] = h


@inline
def _march(
    direction: float, y: float, lo: float, hi: float, log_y: bool, node: Floats, step: Floats,
    start: Floats, work: Floats, scratch: Floats,
) -> None:  # fmt: skip
    """Add the nodes on one side to the sum in `work`, each term from the one before."""
    total, precision, residual, rise = work[0], work[2], work[3], work[4]
    count = len(start)
    terms, ratios, rest = scratch[:count], scratch[count : 2 * count], scratch[2 * count :]
    true, growth, shift, misfit, drift, factor, added = (
        rest[0], rest[1], rest[2], rest[3], rest[4], rest[5], rest[6],
    )  # fmt: skip
    for b in range(len(total)):
        h = direction * step[b]
        true[b] = exp(_LN10 * node[b]) if log_y else node[b]
        growth[b] = _expm1(_LN10 * h)
        shift[b] = h
        misfit[b] = _misfit(true[b], y, 1 / lo, 1 / hi)
        drift[b] = -(residual[b] + 0.5 * h) * h * precision[b]
        factor[b] = exp(rise[b] * h * precision[b])
        added[b] = 1.0
    for k in range(count):
        for b in range(len(total)):
            terms[k, b], ratios[k, b] = start[k, b], added[b]
            added[b] *= factor[b]
    for _ in range(_MOST_NODES):
        for b in range(len(total)):
            true[b] += true[b] * growth[b] if log_y else shift[b]
            now = _misfit(true[b], y, 1 / lo, 1 / hi)
            factor[b] = exp(drift[b] + misfit[b] - now)
            misfit[b], added[b] = now, 0.0
            drift[b] -= shift[b] * shift[b] * precision[b]
        for k in range(count):
            for b in range(len(total)):
                term = terms[k, b] * (ratios[k, b] * factor[b])
                terms[k, b] = term
                added[b] += term
        unfinished = 0
        for b in range(len(total)):
            total[b] += added[b]
            unfinished += added[b] > _NEGLIGIBLE * total[b]
        if not unfinished:
            break


@inline
def _expm1(x: float) -> float:
    return x * (1 + x * (0.5 + x / 6)) if abs(x) < 1e-3 else exp(x) - 1


@kernel
def split_normal_y(
    x: Floats, x_err: Floats, y: Floats, y_err_lo: Floats, y_err_hi: Floats, linear: Floats,
    passes: Floats, times: Floats, weight: Floats, lines: Floats, combs: Floats, tilt: Floats,
    grid: Grid, out: Floats,
) -> None:  # fmt: skip
    """For errors that are asymmetric, or linear under `log_y`: true y by the trapezoid rule."""
    line, w = lines[:3].copy(), combs.copy()
    terms, work = np.empty(w.shape), np.empty((7 + TOOTH_ROWS, w.shape[1]))
    scratch = np.empty((2 * len(w) + 7, w.shape[1]))
    total, scale, precision, node, step = work[0], work[1], work[2], work[5], work[6]
    for i in range(len(x)):
        if len(times):
            _at_redshift(times[i], lines, combs, tilt, line, w, work)
        lo, hi, log_y = y_err_lo[i], y_err_hi[i], linear[i] > 0
        _first_nodes(x[i], x_err[i], y[i], lo, hi, log_y, line, grid, len(w), node, step)
        _components(x[i], x_err[i], node, 0.0, line, w, grid, terms, work)
        for direction in (1.0, -1.0):
            _march(direction, y[i], lo, hi, log_y, node, step, terms, work, scratch)
        for b in range(len(total)):
            scale[b] -= _misfit(exp(_LN10 * node[b]) if log_y else node[b], y[i], 1 / lo, 1 / hi)
            # The sum overflows only where the start is e^-500 below the peak: hopeless parameters.
            total[b] = (total[b] if total[b] < 1e200 else 1e200) * step[b] * math.sqrt(precision[b])
        constant = 2 / ((2 * math.pi) ** 1.5 * (lo + hi) * math.sqrt(grid[2] ** 2 + x_err[i] ** 2))
        row = out[min(i, len(out) - 1)]
        _add_galaxy(total, scale, constant, passes[i], w, weight[i], work[7], row)
