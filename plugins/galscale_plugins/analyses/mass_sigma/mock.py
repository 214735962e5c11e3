"""Mock surveys like the paper's, with the mass distributions of its Table 5.

The redshift distributions, limits, errors, magnitudes and sizes are our own choices.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr

from galscale import Cuts, Floats, LowerLimit, MockRecipe, Weight
from galscale_plugins.analyses.mass_sigma import paper
from galscale_plugins.analyses.mass_sigma.config import MockConfig
from galscale_plugins.models.relation.data import epoch_of
from galscale_plugins.models.relation.published import draw_skew_normal


@dataclass(frozen=True)
class _Survey:
    name: str
    size: int
    z: tuple[float, float, float]
    """The lowest, commonest and highest redshift."""
    location: tuple[float, float]
    scale: tuple[float, float]
    """Each at the pivot redshift, and its derivative by the epoch."""
    shape: float
    lowest_mass: float
    mass_error: float
    sigma_error: float
    faintest: tuple[str, float] | None = None
    """The band and magnitude of a flux limit."""

    def location_at(self, z: Floats) -> Floats:
        return self.location[0] + self.location[1] * epoch_of(z, paper.Z_PIVOT)

    def limit_at(self, z: Floats) -> Floats:
        complete = self.location_at(z) - 0.05 if self.faintest else np.zeros(len(z))
        return np.maximum(complete, self.lowest_mass)


_SURVEYS = (
    _Survey(
        "sdss", 413, (0.05, 0.07, 0.2), (10.99, 23.533), (0.356, -5.69), 6.969, 10.5, 0.076, 8.7,
        ("r", 17.77),
    ),
    _Survey(
        "legac", 178, (0.6, 0.7, 1.02), (9.853, 5.538), (0.415, -0.657), 3.267, 10.8, 0.08, 15,
        ("ks", 20.36),
    ),
    _Survey(
        "high-z", 110, (0.81, 0.9, 2.44), (11.142, -0.148), (0.246, 0.203), 0.093, 10.5, 0.1, 35
    ),
)  # fmt: skip


def recipes(config: MockConfig) -> list[MockRecipe]:
    return [
        MockRecipe(
            partial(_population, config, survey),
            partial(_noise, survey),
            Cuts(LowerLimit("log_mstar", "log_mstar_min"), Weight("weight")),
            survey.size,
            config.model_dump(exclude={"size_evolution"}),
            survey.name,
            {"pivot": paper.PIVOT, "z_pivot": paper.Z_PIVOT},
        )
        for survey in _SURVEYS
    ]


def _population(
    config: MockConfig, survey: _Survey, n: int, rng: np.random.Generator
) -> xr.Dataset:
    z = rng.triangular(*survey.z, n)
    epoch = epoch_of(z, paper.Z_PIVOT)
    scale = survey.scale[0] + survey.scale[1] * epoch
    mass = draw_skew_normal(survey.location_at(z), scale, np.full(n, survey.shape), rng=rng)
    if survey.name == "sdss":  # whose row of Table 5 has no redshift term
        epoch = np.zeros(n)
    above = mass - paper.PIVOT
    residual = rng.normal(size=n) * np.abs(config.scatter + config.xi * epoch)
    mean = config.intercept + config.slope * above + (config.zeta + config.eta * above) * epoch
    # At fixed mass, a galaxy with a high dispersion is small.
    size = 0.85 + 0.6 * above + config.size_evolution * epoch - residual + rng.normal(0, 0.1, n)
    columns = {
        "z": z,
        "true_log_mstar": mass,
        "true_log_sigma_e": mean + residual,
        "re_kpc": 10**size,
    }
    return xr.Dataset({name: ("galaxy", values) for name, values in columns.items()})


def _noise(survey: _Survey, true: xr.Dataset, rng: np.random.Generator) -> xr.Dataset:
    n, limit = true.sizes["galaxy"], survey.limit_at(true["z"].values)
    mass_error = survey.mass_error * rng.normal(1, 0.12, n).clip(0.1)
    sigma_error = survey.sigma_error * rng.normal(1, 0.34, n).clip(0.1)
    mass = rng.normal(true["true_log_mstar"].values, mass_error)
    columns = {
        "log_mstar": mass,
        "log_mstar_err": mass_error,
        "log_mstar_min": limit,
        "sigma_e": rng.normal(10 ** true["true_log_sigma_e"].values, sigma_error),
        "sigma_e_err": sigma_error,
        "weight": rng.uniform(1, 1.5, n) if survey.name == "legac" else np.ones(n),
    }
    if survey.faintest:
        band, faintest = survey.faintest
        columns[f"mag_{band}"] = faintest - 2.5 * (mass - limit + rng.normal(0.23, 0.1, n))
    return xr.Dataset({name: ("galaxy", each) for name, each in columns.items()}).assign(true)
