"""A galaxy's measurements taken in turn: x, each other predictor, and then y.

Each one multiplies the likelihood, and narrows the Gaussian of what remains. The innermost loops
run over parameter vectors, which is what the compiler vectorises.
"""

import math

import numpy as np

from galscale import Floats, inline
from galscale_plugins.models.relation.atoms import SHARE, Population, given_x, place_of, weigh_atoms
from galscale_plugins.models.relation.measurements import Measurements, true_x
from galscale_plugins.models.vector_math import exp

_TINY = 1e-140
_REACH = 5.5
"""Atoms this many sd from x are left out."""

# The rows of `work`. The other predictors give true x the factor
# NORM exp(-(SQUARE x^2 + 2 CROSS x + CONSTANT) / 2).
SQUARE, CROSS, CONSTANT, NORM = range(4)
# They leave y's miss as f + LEVEL + RISE x, with the variance NOISE + OWN. OWN is the SCATTER at x.
LEVEL, RISE, NOISE, OWN, SCATTER = range(4, 9)
# Within an atom, true x is left with the variance DOUBT, and NORM becomes HEIGHT.
DOUBT, HEIGHT, SPARE = range(9, 12)
ROWS = SPARE + 6


@inline
def _near(data: Measurements, i: int, population: Population) -> tuple[int, int]:
    """The range of atoms that could have given this galaxy's x."""
    (first, spacing, sd), count = population.grid, len(population.weights)
    x = (data.x[i, 0] - data.times[i, 1] - first) / spacing
    low = x - _REACH * math.hypot(sd, data.x[i, 1]) / spacing - 0.5
    high = x + _REACH * math.hypot(sd, data.x[i, 2]) / spacing + 1.5
    return int(min(max(low, 0.0), count - 1.0)), int(min(max(high, 1.0), count))


@inline
def take_others(
    data: Measurements, i: int, population: Population, component: Floats, level: Floats,
    rise: Floats, covariance: Floats, work: Floats,
) -> None:  # fmt: skip
    """Given true x and the other measured predictors, what is left is `level + rise x`.

    The variables are the misses of the other predictors and of y, and then, if there is room,
    their true values. Only the lower triangle of `covariance` is kept.
    """
    epoch, age, count, size = (
        data.times[i, 0],
        data.times[i, 2],
        data.values.shape[1],
        work.shape[1],
    )
    given_x(population, component, epoch, age, level, rise, covariance, work[SCATTER])
    for v in range(len(level) - count):
        level[count + v], rise[count + v] = level[v], rise[v]
        for w in range(count):
            covariance[count + v, w] = covariance[count + v, count + w] = covariance[v, w]
    for v in range(count):
        lean = data.lean[i, v]
        shift = lean * data.x[i, 0] - data.values[i, v]
        for b in range(size):
            level[v, b] += shift
            rise[v, b] -= lean
        for w in range(v + 1):
            noise = data.noise[i, v, w]
            for b in range(size):
                covariance[v, w, b] += noise
    for b in range(size):
        work[SQUARE, b] = work[CROSS, b] = work[CONSTANT, b] = 0.0
        work[NORM, b] = component[SHARE, b]
    precision = work[SPARE]
    for j in range(count - 1):
        for b in range(size):
            precision[b] = 1 / max(covariance[j, j, b], _TINY)
            work[SQUARE, b] += rise[j, b] * rise[j, b] * precision[b]
            work[CROSS, b] += rise[j, b] * level[j, b] * precision[b]
            work[CONSTANT, b] += level[j, b] * level[j, b] * precision[b]
            work[NORM, b] *= math.sqrt(precision[b] * (0.5 / math.pi))
        for v in range(j + 1, len(level)):
            for b in range(size):
                gain = covariance[v, j, b] * precision[b]
                level[v, b] -= gain * level[j, b]
                rise[v, b] -= gain * rise[j, b]
            for w in range(j + 1, v + 1):
                for b in range(size):
                    covariance[v, w, b] -= covariance[v, j, b] * covariance[w, j, b] * precision[b]
    for b in range(size):
        work[LEVEL, b], work[RISE, b] = level[count - 1, b], rise[count - 1, b]
        work[NOISE, b], work[OWN, b] = covariance[count - 1, count - 1, b], work[SCATTER, b]


@inline
def narrow(variance: float, work: Floats) -> None:
    for b in range(work.shape[1]):
        left = 1 / (1 + work[SQUARE, b] * variance)
        work[DOUBT, b], work[HEIGHT, b] = variance * left, work[NORM, b] * math.sqrt(left)


@inline
def scatter_at(x: float, variance: float, trend: Floats, work: Floats) -> None:
    """The mean square of a scatter that varies with true x, which has this mean and variance."""
    for b in range(len(trend)):
        growth = min(2 * trend[b] * (x + trend[b] * variance), 200.0)
        work[OWN, b] = work[SCATTER, b] * exp(growth)


@inline
def expect(
    x: float, offset: float, slope: float, work: Floats, b: int
) -> tuple[float, float, float, float]:
    """Within an atom where x gave true x this mean, and where f is `offset + slope x`: ln of the
    other predictors' factor, the new mean of true x, and y's expected miss and its variance.
    """
    doubt, steep = work[DOUBT, b], slope + work[RISE, b]
    pull = work[SQUARE, b] * x + work[CROSS, b]
    power = -0.5 * ((pull + work[CROSS, b]) * x + work[CONSTANT, b] - pull * pull * doubt)
    mean, variance = x - doubt * pull, work[OWN, b] + work[NOISE, b] + steep * steep * doubt
    return power, mean, offset + work[LEVEL, b] + steep * mean, max(variance, _TINY)


@inline
def look(
    data: Measurements, i: int, population: Population, seen: Floats, places: np.ndarray,
    teeth: Floats, weights: Floats, work: Floats,
) -> tuple[int, int]:  # fmt: skip
    """The atoms that matter to a galaxy, with their weights, places and `true_x`."""
    first, end = _near(data, i, population)
    if len(population.tilt):
        weigh_atoms(population, data.times[i, 2], first, end, teeth, weights, work)
    start, spacing, sd = population.grid
    for atom in range(first, end):
        centre = start + atom * spacing + data.times[i, 1]
        seen[atom] = true_x(data.x[i, 0], data.x[i, 1], data.x[i, 2], centre, sd)
        places[atom] = place_of(population, centre)
    return first, end
