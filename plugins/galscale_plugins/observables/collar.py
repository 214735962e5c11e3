"""The mass and mass-weighted slope within a fixed aperture, from a Sersic fit."""

import math
from functools import cache

import numpy as np
import xarray as xr
from scipy.special import gammainc, gammaincinv, gammaln

from galscale import Floats, Observable

_TABULATED = (0.1, 30.0)
_STEP = 1e-5


@cache
def _b_series() -> np.polynomial.Chebyshev:
    return np.polynomial.Chebyshev.interpolate(
        lambda u: np.log(gammaincinv(2 * np.exp(u), 0.5)), 28, np.log(_TABULATED)
    )


def log_b(n: Floats) -> Floats:
    """ln b_n, for which gamma(2n, b_n) is half of Gamma(2n). The series is good to 1e-11."""
    found = np.asarray(_b_series()(np.log(n.clip(*_TABULATED))))
    beyond = (n < _TABULATED[0]) | (n > _TABULATED[1])
    found[beyond] = np.log(gammaincinv(2 * n[beyond], 0.5))
    return found


def enclosed(radius: Floats, n: Floats, gradient: float = 0.0) -> tuple[Floats, Floats, Floats]:
    """Within `radius` half-light radii: the share of the mass, s = dlnM/dlnR, and ds/dlnR.

    The mass-to-light ratio goes as R^gradient. With t = b_n radius^(1/n) and a = n (2 + gradient),
    the share is P(a, t), which is eq. 9 of Liu et al. (2025) over the total.
    """
    a, log_t = n * (2 + gradient), log_b(n) + np.log(radius) / n
    t = np.exp(log_t.clip(max=700))
    share = gammainc(a, t).clip(1e-300)
    s = np.exp(a * log_t - t - gammaln(a)) / (n * share)
    return share, s, s * ((a - t) / n - s)


class SersicCollar(Observable):
    """M*,10 and Gamma*,10 = 2 - dlnM/dlnR, for a circularised Sersic profile.

    Any `re_kpc_err` and `sersic_n_err` are propagated, with their correlation `sersic_corr`.
    """

    def __init__(self, aperture_kpc: float = 10.0, ml_gradient: float = 0.0) -> None:
        self.aperture_kpc, self.ml_gradient = aperture_kpc, ml_gradient
        self.needs = {"log_mstar": "dex", "log_mstar_err": "dex", "re_kpc": "kpc", "sersic_n": ""}
        self.gives = {"log_m10": "dex", "log_m10_err": "dex", "gamma10": "", "gamma10_err": ""}

    def derive(self, catalog: xr.Dataset) -> xr.Dataset:
        size, n = (catalog[name].values for name in ("re_kpc", "sersic_n"))
        size, n = (np.where(each > 0, each, np.nan) for each in (size, n))
        radius = self.aperture_kpc / size
        share, s, bend = enclosed(radius, n, self.ml_gradient)
        by_size, by_index = np.zeros((2, 2, len(n)))  # how far each error moves mass and slope
        if "re_kpc_err" in catalog:
            error = np.nan_to_num(catalog["re_kpc_err"].values) / size
            by_size[:] = -s * error / math.log(10), bend * error
        if "sersic_n_err" in catalog:
            steps = np.nan_to_num(catalog["sersic_n_err"].values) / _STEP
            other_share, other_s, _ = enclosed(radius, n + _STEP, self.ml_gradient)
            by_index[:] = np.log10(other_share / share) * steps, (s - other_s) * steps
        rho = (
            np.nan_to_num(catalog["sersic_corr"].values).clip(-1, 1)
            if "sersic_corr" in catalog
            else 0
        )
        of_mass, of_slope = (by_size + rho * by_index) ** 2 + (1 - rho**2) * by_index**2
        values = (
            catalog["log_mstar"].values + np.log10(share),
            np.sqrt(of_mass + catalog["log_mstar_err"].values ** 2),
            2 - s,
            np.sqrt(of_slope),
        )
        return catalog.assign({k: ("galaxy", v) for k, v in zip(self.gives, values, strict=True)})
