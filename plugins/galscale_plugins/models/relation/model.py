"""The relation: true y = intercept + slope (true x - pivot) + N(0, scatter)."""

import math
from copy import copy
from typing import Literal, TypeAlias

import numpy as np
import xarray as xr

from galscale import Floats, PopulationModel, Prior, Uniform, weighted_sd
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.parent import ParentTreatment
from galscale_plugins.models.relation.published import PublishedTreatment

TreatmentName: TypeAlias = Literal["parent", "published"]
LINE = ("intercept", "slope", "scatter")
_GALAXIES_WORTH_APPROXIMATING = 300


class Relation(PopulationModel):
    """A line with intrinsic scatter, errors on both axes and limits on observed x.

    `data` needs `x` and `y`. It may have `x_err`, `x_min`, `x_max`, `weight`, and `y_err` or
    both `y_err_lo` and `y_err_hi`.

    With `log_y` the line describes log10 of y, while the errors stay Gaussian in y itself.
    """

    def __init__(
        self,
        data: xr.Dataset,
        pivot: float,
        log_y: bool = False,
        treatment: TreatmentName = "parent",
    ) -> None:
        self.data, self.pivot = data, pivot
        self.galaxies = Galaxies.of(data, log_y)
        kind = {"parent": ParentTreatment, "published": PublishedTreatment}[treatment]
        self.treatment = kind(self.galaxies, pivot)
        self.priors = {**self._line_priors(), **self.treatment.priors}
        self.nuisance = tuple(self.treatment.priors)
        self.support = {"scatter": (0, math.inf), **self.treatment.support}

    def pointwise(self, theta: Floats) -> Floats:
        count = len(self.galaxies)
        return self._evaluate(theta, np.ones(count), rows=count).T + self.treatment.offset

    def log_likelihood(self, theta: Floats) -> Floats:
        weight = self.galaxies.weight
        return np.asarray(self._evaluate(theta, weight, rows=1)[0] + weight @ self.treatment.offset)

    def _evaluate(self, theta: Floats, weight: Floats, rows: int) -> Floats:
        # Whole SIMD registers are quicker than a ragged end.
        padded = np.pad(theta, ((0, -len(theta) % 8), (0, 0)), mode="edge")
        out = np.zeros((rows, len(padded)))
        self.treatment.add(np.ascontiguousarray(padded[:, :3].T), padded[:, 3:], weight, out)
        return out[:, : len(theta)]

    def approximation(self) -> PopulationModel | None:
        few = len(self.galaxies) < _GALAXIES_WORTH_APPROXIMATING
        if few or (treatment := self.treatment.approximation(self.galaxies)) is None:
            return None
        cheap = copy(self)
        cheap.treatment = treatment
        return cheap

    def simulate(self, theta: Floats, rng: np.random.Generator) -> xr.Dataset:
        drawn = self.redraw(theta, self.galaxies, rng)
        return self.data.assign({name: ("galaxy", values) for name, values in drawn.items()})

    def redraw(
        self, theta: Floats, galaxies: Galaxies, rng: np.random.Generator
    ) -> dict[str, Floats]:
        """New true and observed values for galaxies with these errors and limits."""
        intercept, slope, scatter = theta[:3]
        true_x, x = self.treatment.draw_x(theta[3:], galaxies, rng)
        true_y = rng.normal(intercept + slope * (true_x - self.pivot), scatter)
        y = observe_y(true_y, galaxies.y_err_lo, galaxies.y_err_hi, galaxies.log_y, rng)
        return {"x": x, "y": y, "true_x": true_x, "true_y": true_y}

    def guesses(self) -> Floats:
        galaxies = self.galaxies
        y, y_err = galaxies.rough_y()
        weight = galaxies.weight / (np.median(y_err) ** 2 + y.var() + y_err**2)
        (x_var, covariance), (_, y_var) = np.cov(galaxies.x, y, aweights=weight)
        x_mean, y_mean = np.average([galaxies.x, y], axis=1, weights=weight)
        slopes = [covariance / galaxies.spread() ** 2]
        if galaxies.spread() ** 2 < 0.5 * x_var and len(galaxies) < 2000:
            # When x is mostly noise, steep lines of either sign can fit.
            slopes += [sign * math.sqrt(y_var) / galaxies.spread() for sign in (1, -1)]
        scatter = math.sqrt(max(y_var - covariance**2 / x_var - np.median(y_err) ** 2, y_var / 100))
        return np.array(
            [
                [y_mean + slope * (self.pivot - x_mean), slope, scatter, *self.treatment.guess]
                for slope in slopes
            ]
        )

    def _line_priors(self) -> dict[str, Prior]:
        """Flat, and wide enough for any line that could pass through the data."""
        galaxies = self.galaxies
        y, y_err = galaxies.rough_y()
        height = max(weighted_sd(y, galaxies.weight), float(np.median(y_err)))
        steepest = _round_up(10 * height / galaxies.spread())
        reach = _round_up(10 * height + steepest * abs(self.pivot - galaxies.x.mean()))
        middle = round(float(y.mean()), 1 - math.floor(math.log10(reach)))
        return {
            "intercept": Uniform(*(float(f"{middle + side:.12g}") for side in (-reach, reach))),
            "slope": Uniform(-steepest, steepest),
            "scatter": Uniform(0, _round_up(5 * height)),
        }


def observe_y(
    true_y: Floats, lo: Floats, hi: Floats, log_y: bool, rng: np.random.Generator
) -> Floats:
    """Add split normal noise: the truth lies `hi` above the measurement, or `lo` below it."""
    above = rng.random(len(true_y)) * (lo + hi) < hi
    miss = np.abs(rng.normal(size=len(true_y))) * np.where(above, hi, -lo)
    return np.asarray((10**true_y if log_y else true_y) - miss)


def _round_up(value: float) -> float:
    """To two significant digits, so that a printed prior is the prior."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{math.ceil(value / unit) * unit:.2g}")
