"""A mock like the sample of Liu et al. (2025). Its masses, indices and scatter are our choices."""

from functools import cache, partial

import numpy as np
import xarray as xr
from scipy.ndimage import map_coordinates

from galscale import Cuts, Floats, LowerLimit, MockRecipe, Term, UpperLimit
from galscale_plugins.analyses.collar.config import LOWEST_MASS, PIVOT, Z_RANGE, MockConfig
from galscale_plugins.models.relation.data import epoch_of
from galscale_plugins.observables.collar import SersicCollar, enclosed

Z_PIVOT, _FAINTEST = 0.3, 19.65
_SLOPES, _INDICES = np.geomspace(0.005, 1.7, 400), np.geomspace(1, 16, 40)
"""Of the enclosed mass, which is 2 - gamma10; and Sersic's."""
_CUTS: dict[str, list[Term]] = {
    "collar": [UpperLimit("mag_r", _FAINTEST), LowerLimit("log_m10", "log_m10_min")],
    "flux": [UpperLimit("mag_r", _FAINTEST)],
    "total": [LowerLimit("log_mstar", 11.2)],
}


def recipe(config: MockConfig) -> MockRecipe:
    truth = config.model_dump(include={"intercept", "slope", "scatter"})
    truth |= {"zeta": config.zeta_mu, "eta": config.zeta_beta, "xi": 0.0}
    population, noise = partial(_population, config), partial(_noise, config)
    cuts, pivots = Cuts(*_CUTS[config.cut]), {"pivot": PIVOT, "z_pivot": Z_PIVOT}
    return MockRecipe(population, noise, cuts, 5690, truth, "gama-kids", pivots)


def _complete_above(z: Floats) -> Floats:
    """Eq. 10, whose logarithm is natural."""
    return 0.87 * np.log(z) + 11.74


@cache
def _profiles() -> tuple[Floats, Floats]:
    """For each of `_SLOPES` and `_INDICES`: ln(aperture / R_e), and log10 of the share within."""
    slope, index = np.meshgrid(_SLOPES, _INDICES, indexing="ij")
    log_radius = np.zeros(slope.shape)
    for _ in range(14):
        share, s, bend = enclosed(np.exp(log_radius), index)
        log_radius += (np.log(slope / s) * s / bend).clip(-1, 1)
    return log_radius, np.log10(share)


def _population(config: MockConfig, n: int, rng: np.random.Generator) -> xr.Dataset:
    z = np.cbrt(rng.uniform(Z_RANGE[0] ** 3, Z_RANGE[1] ** 3, n))
    mass = 10.7 + np.log10(rng.gamma(1.5, size=n))  # a Schechter function
    above, epoch = mass - PIVOT, epoch_of(z, Z_PIVOT)
    mean = (
        config.intercept
        + config.slope * above
        + (config.zeta_mu + config.zeta_beta * above) * epoch
    )
    gamma, index = rng.normal(mean, config.scatter).clip(0.3, 1.995), rng.lognormal(1.4, 0.25, n)
    index = index.clip(*_INDICES[[0, -1]])
    pairs = (2 - gamma, _SLOPES), (index, _INDICES)
    places = np.array([np.log(each / grid[0]) / np.log(grid[1] / grid[0]) for each, grid in pairs])
    log_radius, log_share = (
        map_coordinates(t, places, order=1, mode="nearest") for t in _profiles()
    )
    columns = {
        "z": z,
        "re_kpc": 10 / np.exp(log_radius),
        "sersic_n": index,
        "true_log_mstar": mass - log_share,
        "true_log_m10": mass,
    }
    return xr.Dataset({name: ("galaxy", each) for name, each in columns.items()})


def _noise(config: MockConfig, true: xr.Dataset, rng: np.random.Generator) -> xr.Dataset:
    z, mass = true["z"].values, true["true_log_mstar"].values
    error = config.mass_err * rng.normal(1, 0.1, len(z))
    columns = {"log_mstar": rng.normal(mass, error), "log_mstar_err": error}
    if config.cut != "total":
        columns["mag_r"] = _FAINTEST - 2.5 * (rng.normal(mass, 0.06) + 0.25 - _complete_above(z))
    if config.cut == "collar":
        columns["log_m10_min"] = np.maximum(_complete_above(z), LOWEST_MASS)
    observed = xr.Dataset({name: ("galaxy", each) for name, each in columns.items()}).assign(true)
    return SersicCollar().derive(observed).drop_vars("gamma10_err")
