"""Circularised radii, in arcsec and in kpc."""

from functools import cache

import numpy as np
import xarray as xr

from galscale import Floats, Observable

_HIGHEST_Z = 20


@cache
def _distance_table() -> tuple[Floats, Floats]:
    """ln(1 + z), and proper kpc per arcsec over it, which is smooth enough to interpolate."""
    from astropy.cosmology import FlatLambdaCDM

    growth = np.linspace(1e-6, np.log1p(_HIGHEST_Z), 4000)
    scale = FlatLambdaCDM(H0=70, Om0=0.3).kpc_proper_per_arcmin(np.expm1(growth)).value / 60
    return growth, scale / growth


def kpc_per_arcsec(z: Floats) -> Floats:
    """For a flat universe with H0 = 70 and Omega_m = 0.3; NaN unless 0 < z < 20."""
    growth = np.log1p(np.where((z > 0) & (z < _HIGHEST_Z), z, np.nan))
    return np.asarray(growth * np.interp(growth, *_distance_table()))


class Sizes(Observable):
    """The circularised half-light radius in arcsec and kpc, from whichever radius is given."""

    def __init__(self, radius: str = "re_major_arcsec") -> None:
        self.radius = radius
        self.needs = {"z": "", radius: radius.rpartition("_")[2]}
        if "major" in radius:
            self.needs = {**self.needs, "axis_ratio": ""}
        self.gives = {"re_arcsec": "arcsec", "re_kpc": "kpc"}

    def derive(self, catalog: xr.Dataset) -> xr.Dataset:
        radius = catalog[self.radius].values
        if "major" in self.radius:
            ratio = catalog["axis_ratio"].values
            radius = radius * np.sqrt(np.where((ratio > 0) & (ratio <= 1), ratio, np.nan))
        radius, scale = np.where(radius > 0, radius, np.nan), kpc_per_arcsec(catalog["z"].values)
        kpc = self.radius.endswith("kpc")
        return catalog.assign(
            re_arcsec=("galaxy", radius / scale if kpc else radius),
            re_kpc=("galaxy", radius if kpc else radius * scale),
        )


def with_sizes(catalog: xr.Dataset) -> xr.Dataset:
    """Both radii, each galaxy's from the most direct column that has a value for it."""
    found: xr.Dataset | None = None
    for name in ("re_kpc", "re_arcsec", "re_major_kpc", "re_major_arcsec"):
        if all(needed in catalog for needed in Sizes(name).needs):
            derived = Sizes(name).derive(catalog)[["re_arcsec", "re_kpc"]]
            if f"{name}_err" in catalog:
                errors = derived * (catalog[f"{name}_err"] / catalog[name])
                derived = derived.assign({f"{key}_err": each for key, each in errors.items()})
            found = (
                derived
                if found is None
                else found.fillna(derived[list(derived.keys() & found.keys())])
            )
    return catalog if found is None else catalog.assign(found)
