"""The standard columns, and the check that their values are on the right scale."""

import math
import re

import numpy as np
import xarray as xr

from galscale.errors import InputError

LITTLE_H = 0.7
IMF_OFFSETS = {"chabrier": 0.0, "kroupa": -0.04, "salpeter": -0.24}
"""What to add to a log stellar mass in each IMF to get Chabrier's."""

UNITS = {
    **dict.fromkeys(("ra", "dec"), "deg"),
    **dict.fromkeys(("sigma", "sigma_e", "log_sigma_e"), "km/s"),
    **dict.fromkeys(("log_mstar", "log_m10"), "solMass"),
    **dict.fromkeys(("re_kpc", "re_major_kpc"), "kpc"),
    **dict.fromkeys(("re_arcsec", "re_major_arcsec"), "arcsec"),
    "ew_oii": "Angstrom",
}
LABELS = ("id", "survey")
_OTHERS = (
    *LABELS,
    "z",
    "weight",
    "sersic_n",
    "sersic_corr",
    "axis_ratio",
    "gamma10",
    "dn4000",
    "sigma_lnl",
)
# The range of each column's median, and the largest value that any galaxy can have.
_RANGES = {
    "log_mstar": (4, 14, 20),
    "log_m10": (4, 14, 20),
    "log_sigma_e": (0.5, 3.3, 10),
    "sigma": (5, 2000, math.inf),
    "sigma_e": (5, 2000, math.inf),
}


def quantity_of(name: str) -> str:
    """`sigma` for `sigma_err_lo`, and so on."""
    return re.sub(r"_(err(_lo|_hi)?|min)$", "", name)


def measured_by(column: str) -> str:
    """What a column measures: a cut on `sigma` cuts `log_sigma_e` too."""
    return re.sub(r"^log_|(?<=sigma)_e$|(?<=re)(_major)?_(kpc|arcsec)$", "", column)


def is_standard(name: str) -> bool:
    return quantity_of(name) in (*UNITS, *_OTHERS) or name.startswith("mag_")


def check_scales(catalog: xr.Dataset, source: str) -> None:
    """Refuse a mass or dispersion that is linear where it should be a logarithm, or the reverse."""
    for name, (low, high, largest) in _RANGES.items():
        values = catalog[name].values if name in catalog else np.empty(0)
        if not len(values := values[values > 0]):
            continue
        typical = float(np.median(values[:: 1 + len(values) // 10_000]))
        if not low <= typical <= high:
            linear = name.startswith("log") and typical > high
            remedy = "Map it with log = true" if linear else "Check the column and its unit"
            raise InputError(
                f"{source}: {name} is typically {typical:.4g}, but should lie between {low} and "
                f"{high}. It looks {'linear' if linear else 'like a logarithm, or another unit'}. "
                f"{remedy}."
            )
        if values.max() > largest:
            raise InputError(
                f"{source}: {name} reaches {values.max():.4g} in a column of logarithms. "
                "Correct that value, or leave it blank."
            )
