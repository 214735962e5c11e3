"""Mock catalogues for the relation, by default like Appendix C of Cannarozzo et al. (2020)."""

from functools import partial

import numpy as np
import xarray as xr

from galscale import Cuts, Floats, LowerLimit, MockRecipe
from galscale_plugins.analyses.relation.config import MockConfig
from galscale_plugins.models.relation.treatment import observe_y


def _gaussian(n: int, rng: np.random.Generator) -> Floats:
    return rng.normal(11.321, 0.358, n)


def _schechter(n: int, rng: np.random.Generator) -> Floats:
    """log M* = 11 and alpha = -0.5, for which M / M* has a gamma distribution."""
    return 11 + np.log10(rng.gamma(0.5, size=n))


def _two_humped(n: int, rng: np.random.Generator) -> Floats:
    return np.where(rng.random(n) < 0.6, rng.normal(10.9, 0.15, n), rng.normal(11.5, 0.15, n))


_PARENTS = {"gaussian": _gaussian, "schechter": _schechter, "two-humped": _two_humped}


def recipe(config: MockConfig) -> MockRecipe:
    return MockRecipe(
        population=partial(_population, config),
        noise=partial(_noise, config),
        selection=Cuts(LowerLimit("x", "x_min")),
        size=2000,
        truth={"intercept": config.intercept, "slope": config.slope, "scatter": config.scatter},
        settings={"pivot": config.pivot},
    )


def _population(config: MockConfig, n: int, rng: np.random.Generator) -> xr.Dataset:
    x = _PARENTS[config.parent](n, rng)
    y = rng.normal(config.intercept + config.slope * (x - config.pivot), config.scatter)
    return xr.Dataset({"true_x": ("galaxy", x), "true_y": ("galaxy", y)})


def _noise(config: MockConfig, true: xr.Dataset, rng: np.random.Generator) -> xr.Dataset:
    n = true.sizes["galaxy"]
    # The paper's errors vary by 12% and 34%; clipped, since a normal draw can be negative.
    x_err = config.x_err * rng.normal(1, 0.12, n).clip(0.1)
    lo = config.y_err * rng.normal(1, 0.34, n).clip(0.1)
    hi = config.y_err_ratio * lo
    columns = {
        "x": rng.normal(true["true_x"].values, x_err),
        "x_err": x_err,
        "y": observe_y(true["true_y"].values, lo, hi, config.log_y, rng),
        **({"y_err": lo} if config.y_err_ratio == 1 else {"y_err_lo": lo, "y_err_hi": hi}),
        "x_min": config.x_min + config.x_min_spread * rng.uniform(-1, 1, n),
    }
    return xr.Dataset({name: ("galaxy", each) for name, each in columns.items()}).assign(true)
