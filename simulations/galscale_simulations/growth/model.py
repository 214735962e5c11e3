"""Eqs. 28 to 30: how mass growth moves the collar relation.

Arrays have a first axis of cases. The first case takes the median of the library's runs at each
mass ratio. Each of the others takes one run at random, with its particle noise.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from galscale import Floats, InputError
from galscale_simulations.growth.band import SDS, Band
from galscale_simulations.mergers.equilibrium import projected_slope
from galscale_simulations.responses.library import Library, View

CASES = 1001
OFFSETS = np.array([0.027, 0.315])
"""Of the two galaxies' log M*,10 from the pivot. On the paper's relation they are then its own two,
with R_e = 8.5 and 11.5 kpc."""
GROWTHS = np.concatenate([[0], np.geomspace(1e-4, 1, 700)])
"""The values of f_M that are tried."""


def aperture_grid(library: Library, size: int) -> tuple[Floats, Floats]:
    """Apertures over R_e that span the library, and the simulated galaxy's gamma10 in each."""
    grid = np.geomspace(library.stored["apertures"][0], library.stored["apertures"][-1], size)
    return grid, projected_slope(grid)


def apertures_on(band: Band, library: Library) -> Floats:
    """The aperture over R_e that puts the simulated galaxy on the relation at each offset."""
    wanted, (grid, slopes) = band.mu + band.beta * OFFSETS, aperture_grid(library, 200)
    if wanted.min() < slopes[0] or wanted.max() > slopes[-1]:
        raise InputError(
            f"The collar relation has gamma10 = {wanted[0]:.2f} to {wanted[1]:.2f} above its "
            f"pivot, but the library's galaxy covers only {slopes[0]:.2f} to {slopes[-1]:.2f}."
        )
    return np.asarray(np.interp(wanted, slopes, grid))


@dataclass(frozen=True)
class Responses:
    ratios: Floats
    rates: Floats
    """By case, ratio and galaxy: the change in gamma10 and in log M*,10 per unit of f_M."""

    @classmethod
    def medians(cls, library: Library, apertures: Floats, view: View) -> Self:
        """The first case alone, but with all of the library's changes."""
        values = np.stack([library.changes(each, view)[0] for each in apertures], 1)
        ratios = np.unique(library.ratios)
        rates = [np.median(values[library.ratios == xi], axis=0) / xi for xi in ratios]
        return cls(ratios, np.array([rates]))

    @classmethod
    def of(cls, library: Library, apertures: Floats, view: View, rng: np.random.Generator) -> Self:
        values, errors = np.stack([library.changes(each, view) for each in apertures], 2)[..., :2]
        ratios, rates = np.unique(library.ratios), []
        for xi in ratios:
            own = np.flatnonzero(library.ratios == xi)
            runs = rng.choice(own, CASES)
            # The two galaxies are one simulation at two scales, so they share their noise.
            cases = values[runs] + errors[runs] * rng.normal(size=(CASES, 1, 2))
            rates.append(cases[1:] / xi)
        first = cls.medians(library, apertures, view).rates[..., :2]
        return cls(ratios, np.concatenate([first, np.stack(rates, axis=1)]))

    def mixed(self, ratios: ArrayLike, shares: ArrayLike = 1.0) -> Floats:
        """The rates when each ratio brings its share of the mass, interpolated in log ratio."""
        wanted, weights = np.broadcast_arrays(np.atleast_1d(ratios), shares)
        if wanted.min() < self.ratios[0] or wanted.max() > self.ratios[-1]:
            raise InputError(
                f"xi must lie between {self.ratios[0]:g} and {self.ratios[-1]:g}, which is what "
                "the library covers."
            )
        known = np.log(self.ratios)
        parts = np.array([np.interp(np.log(wanted), known, row) for row in np.eye(len(known))])
        return np.asarray(np.einsum("r,crgq->cgq", parts @ weights / weights.sum(), self.rates))


def moved(band: Band, shifts: Floats) -> Floats:
    """The change in mu and beta when the two galaxies shift so, in gamma10 and log M*,10."""
    x, y = OFFSETS + shifts[..., 1], band.beta * OFFSETS + shifts[..., 0]
    slope = (y[..., 1] - y[..., 0]) / (x[..., 1] - x[..., 0])
    return np.stack([y[..., 0] - slope * x[..., 0], slope - band.beta], axis=-1)


def tracks(band: Band, rates: Floats) -> Floats:
    """The change in mu and beta, by case and at each of the `GROWTHS`."""
    return moved(band, rates[:, None] * GROWTHS[:, None, None])


def largest_growth(band: Band, changes: Floats) -> Floats:
    """For each track, the f_M at which it last leaves the band; zero if it is never inside."""
    reach = np.abs(band.distances(changes)).max(axis=-1)
    inside, cases = reach <= SDS, np.arange(len(reach))
    last = (len(GROWTHS) - 1 - inside[:, ::-1].argmax(axis=1)).clip(max=len(GROWTHS) - 2)
    before, after = reach[cases, last], reach[cases, last + 1]
    part = np.where(after > SDS, (SDS - before) / (after - before).clip(1e-12), 1)
    return np.where(inside.any(axis=1), GROWTHS[last] + part * np.diff(GROWTHS)[last], 0)


def posterior(band: Band, changes: Floats) -> Floats:
    """The density at the `GROWTHS`, for a flat prior, averaged over the tracks."""
    squares = np.square(band.distances(changes[1:])).sum(axis=-1)
    density = np.exp((squares.min() - squares) / 2).mean(axis=0)
    return np.asarray(density / np.trapezoid(density, GROWTHS))
