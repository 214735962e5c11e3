"""What real galaxies have in the standard columns, which is how a wrong unit shows."""

import numpy as np
import xarray as xr

from galscale.surveys.standard import UNITS, quantity_of

_MEDIANS = {
    "z": (0, 15),
    "log_mstar": (6, 13),
    "log_m10": (6, 13),
    "sigma": (10, 600),
    "sigma_e": (10, 600),
    "log_sigma_e": (1, 2.8),
    "re_kpc": (0.1, 100),
    "re_major_kpc": (0.1, 100),
    "re_arcsec": (0.02, 300),
    "re_major_arcsec": (0.02, 300),
    "sersic_n": (0.2, 12),
    "gamma10": (0, 2),
    "dn4000": (0.8, 2.6),
}
_EXTREMES = {"ra": (0, 360), "dec": (-90, 90), "axis_ratio": (0, 1), "z": (-0.02, 20)}


def declared_unit(column: str) -> str | None:
    """That of a standard column, as an Observable states it."""
    return "dex" if column.startswith("log_") else UNITS.get(quantity_of(column))


def wrong_scales(catalog: xr.Dataset) -> list[str]:
    """In words, each standard column that cannot be in its standard unit."""
    known = {
        str(name): each.values[np.isfinite(each.values)]
        for name, each in catalog.items()
        if each.ndim == 1 and each.dtype.kind in "fi" and np.isfinite(each.values).any()
    }
    medians, found = {name: float(np.median(each)) for name, each in known.items()}, []
    for name, typical in medians.items():
        low, high = (5, 35) if name.startswith("mag_") else (-np.inf, np.inf)
        low, high = _MEDIANS.get(name, (low, high))
        if "_err" in name:
            value = abs(medians.get(quantity_of(name), np.nan))
            low, high = (0, 1) if name.startswith(("log_", "mag_")) else (0, 2 * value)
            low = 0.001 * value if name.startswith("sigma") and typical else low
        least, most = _EXTREMES.get(name, (0 if "_err" in name else -np.inf, np.inf))
        if typical < low or typical > high:
            found.append(f"{name} is typically {typical:.3g}, not {low:.3g} to {high:.3g}")
        elif known[name].min() < least or known[name].max() > most:
            found.append(f"{name} goes beyond {least:g} to {most:g}")
    if {"z", "re_kpc", "re_arcsec"} <= known.keys():
        from astropy.cosmology import FlatLambdaCDM

        some = catalog.isel(galaxy=(catalog["z"] > 0) & (catalog["re_arcsec"] > 0)).head(galaxy=100)
        scale = FlatLambdaCDM(H0=70, Om0=0.3).kpc_proper_per_arcmin(some["z"].values).value / 60
        if abs(float((some["re_kpc"] / some["re_arcsec"] / scale).median()) - 1) > 0.1:
            found.append("re_kpc and re_arcsec disagree at the galaxies' redshifts")
    return found
