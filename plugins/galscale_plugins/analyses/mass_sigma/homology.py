"""Whether galaxies keep their structure: section 5.3 of Cannarozzo et al. (2020).

k* = G M* / (sigma_e^2 R_e). At fixed mass R_e goes as (1 + z)^a_R and k* as (1 + z)^a_k, so that
a_k = -(2 zeta + a_R). Homologous galaxies have a_k = 0, or zeta = -a_R / 2.
"""

import math
from collections.abc import Mapping

import numpy as np
import xarray as xr

from galscale import Estimate, Fit, InputError, derived_from, optional_column
from galscale_plugins.analyses.mass_sigma.anchor import Anchor
from galscale_plugins.analyses.mass_sigma.fits import pooled
from galscale_plugins.analyses.mass_sigma.samples import row_numbers
from galscale_plugins.analyses.relation.adjustments import RelationSample
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.model import Relation
from galscale_plugins.models.relation.stand_in import gaussian_stand_in

_LOG_G = math.log10(4.30091e-6)
"""In kpc (km/s)^2 per solar mass."""
_LEAST_SHARE = 0.8


def structure_models(
    catalogs: Mapping[str, xr.Dataset], parts: Mapping[str, RelationSample], anchor: Anchor
) -> dict[str, Relation]:
    """R_e and sigma_e^2 R_e against mass and redshift, if most of each survey has radii."""
    radii = []
    for name, part in parts.items():
        rows = np.searchsorted(row_numbers(catalogs[name]), part.data["row"].values)
        radii.append(optional_column(catalogs[name], "re_kpc")[rows])
    if anchor.priors or min(np.mean(np.isfinite(each)) for each in radii) < _LEAST_SHARE:
        return {}
    for name, each in zip(parts, radii, strict=True):
        low, middle, high = np.nanquantile(each, [0.02, 0.5, 0.98])
        if low <= 0 or not 0.7 < middle < 50 or (low == high and len(each) > 1):
            raise InputError(
                f"{name}: re_kpc runs from {low:.3g} to {high:.3g}, which are not measured radii "
                "in kpc. Correct it, or set size_evolution to do without it."
            )
    known = np.concatenate(radii) > 0
    data = pooled(parts, anchor).data.isel(galaxy=known)
    log_radius = np.log10(np.concatenate(radii)[known])
    log_sigma, error, _ = gaussian_stand_in(Galaxies.of(data))
    bare = data.drop_vars(["y_err_lo", "y_err_hi", "log_y"], errors="ignore")
    responses = {"size": (log_radius, 0 * error), "virial": (2 * log_sigma + log_radius, 2 * error)}
    return {
        name: Relation(bare.assign(y=("galaxy", y), y_err=("galaxy", e)), anchor.pivot).variant(
            ["zeta"]
        )
        for name, (y, e) in responses.items()
    }


def from_radii(size: Fit, virial: Fit, pivot: float) -> dict[str, dict[str, float]]:
    a_r = size.posterior["zeta"].values
    return {
        "log_k_star": derived_from(_LOG_G + pivot - virial.posterior["intercept"].values),
        "a_r": derived_from(a_r),
        "zeta_homologous": derived_from(-a_r / 2),
        "a_k": derived_from(-virial.posterior["zeta"].values),
    }


def from_size_evolution(zeta: Estimate, a_r: tuple[float, float]) -> dict[str, dict[str, float]]:
    value, sd = a_r
    return {
        "a_r": {"value": value, "sd": sd},
        "zeta_homologous": {"value": -value / 2, "sd": sd / 2},
        "a_k": {"value": -(2 * zeta.median + value), "sd": math.hypot(2 * zeta.sd, sd)},
    }
