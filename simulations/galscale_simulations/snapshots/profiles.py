"""A galaxy in projection: its shape, and its circularised profile."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from galscale import Floats, Mask, kernel
from galscale_simulations.snapshots.binding import Galaxy
from galscale_simulations.snapshots.shells import EDGES, shell_of

GROUPS = 32
"""The stars are dealt into this many groups, each of which a jackknife sample leaves out."""
_SHAPE_SAMPLE, _SHAPE_SHARE = 50_000, 0.7


def jackknife_error(samples: Floats) -> Floats:
    """From the value for all the stars, followed by that without each group."""
    return np.asarray(samples[1:].std(axis=0) * math.sqrt(GROUPS - 1))


def frame(line_of_sight: Floats) -> Floats:
    """Rows: two axes on the sky, and the line of sight. Looking along z they are x and y."""
    towards = line_of_sight / np.linalg.norm(line_of_sight)
    across = np.eye(3)[np.abs(towards).argmin()]
    across = across - towards * (across @ towards)
    across /= np.linalg.norm(across)
    return np.array([across, np.cross(towards, across), towards])


def even_directions(count: int) -> Floats:
    """Spread over a hemisphere, on a Fibonacci spiral."""
    height, angle = (np.arange(count) + 0.5) / count, np.arange(count) * math.pi * (3 - 5**0.5)
    ring = np.sqrt(1 - height**2)
    return np.column_stack([ring * np.cos(angle), ring * np.sin(angle), height])


def circularising(points: Floats, masses: Floats) -> Floats:
    """The area-preserving stretch that makes the inner stars round. `points` has two rows.

    A plain quadrupole is set by the farthest stars, so it is taken within its own ellipse.
    """
    stretch, inner = np.eye(2), int(_SHAPE_SHARE * len(masses))
    products = np.array([points[0] ** 2, points[0] * points[1], points[1] ** 2])
    for _ in range(60):
        (xx, xy), (_, yy) = stretch.T @ stretch
        squares = np.array([xx, 2 * xy, yy]) @ products
        xx, xy, yy = products @ (masses * (squares <= np.partition(squares, inner)[inner]))
        values, vectors = np.linalg.eigh([[xx, xy], [xy, yy]])
        values = values.clip(1e-8 * values[1])
        before, stretch = stretch, vectors * (values.prod() ** 0.25 / np.sqrt(values)) @ vectors.T
        if np.abs(stretch - before).max() < 1e-3:
            break
    return stretch


@dataclass(frozen=True)
class Profile:
    """In the snapshot's units. Each result has a value for all the stars, then jackknife ones."""

    radii: Floats
    moments: Floats
    """Within each radius: the sums of m, m v and m v^2, with v along the line of sight."""
    count: int
    axes: Floats
    """The frame of the projection."""
    stretch: Floats

    @classmethod
    def of(cls, galaxy: Galaxy, line_of_sight: Floats) -> Self:
        stars, axes = galaxy.snapshot.stars, frame(line_of_sight)
        points, masses = on_the_sky(galaxy, axes, _SHAPE_SAMPLE)
        stretch = circularising(points, masses)
        sums = np.zeros((len(EDGES) - 1, GROUPS, 3))
        _add_stars(
            stars.positions, stars.velocities, stars.masses, galaxy.members, galaxy.centre,
            galaxy.velocity, stretch @ axes[:2] / galaxy.scale, axes[2], sums,
        )  # fmt: skip
        groups = sums.cumsum(axis=0).T
        whole = groups.sum(axis=1, keepdims=True)
        moments = np.concatenate([whole, (whole - groups) * GROUPS / (GROUPS - 1)], axis=1)
        count = int(np.count_nonzero(galaxy.members))
        return cls(galaxy.scale * np.sqrt(EDGES[1:]), moments, count, axes, stretch)

    @property
    def axis_ratio(self) -> float:
        return float(1 / np.linalg.cond(self.stretch))

    @property
    def mass(self) -> Floats:
        return self.moments[0, :, -1]

    @property
    def half_mass_radius(self) -> Floats:
        return np.array([np.interp(each[-1] / 2, each, self.radii) for each in self.moments[0]])

    def within(self, radius: Floats, moment: int = 0) -> Floats:
        rows = zip(radius, self.moments[moment], strict=True)
        return np.array([np.interp(each, self.radii, row) for each, row in rows])

    def slope(self, radius: Floats) -> Floats:
        """Gamma = 2 - dlnM/dlnR, through a kernel that is exact for a cubic in ln R."""
        width = min((self.count / 1e4) ** (-1 / 9), 1.0)
        middles = np.log(self.radii[1:] * self.radii[:-1]) / 2
        u = np.square((middles - np.log(radius)[:, None]) / width).clip(max=1)
        weights = 15 / 32 * (3 - 10 * u + 7 * u * u) / width
        gain = (weights * np.diff(self.moments[0], axis=1)).sum(axis=1)
        return np.asarray(2 - gain.clip(0) / self.within(radius))

    def dispersion(self, radius: Floats) -> Floats:
        mass, first, second = (self.within(radius, moment) for moment in range(3))
        return np.asarray(np.sqrt((second / mass - (first / mass) ** 2).clip(0)))


def on_the_sky(galaxy: Galaxy, axes: Floats, most: int) -> tuple[Floats, Floats]:
    """Two rows of projected offsets, and the masses, of up to that many members."""
    stars = galaxy.snapshot.stars
    rows = stars.some_rows(most)
    rows = rows[galaxy.members[rows]]
    return axes[:2] @ (stars.positions[rows] - galaxy.centre).T, stars.masses[rows]


@kernel
def _add_stars(
    positions: Floats, velocities: Floats, masses: Floats, members: Mask, centre: Floats,
    velocity: Floats, sky: Floats, towards: Floats, sums: Floats,
) -> None:  # fmt: skip
    for i in range(len(masses)):
        if not members[i]:
            continue
        x, y, speed = 0.0, 0.0, 0.0
        for axis in range(3):
            offset = positions[i, axis] - centre[axis]
            x, y = x + sky[0, axis] * offset, y + sky[1, axis] * offset
            if len(velocities):
                speed += towards[axis] * (velocities[i, axis] - velocity[axis])
        shell, group = shell_of(x * x + y * y), i % GROUPS
        sums[shell, group, 0] += masses[i]
        sums[shell, group, 1] += masses[i] * speed
        sums[shell, group, 2] += masses[i] * speed * speed
