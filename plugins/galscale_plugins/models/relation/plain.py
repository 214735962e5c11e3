"""P(x, y) before selection by the line's own kernel, which is faster than the general one.

It serves a straight line in one predictor with independent Gaussian errors and no evolution.
Outliers are then a second line.
"""

import numpy as np

from galscale import Floats, kernel
from galscale_plugins.models.relation.atoms import SCATTER, SHARE, VARIANCE, Population
from galscale_plugins.models.relation.measurements import Measurements
from galscale_plugins.models.relation.mixture_kernels import gaussian_y
from galscale_plugins.models.vector_math import exp, log

_CHUNK = 250
"""Galaxies at a time, whose densities fit the cache."""


def add_plain_densities(
    data: Measurements, population: Population, weight: Floats, out: Floats
) -> None:
    """As `add_densities`."""
    components = population.components
    scatters = np.sqrt(components[:, SCATTER] ** 2 + components[:, VARIANCE])
    lines = np.stack([population.offsets[:, 0], population.slopes[:, 0], scatters], axis=1)
    columns = np.array([*data.x.T[:2], data.values[:, 0], np.sqrt(data.noise[:, 0, 0])])
    comb = population.teeth, population.tilt, population.grid

    def add(rows: slice, line: Floats, weight: Floats, out: Floats) -> None:
        none = np.empty((len(weight), 0)), np.empty((0, 5))
        gaussian_y(*columns[:, rows], *none, weight, line, *comb, out)  # type: ignore[call-arg]

    if len(lines) == 1:
        add(slice(None), lines[0], weight, out)
        return
    shares = components[:, SHARE].copy()
    for start in range(0, len(weight), _CHUNK):
        rows = slice(start, start + _CHUNK)
        densities = np.zeros((2, len(weight[rows]), out.shape[1]))
        for line, own in zip(lines, densities, strict=True):
            add(rows, line, np.ones(len(own)), own)
        _add_mixed(densities, shares, weight[rows], out[rows] if len(out) > 1 else out)


@kernel
def _add_mixed(densities: Floats, shares: Floats, weight: Floats, out: Floats) -> None:
    for i in range(len(weight)):
        usual, stray, row = densities[0, i], densities[1, i], out[min(i, len(out) - 1)]
        for b in range(len(row)):
            top = max(usual[b], stray[b])
            total = shares[0, b] * exp(usual[b] - top) + shares[1, b] * exp(stray[b] - top)
            row[b] += weight[i] * (top + log(total + 1e-300))
