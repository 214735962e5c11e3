"""Limits and completeness curves, as sums of smooth steps that a Gaussian passes in closed form.

A galaxy with true value v is in the sample with probability

    sum_s height_s Phi((v - at_s) / sqrt(variance_s))
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri

from galscale import Curve, Floats, Mask
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.treatment import draw_within
from galscale_plugins.models.relation.truncated import truncated_regression

FAR = 1e100
"""In place of infinity."""
_SLICES = 256
_SMOOTHING = 0.3
"""The population has no detail finer than this share of the sample's sd."""
_TOLERATED = 2e-4
"""The error in the chance of selection, for each step that stands for part of a curve."""
_MAIN = 0.8
"""The height of the larger of the two steps that stand for a skewed one."""
_FLOOR = 0.1
"""Noise can take a linear limit to zero or below. It is held at this share of its value."""


class Steps(NamedTuple):
    """A row for each galaxy, and a column for each step."""

    at: Floats
    variance: Floats
    height: Floats

    @classmethod
    def of(cls, low: Floats, high: Floats, curve: Curve | None, sd: float) -> Self:
        """In the observed value, of which the sample has this `sd`."""
        low, high = low.clip(-FAR, FAR), high.clip(-FAR, FAR)
        steps = [(low, 0.0, curve.fractions[0] if curve else 1.0)]
        if curve:
            edges = np.union1d(
                np.linspace(curve.values[0], curve.values[-1], _SLICES), curve.values
            )
            middles, rises = (edges[1:] + edges[:-1]) / 2, np.diff(curve.at(edges))
            for sign in (rises > 0, rises < 0):
                steps += _merged(middles[sign], rises[sign], low, high, _SMOOTHING * sd)
        if (high < FAR).any():
            steps.append((high, 0.0, -curve.fractions[-1] if curve else -1.0))
        columns = np.array([np.broadcast_arrays(*step) for step in steps if abs(step[2]) > 1e-9])
        return cls(*np.ascontiguousarray(columns.transpose(1, 2, 0)))

    def blurred(self, lo: Floats, hi: Floats, linear: Mask | None = None) -> Self:
        """In the true value, given split normal errors, which are on 10^v where `linear`.

        A skewed step becomes two, with its first three moments.
        """
        linear = np.zeros(len(lo), bool) if linear is None else linear & (lo + hi > 0)
        if (np.abs(self.at) >= FAR).all():
            return self
        if (lo == hi).all() and not linear.any():
            return self._replace(variance=self.variance + lo[:, None] ** 2)
        mean, variance, third = _moments(self.at, lo[:, None], hi[:, None], linear[:, None])
        product = _MAIN * (1 - _MAIN)
        gap = np.cbrt(third / (product * (2 * _MAIN - 1)))
        gap = gap.clip(-(most := np.sqrt(0.95 * variance / product)), most)
        return type(self)(
            np.hstack([self.at + mean + gap * share for share in (_MAIN - 1, _MAIN)]),
            np.tile(self.variance + variance - product * gap**2, 2),
            np.hstack([self.height * _MAIN, self.height * (1 - _MAIN)]),
        )

    def chance(self, mean: Floats, variance: float) -> Floats:
        """That of each galaxy, if its value is normal. `mean` may have further leading axes."""
        passes = ndtr((mean[..., None] - self.at) / np.sqrt(variance + self.variance))
        return np.asarray((passes * self.height).sum(axis=-1))


def _merged(
    at: Floats, heights: Floats, low: Floats, high: Floats, smoothing: float
) -> list[tuple[Any, Any, float]]:
    """A few smooth steps in place of many sharp ones, which each galaxy's limits hold in."""
    if abs(height := heights.sum()) < 1e-9:
        return []
    shares, some = heights / height, slice(None, None, 1 + len(low) // 50)
    places = at.clip(low[some, None], high[some, None])
    second, third, fourth = ((places - (places @ shares)[:, None]) ** n @ shares for n in (2, 3, 4))
    width = np.sqrt(second + smoothing**2)
    # The largest that the next two terms of the Edgeworth series can be.
    error = 0.067 * np.abs(third) / width**3 + 0.023 * np.abs(fourth - 3 * second**2) / width**4
    if abs(height) * error.max() > _TOLERATED:
        halves = (below := at < at @ shares), ~below
        return [s for h in halves for s in _merged(at[h], heights[h], low, high, smoothing)]
    mean, square = np.zeros((2, len(low)))
    for place, share in zip(at, shares, strict=True):
        offset = np.clip(place, low, high) - at[0]
        mean, square = mean + share * offset, square + share * offset**2
    return [(at[0] + mean, (square - mean**2).clip(0), height)]


def _moments(at: Floats, lo: Floats, hi: Floats, linear: Mask) -> tuple[Floats, Floats, Floats]:
    """Of how far the true value must exceed `at` for the measured one to do so."""
    nodes = ndtri(0.5 + (np.arange(24) + 0.5) / 48)
    nodes /= np.sqrt(np.mean(nodes**2))
    sums, value = np.zeros((3, *at.shape)), 10 ** at.clip(-100, 100)
    for node in nodes:
        for miss, share in ((-lo * node, lo + 1e-300), (hi * node, hi + 1e-300)):
            shift = np.where(linear, np.log10(np.maximum(1 + miss / value, _FLOOR)), miss)
            sums += np.cumprod([shift] * 3, axis=0) * (share / (lo + hi + 2e-300) / len(nodes))
    mean, square, cube = sums
    return mean, np.maximum(square - mean**2, 0), cube - 3 * mean * square + 2 * mean**3


@dataclass(frozen=True)
class Selection:
    """What a sample was cut on, beyond each galaxy's limits. Curves are on the relation's scale."""

    axis: tuple[float, ...] = ()
    """The quantity that `cut_min` limits, as a sum over the predictors and y. Default: y."""
    blur: float = 0.0
    """The sd by which the column that was really cut differs from that sum."""
    x_curve: Curve | None = None
    cut_curve: Curve | None = None

    def extras(self, galaxies: Galaxies) -> list[str]:
        cut = ["a cut on anything but x"] * self.cuts(galaxies)
        return cut + ["a completeness curve"] * bool(self.x_curve)

    def cuts(self, galaxies: Galaxies) -> bool:
        return galaxies.cut or bool(self.cut_curve)

    def basis(self) -> dict[str, str]:
        plain = self == Selection()
        return {} if plain else {"cuts": hashlib.sha256(repr(self).encode()).hexdigest()[:16]}

    def coefficients(self, galaxies: Galaxies) -> Floats:
        return np.array(self.axis) if self.axis else np.eye(galaxies.others.shape[1] + 2)[-1]

    def quantity(self, galaxies: Galaxies) -> tuple[Floats, Floats, Floats]:
        """Its observed value and limits, on the relation's scale."""
        logged = galaxies.log_y & (not self.axis)
        low, high = (
            np.log10(each, out=np.array(each), where=logged & np.isfinite(each))
            for each in (galaxies.cut_min, galaxies.cut_max)
        )
        return galaxies.values() @ self.coefficients(galaxies), low, high

    def draw(self, galaxies: Galaxies, rng: np.random.Generator) -> Floats:
        """The column that was cut, for galaxies that passed."""
        value, low, high = self.quantity(galaxies)
        return draw_within(value, np.full(len(value), self.blur), low, high, rng)

    def completeness(self, galaxies: Galaxies) -> Floats:
        """Each galaxy's chance of being in the sample, given its observed values."""
        chance = np.array((galaxies.x >= galaxies.x_min) & (galaxies.x <= galaxies.x_max), float)
        if self.cuts(galaxies):
            value = self.quantity(galaxies)[0] if self.axis else galaxies.y
            low, high = galaxies.cut_min - value, galaxies.cut_max - value
            if self.blur:
                chance *= ndtr(-low / self.blur) - ndtr(-high / self.blur)
            else:
                chance *= (low <= 0) & (high >= 0)
            if self.cut_curve:
                logged = galaxies.log_y & (not self.axis)
                value = np.log10(value.clip(1e-300), out=value.copy(), where=logged)
                chance *= self.cut_curve.at(value)
        return chance * self.x_curve.at(galaxies.x) if self.x_curve else chance

    def steps(self, galaxies: Galaxies) -> tuple[Steps, Steps, Floats]:
        """In true x and in the other true quantity, and the covariance of their errors."""
        scale = galaxies.x_limit_err / (galaxies.x_err + 1e-300)
        on_x = Steps.of(galaxies.x_min, galaxies.x_max, self.x_curve, float(galaxies.x.std()))
        on_x = on_x.blurred(galaxies.x_err_lo * scale, galaxies.x_err_hi * scale)
        if not self.cuts(galaxies):
            return on_x, Steps(*np.empty((3, len(galaxies), 0))), np.zeros(len(galaxies))
        value, low, high = self.quantity(galaxies)
        sharp, axis = Steps.of(low, high, self.cut_curve, value.std()), self.coefficients(galaxies)
        shared = galaxies.covariance(galaxies.rough_y()[1]) @ axis
        if self.axis:
            error = np.sqrt((shared @ axis).clip(0) + self.blur**2)
            return on_x, sharp.blurred(error, error), shared[:, 0]
        on_y = sharp.blurred(galaxies.y_err_lo, galaxies.y_err_hi, galaxies.log_y)
        return on_x, on_y, shared[:, 0]

    def thinning(self, galaxies: Galaxies) -> Callable[[Floats], Floats] | None:
        """Roughly, the share that passes all but the limits on x, as a function of observed x."""
        if not self.cuts(galaxies):
            return self.x_curve.at if self.x_curve else None
        some = galaxies[np.argsort(galaxies.x)[:: 1 + len(galaxies) // 1000]]
        value, low, high = self.quantity(some)
        steps = Steps.of(low, high, self.cut_curve, value.std())
        steps = steps._replace(variance=steps.variance + self.blur**2)

        def chance(mean: Floats, scatter: float) -> Floats:
            return steps.chance(mean, scatter**2).clip(1e-6)

        level, [slope], scatter = truncated_regression(
            value, some.x[:, None], np.zeros(1), float(value.std()) or 1.0, chance
        )
        few = Steps(*(each[:: 1 + len(some) // 30] for each in steps))

        def share(x: Floats) -> Floats:
            kept = few.chance(level + slope * x[:, None], scatter**2).mean(axis=1).clip(1e-3)
            return np.asarray(kept * (self.x_curve.at(x) if self.x_curve else 1))

        return share
