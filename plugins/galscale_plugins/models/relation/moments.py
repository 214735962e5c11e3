"""Each galaxy's true values, given its measurements and the population."""

import math

import numpy as np

from galscale import Floats, inline, kernel
from galscale_plugins.models.relation.atoms import TREND, Population
from galscale_plugins.models.relation.conditioning import (
    DOUBT,
    HEIGHT,
    OWN,
    ROWS,
    SPARE,
    expect,
    look,
    narrow,
    scatter_at,
    take_others,
)
from galscale_plugins.models.relation.measurements import Measurements, weigh_y
from galscale_plugins.models.vector_math import exp, log

_X = ROWS - 1
"""A spare row of `work`, for the mean of true x within an atom."""
_STEP = 0.05


@inline
def _add_moments(
    share: Floats, score: Floats, bend: Floats, slope: Floats, level: Floats, rise: Floats,
    alone: Floats, with_y: Floats, work: Floats, out: Floats,
) -> None:  # fmt: skip
    """Of `level + rise x`, which has the variance `alone` and covariance `with_y` at given x.

    `score` and `bend` are the derivatives of ln P(y) by its miss, which has this `slope` on x.
    """
    for b in range(len(share)):
        shared = with_y[b] + rise[b] * slope[b] * work[DOUBT, b]
        mean = level[b] + rise[b] * work[_X, b] + shared * score[b]
        variance = alone[b] + rise[b] * rise[b] * work[DOUBT, b] + shared * shared * bend[b]
        out[0, b] += share[b] * mean
        out[1, b] += share[b] * (mean * mean + variance)


@kernel
def true_values(
    data: Measurements, population: Population, densities: Floats, moments: Floats, shares: Floats
) -> None:
    """Over all parameter vectors: the mean of each true variable and of its square, and each
    component's probability. `densities` is each galaxy's ln P.
    """
    teeth, weights, count = population.teeth.copy(), population.weights.copy(), data.values.shape[1]
    (atoms, size), y, both = weights.shape, count - 1, 2 * count
    level, rise, covariance = (
        np.empty((both, size)),
        np.empty((both, size)),
        np.empty((both, both, size)),
    )
    work, seen, places = np.empty((ROWS, size)), np.empty((atoms, 3)), np.empty(atoms, np.intp)
    factors, logs, rows = np.empty((3, size)), np.empty((3, size)), np.empty((10, size))
    miss, share, score, bend, slope, variance = rows[0], rows[1], rows[2], rows[3], rows[4], rows[9]
    sums, zero, one = np.empty((count + 1, 2, size)), np.zeros(size), np.ones(size)
    for i in range(len(data.x)):
        first, end = look(data, i, population, seen, places, teeth, weights, work)
        sums[:] = 0.0
        for c in range(len(population.components)):
            component = population.components[c]
            take_others(data, i, population, component, level, rise, covariance, work)
            for atom in range(first, end):
                narrow(seen[atom, 2], work)
                offsets, slopes = (
                    population.offsets[c, places[atom]],
                    population.slopes[c, places[atom]],
                )
                scatter_at(seen[atom, 1], seen[atom, 2], component[TREND], work)
                for side in range(3):  # differences in the miss give the derivatives
                    factor, power = factors[side], logs[side]
                    for b in range(size):
                        found = expect(seen[atom, 1], offsets[b], slopes[b], work, b)
                        power[b], work[_X, b], miss[b], variance[b] = found
                        miss[b] += (side - 1) * _STEP * math.sqrt(variance[b])
                        factor[b] = weights[atom, b] * work[HEIGHT, b]
                    weigh_y(data, i, miss, variance, factor, power, work[SPARE:])
                    for b in range(size):
                        power[b] += seen[atom, 0] + log(factor[b] + 1e-300)
                for b in range(size):
                    step = _STEP * math.sqrt(variance[b])
                    share[b] = exp(logs[1, b] - densities[i, b])
                    score[b] = (logs[2, b] - logs[0, b]) / (2 * step)
                    bend[b] = (logs[2, b] - 2 * logs[1, b] + logs[0, b]) / (step * step)
                    slope[b] = slopes[b] + rise[y, b]
                    rows[5, b], rows[6, b] = level[-1, b] + offsets[b], rise[-1, b] + slopes[b]
                    rows[7, b] = covariance[-1, -1, b] + work[OWN, b]
                    rows[8, b] = covariance[-1, y, b] + work[OWN, b]
                shares[i, c] += share.mean()
                for v in range(count + 1):
                    if v == 0:
                        variable = zero, one, zero, zero
                    elif v == count:
                        variable = rows[5], rows[6], rows[7], rows[8]
                    else:
                        at = y + v
                        variable = level[at], rise[at], covariance[at, at], covariance[at, y]
                    _add_moments(share, score, bend, slope, *variable, work, sums[v])
        for v in range(count + 1):
            for order in range(2):
                moments[i, v, order] = sums[v, order].mean() / shares[i].sum()
