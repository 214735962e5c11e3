"""The share of the population that a sample's cuts let through, which normalises its likelihood."""

import heapq
import math
from typing import Any, NamedTuple, Self

import numpy as np

from galscale import Floats, inline, kernel
from galscale_plugins.models.relation.atoms import (
    SHARE,
    TREND,
    Population,
    given_x,
    place_of,
    weigh_atoms,
)
from galscale_plugins.models.relation.steps import Steps
from galscale_plugins.models.vector_math import exp, log, normal_cdf

_LEAST = 1e-10
"""Below this share, rounding in a difference of steps could pass for a high likelihood."""
_EDGE = 5.5
"""An atom this many sd from a step in x lies wholly on one side of it."""
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
# Crowded towards the far end, where a strong correlation makes the integrand steep.
_NODES, _WEIGHTS = 1 - ((1 - _NODES) / 2) ** 1.5, 0.75 * _WEIGHTS * np.sqrt((1 - _NODES) / 2)


class Conditions(NamedTuple):
    """All that a galaxy's chance of selection depends on."""

    on_x: Steps
    on_cut: Steps
    shared: Floats
    """The covariance of the errors on those two."""
    times: Floats

    def grouped(self, weight: Floats, scales: Floats, most: int) -> tuple[Self, Floats, bool]:
        """The means of up to `most` groups of like galaxies, their weights, and whether that is
        exact. `scales` are those of x and of the quantity that is cut.
        """
        (x, cut), arrays = scales, [*self.on_x, *self.on_cut, self.shared[:, None], self.times]
        units: Any = (x, x * x, 1, cut, cut * cut, 1, x * cut, np.array([0.3, x, 3]))
        table = np.hstack([each / unit for each, unit in zip(arrays, units, strict=True)])
        table = table[:, np.ptp(table, axis=0) > 0]
        groups = [_ranked(table, np.arange(len(table)))]
        while len(groups) < most and groups[0][0]:
            *_, column, rows = heapq.heappop(groups)
            low = table[rows, column] < table[rows, column].mean()
            low = low if low.any() else table[rows, column] == table[rows, column].min()
            for half in (rows[low], rows[~low]):
                heapq.heappush(groups, _ranked(table, half))
        members = [rows for *_, rows in groups]
        means = [np.array([np.average(a[r], 0, weight[r]) for r in members]) for a in arrays]
        fewer = type(self)(Steps(*means[:3]), Steps(*means[3:6]), means[6][:, 0].copy(), means[7])
        return fewer, np.array([weight[rows].sum() for rows in members]), not groups[0][0]


def _ranked(table: Floats, rows: np.ndarray) -> tuple[float, int, int, np.ndarray]:
    """For a heap that gives the most varied group first, with its most varied column."""
    squares = np.append((table[rows] - table[rows[0]]).var(axis=0) * len(rows), 0)
    worst = float(squares.max())
    return -worst * (worst > 1e-20), int(rows[0]), int(squares.argmax()), rows


@inline
def _add_correlated(h: float, k: Floats, rho: Floats, scale: float, total: Floats) -> None:
    """Add `scale` times Phi2(h, k; rho) - Phi(h) Phi(k), by integrating the density over rho.

    The substitution rho = 2t / (1 + t^2) keeps that smooth without any trigonometry.
    """
    for b in range(len(k)):
        r = min(max(rho[b], -0.99999), 0.99999)
        rho[b] = r / (1 + math.sqrt(1 - r * r))
    for node in range(len(_NODES)):
        fraction, weight = _NODES[node], _WEIGHTS[node] * scale / math.pi
        for b in range(len(k)):
            t = rho[b] * fraction
            up, down = 1 + t * t, (1 - t * t) ** 2
            inverse = 1 / (up * down)
            power = (2 * t * h * k[b] - 0.5 * up * (h * h + k[b] * k[b])) * up * up * inverse
            total[b] += weight * rho[b] * down * inverse * exp(power)


@inline
def _add_passing(
    conditions: Conditions, i: int, edges: Floats, on_x: float, sd: float, mean: Floats,
    variance: Floats, steep: Floats, work: Floats,
) -> None:  # fmt: skip
    """Add to `work[0]` an atom's chance of passing both cuts, if the second quantity has this
    mean, variance and slope on x. `edges` are its distances in sd from the steps in x.
    """
    total, k, rho, inverse = work[0], work[1], work[2], work[3]
    steps, shared = conditions.on_cut, conditions.shared[i]
    for s in range(steps.at.shape[1]):
        at, noise, height = steps.at[i, s], steps.variance[i, s] + 1e-100, steps.height[i, s]
        for b in range(len(k)):
            inverse[b] = 1 / math.sqrt(variance[b] + noise)
            k[b] = min(max((mean[b] - at) * inverse[b], -35.0), 35.0)
            tail, power = normal_cdf(k[b])
            total[b] += height * on_x * tail * exp(power)
        for r in range(len(edges)):
            if abs(edges[r]) < _EDGE:
                scale = 1 / math.sqrt(sd * sd + conditions.on_x.variance[i, r])
                for b in range(len(k)):
                    rho[b] = (steep[b] * sd * sd + shared) * inverse[b] * scale
                _add_correlated(edges[r], k, rho, height * conditions.on_x.height[i, r], total)


@inline
def _pass_x(steps: Steps, i: int, centre: float, sd: float, edges: Floats) -> float:
    chance = 0.0
    for r in range(len(edges)):
        edges[r] = h = (centre - steps.at[i, r]) / math.sqrt(sd * sd + steps.variance[i, r])
        chance += steps.height[i, r] * (math.erfc(-h / math.sqrt(2)) / 2 if abs(h) < 8 else h > 0)
    return chance


@kernel
def subtract_selected(
    conditions: Conditions, population: Population, axis: Floats, weight: Floats, out: Floats
) -> None:
    """Galaxy i takes `weight[i]` ln P(selected) from row i of `out`, or from its only row.

    `axis` gives the second quantity as a sum over x, the other predictors and y.
    """
    teeth, weights, count = population.teeth.copy(), population.weights.copy(), len(axis) - 1
    (atoms, size), (start, spacing, sd) = weights.shape, population.grid
    level, rise, covariance = (
        np.empty((count, size)),
        np.empty((count, size)),
        np.empty((count, count, size)),
    )
    work, rows, edges = (
        np.empty((4, size)),
        np.empty((8, size)),
        np.empty(conditions.on_x.at.shape[1]),
    )
    total, scatter, base, slope, noise = rows[0], rows[1], rows[2], rows[3], rows[4]
    mean, variance, steep = rows[5], rows[6], rows[7]
    cut, of_y = conditions.on_cut.at.shape[1] > 0, axis[-1]
    trending = population.components[:, TREND].any()
    for i in range(len(weight)):
        epoch, shift, age = conditions.times[i, 0], conditions.times[i, 1], conditions.times[i, 2]
        if len(population.tilt):
            weigh_atoms(population, age, 0, atoms, teeth, weights, work)
        total[:] = 0.0
        for k in range(len(teeth)):
            for b in range(size):
                total[b] += _LEAST * teeth[k, b]
        for c in range(len(population.components) if cut else 1):
            component = population.components[c]
            if cut:
                given_x(population, component, epoch, age, level, rise, covariance, scatter)
                base[:], slope[:], noise[:] = 0.0, axis[0], 0.0
                for v in range(count):
                    for b in range(size):
                        base[b] += axis[v + 1] * level[v, b]
                        slope[b] += axis[v + 1] * rise[v, b]
                    for w in range(count):
                        both = axis[v + 1] * axis[w + 1]
                        for b in range(size):
                            noise[b] += both * covariance[v, w, b]
            for atom in range(atoms):
                centre = start + atom * spacing + shift
                on_x = _pass_x(conditions.on_x, i, centre, sd, edges)
                if not cut:
                    for b in range(size):
                        total[b] += on_x * weights[atom, b]
                elif on_x > 1e-14:
                    place, trend = place_of(population, centre), component[TREND]
                    offsets, slopes = population.offsets[c, place], population.slopes[c, place]
                    for b in range(size):
                        steep[b] = slope[b] + of_y * slopes[b]
                        mean[b] = base[b] + of_y * offsets[b] + steep[b] * centre
                        variance[b] = of_y * of_y * scatter[b]
                    for b in range(size * trending):
                        variance[b] *= exp(min(2 * trend[b] * (centre + trend[b] * sd * sd), 200.0))
                    for b in range(size):
                        variance[b] += max(noise[b], 0.0) + (steep[b] * sd) ** 2
                        work[0, b] = 0.0
                    _add_passing(conditions, i, edges, on_x, sd, mean, variance, steep, work)
                    for b in range(size):
                        total[b] += max(work[0, b], 0.0) * weights[atom, b] * component[SHARE, b]
        row, share = out[min(i, len(out) - 1)], weight[i]
        for b in range(size):
            row[b] -= share * log(total[b])
