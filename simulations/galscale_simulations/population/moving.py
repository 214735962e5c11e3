"""Galaxies under a merger history.

A galaxy responds as the library's does in the aperture at which that has the same gamma10.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.interpolate import make_interp_spline

from galscale import Floats
from galscale_simulations.growth.model import Responses, aperture_grid
from galscale_simulations.population.config import EvolveConfig
from galscale_simulations.responses.library import Library

QUANTITIES = ("gamma10", "log_m10", "log_mstar", "log_re", "log_sigma_e")
"""The columns of a population, in the order of the library's changes."""
_STEP = 0.02
"""The most growth for which a galaxy's response is taken to be constant."""


@dataclass(frozen=True)
class Mergers:
    slopes: Floats
    """The gamma10 at which `changes` are known."""
    changes: Floats
    """By mass ratio, slope and quantity: what one merger does."""
    counts: Floats
    """The mean number of mergers at each mass ratio."""
    growth: float

    @classmethod
    def of(cls, config: EvolveConfig, library: Library, growth: float) -> Self:
        apertures, slopes = aperture_grid(library, 60)
        responses = Responses.medians(library.merged, apertures, config.view)
        ratios = np.array(config.xi)
        shares = np.array(config.shares or np.ones(len(ratios)))
        # Each merger multiplies the mass by 1 + xi, so this many make it 1 + f_M on average.
        counts = math.log1p(growth) * shares / shares.sum() / ratios
        return cls(slopes, np.array([xi * responses.mixed(xi)[0] for xi in ratios]), counts, growth)

    def _at(self, changes: Floats, galaxies: Floats) -> Floats:
        slopes = galaxies[:, 0].clip(self.slopes[0], self.slopes[-1])
        return np.asarray(make_interp_spline(self.slopes, changes, k=1)(slopes))

    def mean_shift(self, galaxies: Floats) -> Floats:
        """Every galaxy takes the average change."""
        steps = math.ceil(self.growth / _STEP)
        change = np.tensordot(self.counts / steps, self.changes, 1)
        for _ in range(steps):
            galaxies = galaxies + self._at(change, galaxies)
        return galaxies

    def discrete(self, galaxies: Floats, rng: np.random.Generator) -> Floats:
        """Each galaxy has a Poisson number of whole mergers, in a random order."""
        galaxies, left = galaxies.copy(), rng.poisson(self.counts.sum(), len(galaxies))
        for turn in range(left.max()):
            rows = np.flatnonzero(left > turn)
            kinds = rng.choice(len(self.counts), len(rows), p=self.counts / self.counts.sum())
            for kind, change in enumerate(self.changes):
                own = rows[kinds == kind]
                galaxies[own] += self._at(change, galaxies[own])
        return galaxies
