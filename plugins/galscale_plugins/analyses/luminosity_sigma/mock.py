"""A mock CMASS, with the luminosity functions, fractions and red sequence of the paper.

The paper tabulates neither colours nor the blue cloud's relation. Those, the errors and the
redshift distribution are our own choices.
"""

from functools import cache, partial

import numpy as np
import xarray as xr

from galscale import Cuts, Floats, MockRecipe, Sample
from galscale_plugins.analyses.luminosity_sigma import cmass
from galscale_plugins.analyses.luminosity_sigma.config import MockConfig
from galscale_plugins.models.deconvolution.components import Component, Linear
from galscale_plugins.selections.cmass import CmassColours
from galscale_plugins.surveys.boss import SIGMA_GRID

RED = Component(
    Linear(*cmass.COMPONENTS["rs"]["m_star"]), colours=(Linear(1.68, 0.3), Linear(1.06, 1.6))
)
BLUE = Component(
    Linear(*cmass.COMPONENTS["bc"]["m_star"]),
    fraction=Linear(*cmass.COMPONENTS["bc"]["fraction"]),
    colours=(Linear(1.45), Linear(0.9, 1.2)),
    colour_covariance=np.array([[0.25**2, 0.013], [0.013, 0.13**2]]),
)
"""Their colours are g - r and r - i."""
CUTS = Cuts(*(term for term in CmassColours().terms if "psf" not in term.column))
_FAINTEST = 20.3
_INSTRUMENT = 70.0
"""In km/s. It adds to sigma in quadrature, which is why some curves peak at zero."""
_PILOT = 20_000
_Z = np.linspace(0.4, 0.7, 13)


def recipe(config: MockConfig) -> MockRecipe:
    truth = config.model_dump(exclude={"sigma_err"}) | {"c2_rs_z": 0.0, "scatter_rs_z": 0.0}
    population, noise = partial(_population, config), partial(_noise, config)
    return MockRecipe(population, noise, CUTS, 60_000, truth, "boss", {"z_pivot": cmass.Z_REF})


def _photometry(z: Floats, blue: np.ndarray, quantile: Floats, rng: np.random.Generator) -> Floats:
    """True g, r and i. `quantile` places each galaxy in its Schechter function."""
    dz, below = z - cmass.Z_REF, np.linspace(-4, 1.2, 3000)
    counts = np.cumsum(np.exp(RED.log_counts(below)))  # both have alpha = -1
    m_star, g_r, r_i = (
        np.where(blue, b.at(dz), r.at(dz))
        for r, b in zip((RED.m_star, *RED.colours), (BLUE.m_star, *BLUE.colours), strict=True)
    )
    visible = np.interp(_FAINTEST - m_star, below, counts)
    i = m_star + np.interp(quantile * visible, counts, below)
    assert BLUE.colour_covariance is not None
    spread = np.linalg.cholesky(BLUE.colour_covariance) @ rng.normal(size=(2, len(z))) * blue
    return np.array([i + r_i + g_r + spread.sum(axis=0), i + r_i + spread[1], i])


def measured(true: Floats, rng: np.random.Generator) -> xr.Dataset:
    errors = np.array([[0.14], [0.05], [0.04]]) * rng.lognormal(0, 0.2, true.shape[1])
    g, r, i = rng.normal(true, errors)
    columns = {"mag_g": g, "mag_r": r, "mag_i": i, "mag_i_model": i}
    columns |= {f"mag_{band}_err": each for band, each in zip("gri", errors, strict=True)}
    catalog = xr.Dataset({name: ("galaxy", each) for name, each in columns.items()})
    return CmassColours.with_columns(catalog)


@cache
def _pass_rates() -> Floats:
    """The share of each component that the cuts keep, at each of `_Z`."""
    rates = np.empty((2, len(_Z)))
    for (blue, index), _ in np.ndenumerate(rates):
        rng, quantiles = np.random.default_rng(0), (np.arange(_PILOT) + 0.5) / _PILOT
        true = _photometry(np.full(_PILOT, _Z[index]), np.full(_PILOT, blue), quantiles, rng)
        rates[blue, index] = len(CUTS.apply(Sample(measured(true, rng)))) / _PILOT
    return rates


def _population(config: MockConfig, n: int, rng: np.random.Generator) -> xr.Dataset:
    """In the numbers that leave the wanted redshifts and blue fraction after the cuts."""
    edges = np.linspace(_Z[0], _Z[-1], 301)
    dz = (edges[1:] + edges[:-1]) / 2 - cmass.Z_REF
    assert BLUE.fraction is not None
    fraction = BLUE.fraction.at(dz)
    rates = np.exp([np.interp(dz + cmass.Z_REF, _Z, np.log(each)) for each in _pass_rates()])
    odds = np.array([1 - fraction, fraction]) * np.exp(-0.5 * ((dz + 0.01) / 0.08) ** 2) / rates
    blue, cell = np.divmod(rng.choice(odds.size, n, p=(odds / odds.sum()).ravel()), len(dz))
    z = rng.uniform(edges[cell], edges[cell + 1])
    true, dz = _photometry(z, blue, rng.random(n), rng), z - cmass.Z_REF
    a, b = (Linear(*cmass.SETTINGS[name]).at(dz) for name in ("size_a", "size_b"))
    red = config.c1_rs + config.c1_rs_z * dz + config.c2_rs * (true[2] - 19)
    mean = np.where(blue, config.c1_bc + config.c2_bc * (true[2] - 19), red)
    scatter = np.where(blue, config.scatter_bc, config.scatter_rs)
    columns = {
        "z": z,
        "re_arcsec": 10 ** rng.normal(a + b * (true[2] - 19), 0.2),
        "true_blue": blue.astype(np.int8),
        "true_sigma": 10 ** rng.normal(2.5 + mean, scatter),
        **{f"true_mag_{band}": each for band, each in zip("gri", true, strict=True)},
    }
    return xr.Dataset({name: ("galaxy", each) for name, each in columns.items()})


def _noise(config: MockConfig, true: xr.Dataset, rng: np.random.Generator) -> xr.Dataset:
    observed = measured(np.array([true[f"true_mag_{band}"] for band in "gri"]), rng)
    faintness = observed["mag_i"].values - 19.5
    error = config.sigma_err * rng.lognormal(0.4 * faintness, 0.3)
    width = rng.normal(np.hypot(true["true_sigma"].values, _INSTRUMENT), error)
    sigma = np.sqrt(np.maximum(width, _INSTRUMENT) ** 2 - _INSTRUMENT**2)
    curves = np.subtract(np.hypot(SIGMA_GRID, _INSTRUMENT), width[:, None], dtype=np.float32)
    np.square(curves, out=curves)
    curves *= (-0.5 / error**2)[:, None]
    return observed.assign(
        sigma=("galaxy", sigma),
        sigma_err=("galaxy", error * np.hypot(1, _INSTRUMENT / np.maximum(sigma, error))),
        sigma_lnl=xr.DataArray(curves, {"sigma_grid": SIGMA_GRID}, ("galaxy", "sigma_grid")),
    ).assign(true)
