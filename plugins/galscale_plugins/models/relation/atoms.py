"""The population as a mixture of Gaussians, or atoms, and the pieces that its kernels share.

An atom is a Gaussian in true x. Within it the relation is straight, so that all the true values
are jointly Gaussian. A straight relation's atoms are the comb's own teeth; any other divides them
into narrower ones. The last axis of each array runs over parameter vectors, and every predictor
counts from its pivot.
"""

from typing import NamedTuple

import numpy as np

from galscale import Floats, inline
from galscale_plugins.models.relation.mixture_kernels import Grid, tilted

SHARE, ZETA, ETA, SCATTER, XI, TREND, VARIANCE, SLOPES = range(8)
"""The rows of a component. The other predictors' slopes come last, and then their etas."""


class Population(NamedTuple):
    grid: Grid
    """The first atom's mean, their spacing, and their sd."""
    weights: Floats
    """Of the atoms, at the mean epoch."""
    teeth: Floats
    spread: Floats
    """`weights` is `spread @ teeth`."""
    tilt: Floats
    """Empty if nothing evolves."""
    origin: float
    offsets: Floats
    slopes: Floats
    """By component and place: the line that stands for f. Places run from `origin`, as atoms do."""
    components: Floats
    others: Floats
    """By predictor: its mean at the pivot, its slopes on x and on age, and its covariances."""


@inline
def place_of(population: Population, mean: float) -> int:
    place = np.rint((mean - population.origin) / population.grid[1])
    return int(min(max(place, 0.0), population.offsets.shape[1] - 1.0))


@inline
def weigh_atoms(
    population: Population, age: float, first: int, end: int, teeth: Floats, weights: Floats,
    work: Floats,
) -> None:  # fmt: skip
    """Set these rows of `weights`, not normalised, for this age."""
    tilted(population.teeth, population.tilt, age, teeth, work)
    for atom in range(first, end):
        weights[atom] = 0.0
        for k in range(len(teeth)):
            share = population.spread[atom, k]
            if share > 0:
                for b in range(weights.shape[1]):
                    weights[atom, b] += share * teeth[k, b]


@inline
def given_x(
    population: Population, component: Floats, epoch: float, age: float, level: Floats,
    rise: Floats, covariance: Floats, scatter: Floats,
) -> None:  # fmt: skip
    """The other true predictors, and then true y, are normal with mean `level + rise x`.

    That leaves out f, and `covariance` leaves out the square of the scatter, which is `scatter`.
    """
    others, size = population.others, len(scatter)
    y = len(others)
    for b in range(size):
        level[y, b], rise[y, b] = epoch * component[ZETA, b], epoch * component[ETA, b]
        covariance[y, y, b] = component[VARIANCE, b]
        scatter[b] = (component[SCATTER, b] + epoch * component[XI, b]) ** 2
    for j in range(y):
        for b in range(size):
            level[j, b], rise[j, b] = others[j, 0, b] + age * others[j, 2, b], others[j, 1, b]
            covariance[y, j, b] = 0.0
        for k in range(y):
            slope, eta = component[SLOPES + k], component[SLOPES + y + k]
            for b in range(size):
                covariance[j, k, b] = others[j, 3 + k, b]
                covariance[y, j, b] += (slope[b] + epoch * eta[b]) * others[j, 3 + k, b]
        slope, eta = component[SLOPES + j], component[SLOPES + y + j]
        for b in range(size):
            now = slope[b] + epoch * eta[b]
            level[y, b] += now * level[j, b]
            rise[y, b] += now * rise[j, b]
            covariance[y, y, b] += now * covariance[y, j, b]
            covariance[j, y, b] = covariance[y, j, b]
