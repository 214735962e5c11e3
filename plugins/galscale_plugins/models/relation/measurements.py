"""Each galaxy's measurements, in the form that the general kernels take."""

import math
from typing import NamedTuple, Self

import numpy as np

from galscale import Floats, inline
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.stand_in import gaussian_stand_in
from galscale_plugins.models.relation.steps import Steps
from galscale_plugins.models.vector_math import exp, log, normal_cdf

GAUSSIAN, CENSORED, SKEWED, UNKNOWN = range(4)
"""What is known of y."""
_LN10 = math.log(10)
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(13)
_WEIGHTS /= _WEIGHTS.sum()


class Measurements(NamedTuple):
    x: Floats
    """Its value, and its lower and upper error."""
    values: Floats
    """The other predictors, and then y or the Gaussian that stands in for it."""
    lean: Floats
    noise: Floats
    """Their errors are `lean` times that of x, plus a part with the covariance `noise`."""
    kind: np.ndarray
    detail: Floats
    """`CENSORED`: the side, and a second step's offset and height. `SKEWED`: y, its two errors, and
    whether it is linear."""
    times: Floats
    """The relation's epoch, the shift in x, and the age."""

    @classmethod
    def of(cls, galaxies: Galaxies, pivots: Floats, times: Floats) -> tuple[Self, Floats]:
        """Also the part of ln P that a stand-in for y leaves out."""
        y, y_err, offset = gaussian_stand_in(galaxies)
        kind = np.where(galaxies.y_is_gaussian, GAUSSIAN, SKEWED)
        detail = np.column_stack([galaxies.y, *galaxies.positive_y_errors(), galaxies.log_y])
        if (rows := galaxies.censored != 0).any():
            some = galaxies[rows]
            at = np.log10(some.y, out=some.y.copy(), where=some.log_y)[:, None]
            steps = Steps(at, 0 * at, 0 * at + 1).blurred(some.y_err_lo, some.y_err_hi, some.log_y)
            y[rows], y_err[rows], offset[rows] = steps.at[:, 0], np.sqrt(steps.variance[:, 0]), 0
            second = steps.at[:, -1] - steps.at[:, 0], 1 - steps.height[:, 0]
            kind[rows], detail[rows, :3] = CENSORED, np.column_stack([some.censored, *second])
        covariance = galaxies.covariance(y_err)
        lean = covariance[:, 0, 1:] / (covariance[:, 0, :1] + 1e-300)
        noise = covariance[:, 1:, 1:] - lean[:, :, None] * covariance[:, :1, 1:]
        x = np.column_stack([galaxies.x - pivots[0], galaxies.x_err_lo, galaxies.x_err_hi])
        values = np.column_stack([galaxies.others - pivots[1:], y])
        arrays = (x, values, lean, noise, kind, detail, times)
        return cls(*map(np.ascontiguousarray, arrays)), offset


@inline
def true_x(x: float, lo: float, hi: float, centre: float, sd: float) -> tuple[float, float, float]:
    """ln P(x) for an atom, and the mean and variance that x then gives its true x."""
    if lo == hi:
        total = sd * sd + lo * lo
        height = -0.5 * ((x - centre) ** 2 / total + math.log(2 * math.pi * total))
        return height, x + (centre - x) * lo * lo / total, (sd * lo) ** 2 / total
    mass, first, second = 1e-300, 0.0, 0.0
    for side, error in ((-1.0, lo), (1.0, hi)):
        total = sd * sd + error * error
        width = sd * error / math.sqrt(total)
        z = side * (centre - x) * error / (sd * math.sqrt(total))
        share = error * math.exp(-0.5 * (x - centre) ** 2 / total) / math.sqrt(total)
        inside, edge = (
            math.erfc(-z / math.sqrt(2)) / 2,
            math.exp(-z * z / 2) / math.sqrt(2 * math.pi),
        )
        mass += share * inside
        first += share * side * width * (z * inside + edge)
        second += share * width * width * ((z * z + 1) * inside + z * edge)
    height = math.log(mass * math.sqrt(2 / math.pi) / (lo + hi))
    return height, x + first / mass, max(second / mass - (first / mass) ** 2, 0.0)


@inline
def weigh_y(
    data: Measurements, i: int, miss: Floats, variance: Floats, factor: Floats, power: Floats,
    work: Floats,
) -> None:  # fmt: skip
    """Multiply `factor` e^`power` by P(y), if its miss has this mean and variance."""
    kind, detail, y, y_variance = (
        data.kind[i],
        data.detail[i],
        data.values[i, -1],
        data.noise[i, -1, -1],
    )
    if kind == CENSORED and not detail[2]:
        side = detail[0]
        for b in range(len(miss)):
            tail, depth = normal_cdf(side * miss[b] / math.sqrt(variance[b]))
            factor[b], power[b] = factor[b] * tail, power[b] + depth
    elif kind == CENSORED:
        side, gap, second = detail[0], detail[1], detail[2]
        for b in range(len(miss)):
            scale = side / math.sqrt(variance[b])
            tail, depth = normal_cdf(miss[b] * scale)
            other, below = normal_cdf((miss[b] - gap) * scale)
            top = max(depth, below)
            factor[b] *= (1 - second) * tail * exp(depth - top) + second * other * exp(below - top)
            power[b] += top
    elif kind == SKEWED and not detail[3]:
        _split_normal(detail, y, y_variance, miss, variance, factor, power)
    elif kind != UNKNOWN:
        for b in range(len(miss)):
            precision = 1 / variance[b]
            factor[b] *= math.sqrt(precision * (0.5 / math.pi))
            power[b] -= 0.5 * miss[b] * miss[b] * precision
        if kind == SKEWED:
            _replace_stand_in(detail, y, y_variance, miss, variance, power, work)


@inline
def _split_normal(
    detail: Floats, y: float, y_variance: float, miss: Floats, variance: Floats, factor: Floats,
    power: Floats,
) -> None:  # fmt: skip
    shift, lo, hi = y - detail[0], detail[1], detail[2]
    scale = math.sqrt(2 / math.pi) / (lo + hi)
    for b in range(len(miss)):
        own = max(variance[b] - y_variance, 1e-12 * y_variance)
        gap, inverse = miss[b] + shift, 1 / math.sqrt(own)
        below, above = 1 / math.sqrt(own + lo * lo), 1 / math.sqrt(own + hi * hi)
        left, low = normal_cdf(-gap * lo * below * inverse)
        right, high = normal_cdf(gap * hi * above * inverse)
        low, high = low - 0.5 * (gap * below) ** 2, high - 0.5 * (gap * above) ** 2
        top = max(low, high)
        both = lo * below * left * exp(low - top) + hi * above * right * exp(high - top)
        factor[b] *= scale * both
        power[b] += top


@inline
def _replace_stand_in(
    detail: Floats, y: float, y_variance: float, miss: Floats, variance: Floats, power: Floats,
    work: Floats,
) -> None:  # fmt: skip
    """Average a linear y's likelihood over its stand-in's, at the true y which that gives."""
    measured, lo, hi = detail[0], detail[1], detail[2]
    total, mean, sd = work[0], work[1], work[2]
    for b in range(len(miss)):
        share = y_variance / variance[b]
        total[b], mean[b], sd[b] = 0.0, miss[b] * share, math.sqrt(max(1 - share, 0) * y_variance)
    below, above, precision = 0.5 / lo**2, 0.5 / hi**2, 0.5 / y_variance
    for node in range(len(_NODES)):
        z, weight = _NODES[node], _WEIGHTS[node]
        for b in range(len(miss)):
            offset = mean[b] + sd[b] * z
            gap = exp(min(_LN10 * (y + offset), 300.0)) - measured
            misfit = gap * gap * (above if gap > 0 else below)
            total[b] += weight * exp(offset * offset * precision - misfit)
    scale = 2 * math.sqrt(y_variance) / (lo + hi)
    for b in range(len(miss)):
        power[b] += log(scale * total[b])
