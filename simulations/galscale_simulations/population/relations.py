"""One scaling relation of a population, observed before and after its mergers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr

import galscale
from galscale import Fit, Floats, TaskContext

RELATIONS = {
    "collar": ("log_m10", "gamma10"),
    "size": ("log_mstar", "log_re"),
    "sigma": ("log_mstar", "log_sigma_e"),
}
STATES = ("before", "mean", "discrete")


@dataclass(frozen=True)
class Seen:
    values: Floats
    """By state and galaxy: observed x and y."""
    errors: Floats
    limit: float
    pivot: float

    @classmethod
    def of(cls, values: Floats, errors: Floats, limit: float, pivot: float | None) -> Self:
        x = values[0, :, 0]
        return cls(values, errors, limit, pivot or round(float(np.median(x[x >= limit])), 2))

    def table(self, state: int) -> xr.Dataset:
        x, y = self.values[state, self.values[state, :, 0] >= self.limit].T
        return xr.Dataset({"x": ("galaxy", x), "y": ("galaxy", y)})

    def posterior(self, state: int, seed: int, context: TaskContext) -> xr.Dataset:
        errors = dict(zip(("x_err", "y_err"), self.errors.tolist(), strict=True))
        uncut = dict.fromkeys(("x_max", "y_min", "y_max"), "none")
        settings = {
            "x_min": self.limit,
            "pivot": self.pivot,
            "seed": seed,
            "ess": 1000,
            **errors,
            **uncut,
        }
        table = self.table(state)
        return galscale.run(
            "relation", settings, catalog=table, jobs=1, progress=False
        ).fit.posterior

    def changes(self, fits: Sequence[Fit]) -> dict[tuple[str, str], tuple[float, float]]:
        """Of intercept and slope in each later state, with its sd.

        The fits share most of their galaxies and noise, so their errors largely cancel. Least
        squares on the same points says how far.
        """
        first, *later = (self._influences(state) for state in range(len(fits)))
        found = {}
        for row, name in enumerate(("intercept", "slope")):
            was = fits[0].parameters[name]
            for state, fit, own in zip(STATES[1:], fits[1:], later, strict=True):
                shared = np.linalg.norm(own[row] - first[row]) / np.linalg.norm(first[row])
                sd = was.sd * math.hypot(shared, math.sqrt(math.pi / was.ess))
                found[name, state] = fit.parameters[name].median - was.median, sd
        return found

    def _influences(self, state: int) -> Floats:
        """How far each galaxy pulls the intercept and the slope."""
        x, y = self.values[state].T
        design = np.array([np.ones(len(x)), x - self.pivot]) * (x >= self.limit)
        weights = np.linalg.solve(design @ design.T, design)
        return np.asarray(weights * (y - (weights @ y) @ design))
