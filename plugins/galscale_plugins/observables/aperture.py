"""Velocity dispersions within the half-light radius."""

import math

import numpy as np
import xarray as xr

from galscale import Floats, Observable


class ApertureCorrection(Observable):
    """sigma_e = sigma (R_e / R_fibre)^-exponent: eq. 3 of Cannarozzo et al. (2020)."""

    def __init__(self, exponent: float = 0.066) -> None:
        self.exponent = exponent
        self.needs = {
            "sigma": "km/s",
            "sigma_err": "km/s",
            "re_arcsec": "arcsec",
            "fibre_radius": "arcsec",
        }
        self.gives = {
            "sigma_e": "km/s",
            "sigma_e_err": "km/s",
            "log_sigma_e": "dex",
            "log_sigma_e_err": "dex",
        }

    def derive(self, catalog: xr.Dataset) -> xr.Dataset:
        ratio = catalog["re_arcsec"].values / catalog["fibre_radius"].values
        return with_sigma_e(catalog, ratio**-self.exponent)


def with_sigma_e(catalog: xr.Dataset, factor: Floats | float) -> xr.Dataset:
    """`sigma` times a factor as `sigma_e`, and as `log_sigma_e`, each with its errors."""
    sigma = catalog["sigma"].values
    positive = np.where(sigma > 0, sigma, np.nan)
    columns = {"sigma_e": sigma * factor, "log_sigma_e": np.log10(positive * factor)}
    for end in ("err", "err_lo", "err_hi"):
        if f"sigma_{end}" in catalog:
            error = catalog[f"sigma_{end}"].values
            columns[f"sigma_e_{end}"] = error * factor
            columns[f"log_sigma_e_{end}"] = error / positive / math.log(10)
    return catalog.assign({name: ("galaxy", values) for name, values in columns.items()})
