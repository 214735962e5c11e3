"""A galaxy in equilibrium: eqs. 26 and 27 of Liu et al. (2025), with G = M* = r* = 1."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from galscale import Floats, InputError

HALF_LIGHT = 1.2177
"""The stars' projected half-mass radius."""
_STAR_EDGE = 100.0
_FINE_WITHIN, _HEAVIEST = 1.4, 6
"""Halo particles that come within this radius are as light as stars; others up to 2^6 times."""


class Halo(NamedTuple):
    mass: float
    concentration: float
    scale: float
    """r_s over the stars' half-light radius."""

    @property
    def virial_radius(self) -> float:
        return self.concentration * self.scale * HALF_LIGHT


@dataclass(frozen=True)
class Drawn:
    positions: Floats
    velocities: Floats
    masses: Floats


def _running_sum(values: Floats, step: float) -> Floats:
    return np.concatenate([[0], np.cumsum(values[1:] + values[:-1]) * step / 2])


def _truncation(over_edge: Floats) -> Floats:
    return np.asarray(np.exp(-(np.minimum(over_edge, 25) ** 2)))


def _star_density(r: Floats) -> Floats:
    return r**-1.5 * (1 + r) ** -2.5 * _truncation(r / _STAR_EDGE)


def projected_slope(apertures: Floats) -> Floats:
    """The stars' Gamma at these apertures, in half-light radii."""
    radii, depths = np.geomspace(1e-6, 1e3, 2000), np.linspace(0, 20, 400)
    along = radii[:, None] * np.cosh(depths)
    rings = radii**2 * np.trapezoid(_star_density(along) * along, depths)
    within = _running_sum(rings, math.log(radii[1] / radii[0])) + rings[0] / 1.5
    return np.asarray(np.interp(apertures * HALF_LIGHT, radii, 2 - rings / within))


def _shell_pulls(radii: Floats, softening_squared: float) -> Floats:
    """r dPhi/dr at each radius (rows) from a unit shell at each (columns)."""
    across, between = radii[:, None] + radii, radii[:, None] - radii
    far, near = (np.sqrt(each**2 + softening_squared + 1e-40) for each in (across, between))
    return np.asarray(2 * radii[:, None] * (across / far + between / near) / (far + near) ** 2)


class Model:
    """Dehnen stars (row 0; gamma = 1.5) in an NFW halo (row 1), both truncated and isotropic.

    Each is in equilibrium with the softened gravity that it will feel, given each's `softening`.
    """

    def __init__(self, halo: Halo, softening: tuple[float, float] = (0, 0)) -> None:
        self.halo, edge = halo, max(halo.virial_radius, _STAR_EDGE)
        self.radii = r = np.geomspace(1e-4, 4 * edge, 2000)
        step, r_s = math.log(r[1] / r[0]), halo.scale * HALF_LIGHT
        dark = _truncation(r / halo.virial_radius) / (r * (r + r_s) ** 2)
        shapes = np.array([_star_density(r), dark])
        shells = 4 * np.pi * r**3 * shapes
        enclosed = np.array([_running_sum(each, step) for each in shells])
        enclosed += shells[:, :1] / np.array([[1.5], [2]])  # the cusps within the first radius
        scale = np.array([[1], [halo.mass]]) / enclosed[:, -1:]
        self.densities, self.enclosed = shapes * scale, enclosed * scale
        masses = shells * scale * step
        masses[:, 0] = masses[:, 0] / 2 + self.enclosed[:, 0]
        stars, mixed, dark = (
            _shell_pulls(r, square) @ masses.T
            for square in np.linspace(softening[0] ** 2, softening[1] ** 2, 3)
        )
        self.pulls = np.array([stars[:, 0] + mixed[:, 1], mixed[:, 0] + dark[:, 1]])
        """The circular speed squared."""
        self.depths = np.array([_running_sum(p[::-1], step)[::-1] + p[-1] for p in self.pulls])
        """Minus the potential."""
        self._step = step

    def distribution(self, row: int) -> Floats:
        """f at the binding energy of each radius, by Eddington's formula."""
        pull, depth = self.pulls[row], self.depths[row]
        slope = np.gradient(self.densities[row], self._step) / -pull
        bend = np.gradient(slope, self._step) / -pull
        roots = np.sqrt((depth[:, None] - depth).clip(0))
        found = np.diff(roots, axis=1) @ (bend[1:] + bend[:-1]) / (math.sqrt(8) * np.pi**2)
        if (found[self.enclosed[row] < 0.99 * self.enclosed[row, -1]][20:] < 0).any():
            raise InputError(f"No isotropic equilibrium exists with {self.halo}. Change it.")
        return np.asarray(found.clip(0))

    def _draw(self, row: int, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Radii and speeds."""
        shares = self.enclosed[row] / self.enclosed[row, -1]
        place = np.interp(
            (np.arange(count) + rng.random(count)) / count, shares, np.arange(len(shares))
        )
        # The distribution of speed over escape speed at each radius, finest where cusps need it.
        u, depth = np.linspace(0, 1, 400), self.depths[row]
        f = np.interp(depth[:, None] * (1 - u**4), depth[::-1], self.distribution(row)[::-1], 0)
        below = np.cumsum((weights := f * u**5)[:, 1:] + weights[:, :-1], axis=1) + 1e-300
        below = np.pad(below / below[:, -1:], ((0, 0), (1, 0))) + 2 * np.arange(len(f))[:, None]
        marks = rng.random(count) + 2 * np.rint(place)
        fractions = np.interp(marks, below.ravel(), np.tile(u, len(f))) ** 2
        radii = self.radii[0] * np.exp(self._step * place)
        return radii, fractions * np.sqrt(2 * np.interp(radii, self.radii, depth))

    def stars(self, count: int, rng: np.random.Generator) -> Drawn:
        radii, speeds = self._draw(0, count, rng)
        cosines, order = rng.uniform(-1, 1, count), rng.permutation(count)
        return _in_space(radii[order], speeds[order], cosines, np.full(count, 1 / count), rng)

    def dark_matter(self, star_mass: float, rng: np.random.Generator) -> Drawn:
        """Heavy particles near the stars would heat them, so mass grows with pericentre squared."""
        count = max(round(self.halo.mass / star_mass), 1)
        radii, speeds = self._draw(1, count, rng)
        cosines, levels = rng.uniform(-1, 1, count), np.zeros(count, int)
        spin = (radii * speeds) ** 2 * (1 - cosines**2)
        binding = np.interp(radii, self.radii, self.depths[1]) - speeds**2 / 2
        for edge in _FINE_WITHIN * math.sqrt(2) ** np.arange(1, _HEAVIEST + 1):
            needed = 2 * edge**2 * (np.interp(edge, self.radii, self.depths[1]) - binding)
            levels += (radii > edge) & (spin > needed)
        # Every 2^level-th of each level, in order of radius, keeps the mass profile smooth.
        kept = np.concatenate(
            [np.flatnonzero(levels == k)[2**k // 2 :: 2**k] for k in range(_HEAVIEST + 1)]
        )
        masses = 2.0 ** levels[kept] * self.halo.mass / count
        return _in_space(radii[kept], speeds[kept], cosines[kept], masses, rng)


def _in_space(
    radii: Floats, speeds: Floats, cosines: Floats, masses: Floats, rng: np.random.Generator
) -> Drawn:
    """`cosines` are of the angle between position and velocity."""
    outward, sideways = rng.normal(size=(2, len(radii), 3))
    outward /= np.linalg.norm(outward, axis=1, keepdims=True)
    sideways = np.cross(outward, sideways)
    sideways *= (np.sqrt(1 - cosines**2) / np.linalg.norm(sideways, axis=1))[:, None]
    heading = outward * cosines[:, None] + sideways
    return Drawn(outward * radii[:, None], heading * speeds[:, None], masses)
