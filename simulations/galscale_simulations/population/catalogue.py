"""The true values of a population: a user's, or a mock's."""

from dataclasses import replace

import numpy as np
import xarray as xr

import galscale
from galscale import InputError, MockRecipe, Registry, Sample, find_column
from galscale_simulations.population.moving import QUANTITIES

_TYPICAL = {"gamma10": (0, 2), "log_m10": (8, 13), "log_mstar": (8, 13)}
_TYPICAL |= {"log_re": (-1, 2), "log_sigma_e": (1, 3)}


def population(catalog: xr.Dataset, registry: Registry) -> Sample:
    """Its column `values` has each of the `QUANTITIES`, with NaN for any that the table lacks."""
    table = galscale.true_values(catalog).catalog
    sersic = find_column(table, "sersic_n") and not find_column(table, "gamma10")
    wanted = ["log_mstar", "re_kpc", "sersic_n"] if sersic else ["log_mstar", "log_m10", "gamma10"]
    sigma = next((name for name in ("log_sigma_e", "sigma_e") if find_column(table, name)), None)
    wanted += [name for name in ("re_kpc", sigma) if name and find_column(table, name)]
    names = {galscale.require_column(table, name): name for name in wanted}
    sample = galscale.numeric_sample(table, names)
    sample = replace(sample, catalog=sample.catalog.rename(names))
    for name in sorted({"re_kpc", "sersic_n", "sigma_e"} & {*wanted}):
        sample = sample.keep(sample.catalog[name].values > 0, f"{name} not positive")
    if len(sample) < 50:
        raise InputError(
            f"{galscale.source_of(table)} has {len(sample)} usable rows, not 50 or more."
        )
    true = sample.catalog
    if sersic:
        collar = registry.load("observable", "collar")()
        true = collar.derive(true.assign(log_mstar_err=0 * true["log_mstar"]))
    logs = {"log_re": "re_kpc", "log_sigma_e": "sigma_e"}
    true = true.assign({log: np.log10(true[name]) for log, name in logs.items() if name in true})
    for name, (low, high) in _TYPICAL.items():
        if name in true and not low < (typical := float(true[name].median())) < high:
            raise InputError(
                f"{galscale.source_of(table)} gives a typical {name} of {typical:.3g}, not {low} "
                f"to {high}. Check its unit, and whether it should be a logarithm."
            )
    values = np.column_stack([true.get(name, np.nan * true["log_mstar"]) for name in QUANTITIES])
    return replace(
        sample, catalog=xr.Dataset({"values": (("galaxy", "quantity"), values)}, true.coords)
    )


def recipe() -> MockRecipe:
    """The population of the collar's mock before any cut, with a mass-sigma relation."""
    collar = galscale.load_registry().load("analysis", "collar")()
    parent = collar.mock_recipe(collar.config_type()).population

    def with_sigma(n: int, rng: np.random.Generator) -> xr.Dataset:
        true: xr.Dataset = parent(n, rng).drop_vars("z")
        mean = 2.287 + 0.176 * (true["true_log_mstar"].values - 11.321)
        return true.assign(true_log_sigma_e=("galaxy", rng.normal(mean, 0.075)))

    return MockRecipe(with_sigma, None, galscale.Cuts(), 30_000)
