"""P(x, y) before selection, for any form of relation: a sum over components and atoms."""

import math

import numpy as np

from galscale import Floats, inline, kernel
from galscale_plugins.models.relation.atoms import TREND, Population
from galscale_plugins.models.relation.conditioning import (
    CROSS,
    DOUBT,
    HEIGHT,
    RISE,
    ROWS,
    SPARE,
    SQUARE,
    expect,
    look,
    narrow,
    scatter_at,
    take_others,
)
from galscale_plugins.models.relation.measurements import GAUSSIAN, Measurements, weigh_y
from galscale_plugins.models.relation.teeth import (
    CLIMB,
    CURVE,
    PEAK,
    TOOTH_ROWS,
    highest,
    sum_teeth,
)
from galscale_plugins.models.vector_math import exp, log

_GAUSS = 1 / math.sqrt(2 * math.pi)


@inline
def _comb(
    seen: Floats, offset: Floats, slope: Floats, weights: Floats, work: Floats, scratch: Floats,
    factor: Floats, power: Floats,
) -> None:  # fmt: skip
    """The sum over atoms if the relation is straight and the errors Gaussian."""
    x, step = seen[0, 1], seen[1, 1] - seen[0, 1]
    bend = 2 * seen[1, 0] - seen[0, 0] - seen[2, 0]
    height, gain = seen[0, 0], seen[1, 0] - seen[0, 0] + bend / 2
    teeth, total = scratch[:TOOTH_ROWS], work[SPARE]
    for b in range(len(power)):
        others, _, miss, variance = expect(x, offset[b], slope[b], work, b)
        precision, moved = 1 / variance, step * (1 - work[SQUARE, b] * work[DOUBT, b])
        rise = (slope[b] + work[RISE, b]) * moved
        climb = gain - moved * (work[SQUARE, b] * x + work[CROSS, b]) - miss * rise * precision
        curve = bend + moved * step * work[SQUARE, b] + rise * rise * precision
        peak = highest(climb, curve, len(weights))
        teeth[CLIMB, b], teeth[CURVE, b], teeth[PEAK, b] = climb, curve, peak
        top = peak * (climb - 0.5 * curve * peak)
        power[b] = height + others - 0.5 * miss * miss * precision + top
        factor[b] = _GAUSS * work[HEIGHT, b] * math.sqrt(precision)
    sum_teeth(weights, teeth, scratch[TOOTH_ROWS:], total)
    for b in range(len(power)):
        factor[b] *= total[b]


@inline
def _atom(
    data: Measurements, i: int, seen: Floats, offset: Floats, slope: Floats, weight: Floats,
    work: Floats, factor: Floats, power: Floats,
) -> None:  # fmt: skip
    """One atom's term, as `factor` e^`power`."""
    height, x = seen[0], seen[1]
    if data.kind[i] == GAUSSIAN:  # as `weigh_y` would, but in one loop
        for b in range(len(power)):
            others, _, miss, variance = expect(x, offset[b], slope[b], work, b)
            precision = 1 / variance
            power[b] = height + others - 0.5 * miss * miss * precision
            factor[b] = _GAUSS * weight[b] * work[HEIGHT, b] * math.sqrt(precision)
        return
    misses, variances = work[SPARE], work[SPARE + 1]
    for b in range(len(power)):
        others, _, misses[b], variances[b] = expect(x, offset[b], slope[b], work, b)
        power[b], factor[b] = height + others, weight[b] * work[HEIGHT, b]
    weigh_y(data, i, misses, variances, factor, power, work[SPARE + 2 :])


@inline
def _add_log_sum(factors: Floats, powers: Floats, weight: float, work: Floats, out: Floats) -> None:
    top, total = work[SPARE], work[SPARE + 1]
    if len(powers) == 1:
        for b in range(len(out)):
            out[b] += weight * (powers[0, b] + log(factors[0, b] + 1e-300))
        return
    for b in range(len(out)):
        top[b], total[b] = powers[0, b], 1e-300
    for term in range(1, len(powers)):
        for b in range(len(out)):
            top[b] = max(top[b], powers[term, b])
    for term in range(len(powers)):
        for b in range(len(out)):
            total[b] += factors[term, b] * exp(powers[term, b] - top[b])
    for b in range(len(out)):
        out[b] += weight * (top[b] + log(total[b]))


@kernel
def add_densities(data: Measurements, population: Population, weight: Floats, out: Floats) -> None:
    """Galaxy i adds `weight[i]` ln P to row i of `out`, or to its only row."""
    teeth, weights, count = population.teeth.copy(), population.weights.copy(), data.values.shape[1]
    (atoms, size), components = weights.shape, population.components
    level, rise = np.empty((count, size)), np.empty((count, size))
    covariance, work = np.empty((count, count, size)), np.empty((ROWS, size))
    seen, places = np.empty((atoms, 3)), np.empty(atoms, np.intp)
    factors, powers = (
        np.empty((atoms * len(components), size)),
        np.empty((atoms * len(components), size)),
    )
    scratch = np.empty((TOOTH_ROWS + atoms, size))
    trending = components[:, TREND].any()
    straight = population.offsets.shape[1] == 1 and not trending
    for i in range(len(data.x)):
        (first, end), terms = look(data, i, population, seen, places, teeth, weights, work), 0
        gaussian = data.kind[i] == GAUSSIAN and data.x[i, 1] == data.x[i, 2]
        for c in range(len(components)):
            offsets, slopes = population.offsets[c], population.slopes[c]
            take_others(data, i, population, components[c], level, rise, covariance, work)
            narrow(seen[first, 2], work)
            if straight and gaussian and end - first > 2:
                _comb(
                    seen[first:], offsets[0], slopes[0], weights[first:end], work, scratch,
                    factors[terms], powers[terms],
                )  # fmt: skip
                terms += 1
                continue
            for atom in range(first, end):
                if atom > first and seen[atom, 2] != seen[atom - 1, 2]:
                    narrow(seen[atom, 2], work)
                if trending:
                    scatter_at(seen[atom, 1], seen[atom, 2], components[c, TREND], work)
                _atom(
                    data, i, seen[atom], offsets[places[atom]], slopes[places[atom]], weights[atom],
                    work, factors[terms], powers[terms],
                )  # fmt: skip
                terms += 1
        _add_log_sum(factors[:terms], powers[:terms], weight[i], work, out[min(i, len(out) - 1)])
