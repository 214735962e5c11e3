"""Finding the galaxies among a snapshot's stars."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from galscale import Floats
from galscale_simulations.snapshots.particles import Particles

_SAMPLE, _NEIGHBOURS = 6000, 20
_APART = 5.0
"""A peak is a galaxy if all denser points lie this many of its own smoothing lengths away."""
_CONTRAST = 4.5
"""A centre is this much denser than the surroundings of the median star."""
_LEAST_SHARE, _HEAVY = 0.01, 0.08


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
    density *= 1 - 1e-12 * np.arange(len(points))  # so that no two tie
    dense = density[neighbours].mean(axis=1) > _CONTRAST * np.median(density)
    centres, shares = [], []
    for peak in np.flatnonzero(density >= density[neighbours].max(axis=1)):
        apart = np.linalg.norm(points - points[peak], axis=1)
        to_denser = np.where(density > density[peak], apart, np.inf)
        gap, near = to_denser.min(), apart < 0.4 * to_denser.min()
        if gap == np.inf and not dense[peak]:  # stars with no centre of their own
            return Galaxies(np.median(points, axis=0)[None], np.ones(1))
        denser = points[to_denser.argmin()]
        if gap == np.inf or (
            gap > _APART * reach[peak] and _is_galaxy(some, points[peak], denser, dense[peak])
        ):
            centres.append(_shrink(some[near], points[peak], 4 * reach[peak]))
            shares.append(masses[near].sum() / masses.sum())
    middle = np.median(points, axis=0)
    half = np.median(np.linalg.norm(points - middle, axis=1))
    lopsided = np.linalg.norm(centres[0] - middle) > (0.25 + 8 / len(points) ** 0.5) * half
    if len(centres) == 1 and lopsided:  # the peak is a compact satellite, deep within its host
        centres, shares = [middle, centres[0]], [0.5, 0.02]
    rough = Galaxies(np.array(centres), np.minimum(shares, 0.5))
    owner = rough.belongs(points)
    totals = np.bincount(owner, masses, len(centres)) / masses.sum()
    # Of two equals, the main galaxy is the one whose stars come first.
    order = np.argsort(-totals * (1 + 0.1 * (np.arange(len(totals)) == owner[0])))
    return Galaxies(rough.centres[order], totals[order])


def _is_galaxy(stars: Particles, peak: Floats, denser: Floats, dense: bool) -> bool:
    """Unlike a chance clump or a stream, it crowds towards its peak, or is heavy and set apart."""
    gap = np.linalg.norm(denser - peak)

    def share(reach: float, along: float = 0) -> float:
        offsets = stars.positions - (peak + along * (denser - peak))
        inside = np.linalg.norm(offsets, axis=1) < reach * gap
        return float(stars.masses[inside].sum() / stars.masses.sum())

    if share(0.15) > share(0.4) / 4:
        return share(0.4) > _LEAST_SHARE
    valley = min(share(0.2, along) for along in (0.4, 0.55, 0.7))
    return dense and share(0.4) > _HEAVY and share(0.2) > 2 * valley


def _shrink(stars: Particles, centre: Floats, smallest: float) -> Floats:
    """The centre of mass within a shrinking sphere, small enough to keep to one peak."""
    for radius in smallest * np.array([3, 2.4, 2, 1.6, 1.3, 1, 1]):
        inside = np.square(stars.positions - centre).sum(axis=1) < radius**2
        centre = np.average(stars.positions[inside], axis=0, weights=stars.masses[inside] + 1e-300)
    return centre
