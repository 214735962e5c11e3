"""A Gaussian error on y that stands in for a linear or asymmetric one.

The published treatment needs Gaussian errors, and the parent one is far quicker with them. Around
the fitted relation, each stand-in gives the galaxy's true y the same mean and variance as the real
likelihood does (expectation propagation). It then pulls on the line and scatter as that would.
"""

import math

import numpy as np

from galscale import Floats
from galscale_plugins.models.relation.data import Galaxies

_CHUNK = 4000
_NODES = np.linspace(-5.4, 5.4, 19)


def gaussian_stand_in(galaxies: Galaxies) -> tuple[Floats, Floats, Floats]:
    """y and its error on the relation's scale, and what makes ln P a density in y as given."""
    y, error = galaxies.rough_y()
    offset = np.where(galaxies.log_y, -math.log(10) * y - math.log(math.log(10)), 0)
    if not len(inexact := np.flatnonzero(~galaxies.y_is_gaussian)):
        return y, error, offset
    error = np.maximum(error, 1e-6 * y.std())
    design, variance = galaxies.design(), y.var()
    for _ in range(3):
        for _ in range(6):  # the line through the observed x, and the variance about it
            weight = galaxies.weight / (variance + error**2)
            mean = design @ np.linalg.lstsq(design.T * weight @ design, design.T @ (weight * y))[0]
            excess = np.average((y - mean) ** 2 - error**2, weights=weight**2 / galaxies.weight)
            variance = max(excess, 0.01 * float(np.median(error)) ** 2)
        for rows in np.array_split(inexact, 1 + len(inexact) // _CHUNK):
            matched = _match(galaxies[rows], mean[rows], variance, y[rows], error[rows])
            y[rows], error[rows], offset[rows] = matched
    return y, error, offset


def _match(
    galaxies: Galaxies, mean: Floats, variance: float, y: Floats, error: Floats
) -> tuple[Floats, Floats, Floats]:
    sd = (1 / variance + 1 / error**2) ** -0.5
    nodes = (sd**2 * (mean / variance + y / error**2))[:, None] + sd[:, None] * _NODES
    true = np.exp(math.log(10) * nodes, out=nodes.copy(), where=galaxies.log_y[:, None])
    miss = true - galaxies.y[:, None]
    width = np.where(miss > 0, galaxies.y_err_hi[:, None], galaxies.y_err_lo[:, None])
    misfit = (miss / np.maximum(width, 1e-100)) ** 2 + (nodes - mean[:, None]) ** 2 / variance
    share = np.exp(-0.5 * (misfit - misfit.min(axis=1, keepdims=True)))
    centre = np.average(nodes, axis=1, weights=share)
    spread = np.average((nodes - centre[:, None]) ** 2, axis=1, weights=share)
    gained = np.maximum(1 / np.maximum(spread, 1e-12 * variance) - 1 / variance, 0.003 / variance)
    y = centre + (centre - mean) / (variance * gained)
    area = share.sum(axis=1) * sd * (_NODES[1] - _NODES[0])
    area *= 2 / (galaxies.y_err_lo + galaxies.y_err_hi) / math.sqrt(2 * math.pi * variance)
    total = variance + 1 / gained
    offset = np.log(area) + 0.5 * (np.log(total) + (y - mean) ** 2 / total - misfit.min(axis=1))
    return y, gained**-0.5, offset
