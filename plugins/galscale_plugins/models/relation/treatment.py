"""What the two treatments of a limit on observed x have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from galscale import Floats, Mask, Prior
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.line import line_of_each


class Treatment(ABC):
    """A distribution of true x, with the likelihood that integrates over it."""

    priors: Mapping[str, Prior]
    support: Mapping[str, tuple[float, float]] = MappingProxyType({})
    guesses: Floats
    """A row of parameters near each peak."""
    offset: Floats
    """The part of each galaxy's ln P that no parameter changes, which `add` leaves out."""

    def __init__(self, galaxies: Galaxies, pivot: float) -> None:
        self.galaxies, self.pivot = galaxies, pivot
        self.line_epochs = {galaxies.line_epoch.min(), galaxies.line_epoch.max()}
        """The extremes."""

    @abstractmethod
    def add(self, line: Floats, shape: Floats, weight: Floats, out: Floats) -> None:
        """Add `weight` ln P to each galaxy's row of `out`, or to its only row.

        `line` has the rows `line.ROWS`, and `out` a column for each
        of its columns. `shape` has a row of this treatment's own parameters for each.
        """

    def allowed(self, shape: Floats) -> Mask:
        return np.ones(len(shape), bool)

    @property
    def costly(self) -> int:
        """How many galaxies the `approximation` makes cheaper."""
        return int(np.count_nonzero(~self.galaxies.y_is_gaussian))

    def approximation(self) -> "Treatment":
        """A much cheaper treatment with the same parameters, if there is one."""
        return self

    @abstractmethod
    def draw_x(
        self, shape: Floats, galaxies: Galaxies, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """True and observed x of new galaxies with these errors, that pass these limits."""

    def draw(
        self, line: Floats, shape: Floats, galaxies: Galaxies, rng: np.random.Generator
    ) -> dict[str, Floats]:
        """Every true and observed column of such galaxies, for one parameter vector."""
        intercept, slope, scatter = line_of_each(line, galaxies)
        true_x, x = self.draw_x(shape, galaxies, rng)
        true_y = rng.normal(intercept + slope * (true_x - self.pivot), abs(scatter))
        y = observe_y(true_y, galaxies.y_err_lo, galaxies.y_err_hi, galaxies.log_y, rng)
        return {"x": x, "y": y, "true_x": true_x, "true_y": true_y}


def split_normal(lo: Floats, hi: Floats, rng: np.random.Generator) -> Floats:
    """True less measured: the truth lies `hi` above the measurement, or `lo` below it."""
    above = rng.random(len(lo)) * (lo + hi) < hi
    return np.asarray(np.abs(rng.normal(size=len(lo))) * np.where(above, hi, -lo))


def observe_y(
    true_y: Floats, lo: Floats, hi: Floats, log_y: bool | Mask, rng: np.random.Generator
) -> Floats:
    linear = np.power(10, true_y, out=true_y.copy(), where=log_y)
    return np.asarray(linear - split_normal(lo, hi, rng))


def draw_within(
    mean: Floats, sd: Floats, least: Floats, most: Floats, rng: np.random.Generator
) -> Floats:
    """One draw from N(mean, sd) for each galaxy, truncated to its limits."""
    sd = np.maximum(sd, 1e-100)
    low, high = (least - mean) / sd, (most - mean) / sd
    side = np.where(low > 0, -1, 1)  # the quantile function is only accurate in the lower tail
    share = rng.uniform(1e-16, 1, len(mean))
    level = np.logaddexp(
        np.log(share) + log_ndtr(side * low), np.log1p(-share) + log_ndtr(side * high)
    )
    return np.asarray(np.clip(mean + sd * side * ndtri_exp(level), least, most))
