"""Finding the galaxies among a snapshot's stars."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from galscale import Floats
from galscale_simulations.snapshots.particles import Particles

_SAMPLE, _NEIGHBOURS = 6000, 20
_APART = 5.0
"""A peak is a galaxy if all denser points lie this many of its own smoothing lengths away."""
_LEAST_SHARE = 0.01


class Galaxies(NamedTuple):
    """The main one first."""

    centres: Floats
    shares: Floats
    """Of the stars' mass, roughly."""

    def belongs(self, positions: Floats) -> np.ndarray:
        """Which galaxy's envelope, falling as r^-4, is densest at each position."""
        distances = [np.square(positions - each).sum(axis=1) for each in self.centres]
        return np.asarray(np.argmin(distances / np.sqrt(self.shares)[:, None], axis=0))


def find_galaxies(stars: Particles) -> Galaxies:
    some = stars.thinned(_SAMPLE)
    points, masses = some.positions, some.masses
    distances, neighbours = KDTree(points).query(points, _NEIGHBOURS)
    reach = distances[:, -1] + 1e-12 * np.ptp(points)
    density = masses[neighbours].sum(axis=1) / reach**3
    centres, shares = [], []
    for peak in np.flatnonzero(density >= density[neighbours].max(axis=1)):
        apart = np.linalg.norm(points - points[peak], axis=1)
        denser = (density > density[peak]) | (
            (density == density[peak]) & (np.arange(len(apart)) < peak)
        )
        gap = apart[denser].min(initial=np.inf)
        # In a galaxy, unlike a chance clump or a stream, stars crowd towards the peak.
        inner, share = (masses[apart < part * gap].sum() / masses.sum() for part in (0.15, 0.4))
        if gap > _APART * reach[peak] and share > _LEAST_SHARE and inner > 0.25 * share:
            centres.append(_shrink(some[apart < 0.4 * gap], points[peak], 4 * reach[peak]))
            shares.append(share)
    rough = Galaxies(np.array(centres), np.minimum(shares, 0.5))
    owner = rough.belongs(points)
    totals = np.bincount(owner, masses, len(centres)) / masses.sum()
    # Of two equals, the main galaxy is the one whose stars come first.
    order = np.argsort(-totals * (1 + 0.1 * (np.arange(len(totals)) == owner[0])))
    return Galaxies(rough.centres[order], totals[order])


def _shrink(stars: Particles, centre: Floats, smallest: float) -> Floats:
    """The centre of mass within a shrinking sphere, small enough to keep to one peak."""
    for radius in smallest * np.array([3, 2.4, 2, 1.6, 1.3, 1, 1]):
        inside = np.square(stars.positions - centre).sum(axis=1) < radius**2
        centre = np.average(stars.positions[inside], axis=0, weights=stars.masses[inside] + 1e-300)
    return centre
