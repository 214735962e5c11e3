"""Dividing a comb into atoms, and the straight line that stands for the relation within each."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from galscale import Floats
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.form import Form
from galscale_plugins.models.relation.mixture_kernels import Grid

_MOST_ATOMS = 1500
_SD_OVER_SPACING = 0.7
_PER_ATOM = 3
"""Points at which f is evaluated."""
_OFFSETS = np.arange(-8, 9) / (_PER_ATOM * _SD_OVER_SPACING)
"""Of those points from an atom's centre, in its sd."""


def divided(comb: Grid, teeth: int, form: Form, galaxies: Galaxies) -> tuple[Grid, Floats]:
    """The atoms' grid, and the share of each tooth that each atom holds.

    Atoms are narrow beside the sample, but not needlessly so beside its errors.
    """
    (first, spacing, width), spread = comb, galaxies.spread()
    if form.is_straight and not galaxies.x_is_lopsided:
        return comb, np.eye(teeth)
    span = spacing * (teeth - 1) + 8 * width
    sd = np.clip((0.5 if form.is_straight else 0.3) * galaxies.x_err.mean() / spread, 0.015, 0.17)
    sd = min(max(float(sd) * spread, _SD_OVER_SPACING * span / _MOST_ATOMS), width / 2)
    step = sd / _SD_OVER_SPACING
    centres = first - 4 * width + step * np.arange(math.ceil(span / step) + 1)
    squares = (centres[:, None] - first - spacing * np.arange(teeth)) ** 2 / (width**2 - sd**2)
    shares = np.exp(-squares / 2) * (squares < 36)
    return (float(centres[0]), step, sd), shares / shares.sum(axis=0)


@dataclass(frozen=True)
class Tangents:
    form: Form
    pivot: float
    x: Floats
    """Where f is evaluated."""
    sd: float

    @classmethod
    def of(cls, form: Form, pivot: float, grid: Grid, galaxies: Galaxies) -> Self:
        """At the places that these galaxies' true x could reach."""
        first, spacing, sd = grid
        reach = 4 * np.quantile(galaxies.x_err, 0.95) + 6 * sd
        low, high = np.array([galaxies.x.min() - reach, galaxies.x.max() + reach]) - pivot - first
        points = np.arange(_PER_ATOM * (low // spacing), _PER_ATOM * (high // spacing + 1) + 1)
        return cls(form, pivot, pivot + first + spacing * points / _PER_ATOM, sd)

    @property
    def origin(self) -> float:
        return float(self.x[0] - self.pivot)

    def lines(self, line: Floats) -> tuple[Floats, Floats]:
        """The offsets and slopes of the best line across an atom at each place."""
        if self.form.mean == "line":
            return line[:1], line[1:2]
        values = _continued(self.form.curve(line, self.x[:, None], self.pivot))
        half = len(_OFFSETS) // 2
        values = np.pad(values, ((half, half), (0, 0)), "reflect", reflect_type="odd")
        windows = np.lib.stride_tricks.sliding_window_view(values, len(_OFFSETS), 0)[::_PER_ATOM]
        density = np.exp(-0.5 * _OFFSETS**2)
        means = np.einsum("pbk,k->pb", windows, density / density.sum())
        moment = density * _OFFSETS / (density @ _OFFSETS**2 * self.sd)
        slopes = np.einsum("pbk,k->pb", windows, moment)
        return means - slopes * (self.x[::_PER_ATOM, None] - self.pivot), slopes


def _continued(values: Floats) -> Floats:
    """A function stays at its last value beyond where it is defined. NaN where it never is."""
    if (finite := np.isfinite(values)).all():
        return values
    ends = finite.argmax(axis=0), len(values) - 1 - finite[::-1].argmax(axis=0)
    return np.take_along_axis(values, np.arange(len(values))[:, None].clip(*ends), axis=0)
