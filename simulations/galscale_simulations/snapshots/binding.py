"""Which stars are bound, in a spherical approximation to the potential.

G is measured from the virial theorem, so this needs no units.
"""

from dataclasses import dataclass

import numpy as np

from galscale import Floats, Mask, kernel, weighted_quantiles
from galscale_simulations.snapshots.centres import find_galaxies
from galscale_simulations.snapshots.particles import Particles, Snapshot
from galscale_simulations.snapshots.shells import EDGES, shell_of

_SAMPLE = 20_000


@dataclass(frozen=True)
class Galaxy:
    """The main galaxy of a snapshot."""

    snapshot: Snapshot
    members: Mask
    centre: Floats
    velocity: Floats
    scale: float
    """The half-mass radius, roughly."""
    gravity: float | None
    """G in the snapshot's units, if it has velocities and a halo."""
    companions: float
    """The share of the stars' mass that is in other galaxies."""


def main_galaxy(snapshot: Snapshot) -> Galaxy:
    stars, others = snapshot.stars, snapshot.others
    galaxies, members = find_galaxies(stars), np.ones(len(stars), bool)
    some, centre = stars.thinned(_SAMPLE), galaxies.centres[0]
    if len(galaxies.centres) > 1:
        for start in range(0, len(stars), 10**6):
            members[start:][: 10**6] = galaxies.belongs(stars.positions[start:][: 10**6]) == 0
        some, others = (each[galaxies.belongs(each.positions) == 0] for each in (some, others))
    radii = np.linalg.norm(some.positions - centre, axis=1)
    scale, velocity, gravity = float(weighted_quantiles(radii, some.masses, 0.5)), np.zeros(3), None
    if others.masses.sum() < 0.5 * some.masses.sum():  # too little to be the halo
        others = others[:0]
    if len(stars.velocities):
        velocity = np.average(some.velocities[radii <= scale], 0, some.masses[radii <= scale])
        gravity, escape = _escape_speeds(some, others, centre, velocity, scale)
        _keep_bound(stars.positions, stars.velocities, centre, velocity, scale, escape, members)
    companions = 1 - float(galaxies.shares[0])
    return Galaxy(
        snapshot, members, centre, velocity, scale, gravity if len(others) else None, companions
    )


def _escape_speeds(
    stars: Particles, others: Particles, centre: Floats, velocity: Floats, scale: float
) -> tuple[float, Floats]:
    """G, and the square of the escape speed in each shell."""
    radii = scale * (EDGES[1:] * EDGES[:-1]) ** 0.25

    def shells(particles: Particles) -> np.ndarray:
        squares = np.square(particles.positions - centre).sum(axis=1) / scale**2
        return np.asarray(np.searchsorted(EDGES[1:-1], squares, side="right"))

    own, squares = shells(stars), np.square(stars.velocities - velocity).sum(axis=1)
    rest = np.bincount(shells(others), others.masses, len(radii))
    # Starting from the inner stars keeps debris out of the first estimate of G.
    counted, masses = radii[own] < 3 * scale, stars.masses
    for _ in range(4):
        each = rest + np.bincount(own, masses, len(radii))
        within = np.cumsum(each) - each / 2
        weights = stars.masses * counted
        gravity = float(weights @ squares / (weights @ (within / radii)[own]))
        beyond = np.cumsum((each / radii)[::-1])[::-1] - each / radii / 2
        escape = 2 * gravity * (within / radii + beyond)
        if not len(others):  # an unseen halo may hold any star that the centre would
            escape[:] = escape[own.min()]
        counted = squares < escape[own]
        masses = stars.masses * counted
    return gravity, escape


@kernel
def _keep_bound(
    positions: Floats, velocities: Floats, centre: Floats, velocity: Floats, scale: float,
    escape: Floats, members: Mask,
) -> None:  # fmt: skip
    for i in range(len(members)):
        distance, speed = 0.0, 0.0
        for axis in range(3):
            distance += (positions[i, axis] - centre[axis]) ** 2
            speed += (velocities[i, axis] - velocity[axis]) ** 2
        members[i] &= speed < escape[shell_of(distance / scale**2)]
