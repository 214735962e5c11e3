"""BOSS CMASS galaxies, with the likelihood curve of each velocity dispersion."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import xarray as xr
from pydantic import Field

from galscale import (
    Cuts,
    Flag,
    Floats,
    InputError,
    Layout,
    Sample,
    SelectionFunction,
    Survey,
    SurveyConfig,
    read_layouts,
)
from galscale_plugins.observables import sloan
from galscale_plugins.observables.magnitudes import NANOMAGGY, magnitude, magnitude_error
from galscale_plugins.observables.sizes import with_sizes
from galscale_plugins.selections.cmass import CmassColours

SIGMA_GRID = 25.0 * np.arange(35)
_BANDS = "ugriz"
_NOTHING_FITTED = -4
# Colours come from model magnitudes, but i alone is cmodel.
_MAGNITUDES = {
    "mag_g": ("MODEL", "g"),
    "mag_r": ("MODEL", "r"),
    "mag_i": ("CMODEL", "i"),
    "mag_i_model": ("MODEL", "i"),
    "mag_z": ("MODEL", "z"),
    "mag_i_fiber2": ("FIBER2", "i"),
    "mag_i_psf": ("PSF", "i"),
    "mag_z_psf": ("PSF", "z"),
}
_PHOTOMETRY = {
    f"{name}_{part}": f"{kind}{column}[{_BANDS.index(band)}]|{kind}{column}_{band}"
    for name, (kind, band) in _MAGNITUDES.items()
    for part, column in (("flux", "FLUX"), ("ivar", "FLUX_IVAR"), ("raw", "MAG"), ("err", "MAGERR"))
}
_SPECTRA = Layout(
    "spAll or specObj",
    {"z": "Z_NOQSO", "target": "BOSS_TARGET1", "sigma": "VDISP|velDisp"},
    {
        **sloan.SPECTRUM_FIELDS,
        "ra": "PLUG_RA|RA",
        "dec": "PLUG_DEC|DEC",
        "sigma_err": "VDISP_ERR|velDispErr",
        "sigma_lnl": "VDISP_LNL",
        "zwarning": "ZWARNING_NOQSO",
        "class": "CLASS_NOQSO",
        "best_class": "CLASS",
        "primary": "SPECPRIMARY|sciencePrimary",
        "chunk": "CHUNK",
        "re_major_arcsec": "THETA_DEV[3]|deVRad_i",
        "axis_ratio": "AB_DEV[3]|deVAB_i",
        **{f"extinction_{b}": f"EXTINCTION[{_BANDS.index(b)}]|extinction_{b}" for b in "griz"},
        **_PHOTOMETRY,
    },
    text=("id", "class", "best_class", "chunk"),
    as_stored=("target", "sigma_lnl"),
)


class BossConfig(SurveyConfig):
    target_bit: int = Field(1, ge=0, le=62, description="Of BOSS_TARGET1: 1 is CMASS, 0 is LOWZ.")
    colour_cuts: bool = Field(True, description="Apply the CMASS cuts to the final photometry.")


class Boss(Survey[BossConfig]):
    """BOSS CMASS: spAll, specObj or spec-*.fits."""

    config_type = BossConfig
    citations = ("Dawson et al. 2013",)

    def read(self, files: Sequence[Path]) -> Sample:
        [table] = read_layouts(files, [_SPECTRA], self.config).values()
        raw = {str(name): each.values for name, each in table.items()}
        kept = (
            "ra",
            "dec",
            "z",
            "zwarning",
            "class",
            "primary",
            "chunk",
            *self.config.extra_columns,
        )
        columns = {
            name: raw[name] for name in (*kept, "re_major_arcsec", "axis_ratio") if name in raw
        }
        target = raw["target"]
        if target.dtype.kind == "U":  # a column with blanks
            target = np.where(np.strings.isdigit(target), target, "0")
        columns |= {"id": sloan.spectrum_ids(table), "target": target.astype(np.int64)}
        sample = Sample(xr.Dataset()).assign(**columns | _dispersions(raw) | _magnitudes(raw))
        has_sigma = np.isfinite(sample.catalog["sigma"].values)
        if "sigma_lnl" in raw:
            curves = _curves(raw["sigma_lnl"], table.attrs["source"])
            sample = replace(sample, catalog=sample.catalog.assign(sigma_lnl=curves))
            has_sigma |= np.isfinite(curves.values[:, 0])
        if "mag_i" in sample.catalog and "extinction_i" not in raw:
            sample = sample.noted("No EXTINCTION was given, so the magnitudes are not dereddened.")
        return sample.assign(has_sigma=has_sigma.astype(np.int8))

    def derive(self, sample: Sample) -> Sample:
        return replace(sample, catalog=CmassColours.with_columns(with_sizes(sample.catalog)))

    def selection(self) -> SelectionFunction:
        cmass = self.config.colour_cuts and self.config.target_bit == 1
        return Cuts(
            Flag("target", "&", (1 << self.config.target_bit,)),
            Flag("primary", "==", (1,)),
            Flag("chunk", "!=", ("boss1", "boss2")),
            Flag("zwarning", "==", (0,)),
            Flag("class", "==", ("GALAXY",)),
            CmassColours.FIBRE,
            *(CmassColours().terms if cmass else ()),
            Flag("has_sigma", "==", (1,)),
        )

    def native(self, mock: xr.Dataset, rng: np.random.Generator) -> dict[str, xr.Dataset]:
        fields = {name: mock[name] for name in ("z", "sigma", "sigma_err", "sigma_lnl")}
        fields |= {"re_major_arcsec": mock["re_arcsec"] / 0.8}
        for name in mock.keys() & _MAGNITUDES.keys():
            flux = 10 ** (0.4 * (NANOMAGGY - mock[name] - 0.1))
            error = mock[f"{str(name).removesuffix('_model')}_err"] * flux * np.log(10) / 2.5
            fields |= {f"{name}_flux": flux, f"{name}_ivar": error**-2}
        good = {"target": 2, "zwarning": 0, "class": "GALAXY", "primary": 1, "chunk": "boss7"}
        good |= {"axis_ratio": 0.64, **{f"extinction_{band}": 0.1 for band in "gri"}}
        ids = np.arange(1, mock.sizes["galaxy"] + 1)
        return {"spAll.fits": _SPECTRA.table(id=ids, **dict(sorted(fields.items())), **good)}


def _dispersions(raw: dict[str, np.ndarray]) -> dict[str, Floats]:
    if "sigma_err" not in raw:
        raise InputError("boss needs VDISP_ERR too, to tell measurements from failures.")
    sigma, error = sloan.measured_sigma(raw["sigma"], raw["sigma_err"])
    # A best fit of 0 km/s is data, unless it is only the blank of a star's or quasar's row.
    zero = (raw["sigma"] == 0) & (raw.get("best_class", "GALAXY") == "GALAXY")
    zero &= raw["sigma_err"] != _NOTHING_FITTED
    error = np.where(zero & (raw["sigma_err"] > 0), raw["sigma_err"], error)
    return {"sigma": np.where(zero, 0.0, sigma), "sigma_err": error}


def _curves(stored: Floats, source: str) -> xr.DataArray:
    """ln L with its peak at 0. The pipeline leaves zeros where it has no curve."""
    if stored.shape[1:] != SIGMA_GRID.shape:
        raise InputError(f"{source}: VDISP_LNL should have {len(SIGMA_GRID)} values a row.")
    peak = np.where(stored.any(axis=1), stored.max(axis=1), np.nan)
    return xr.DataArray(
        stored - peak[:, None], {"sigma_grid": SIGMA_GRID}, ("galaxy", "sigma_grid")
    )


def _magnitudes(raw: dict[str, np.ndarray]) -> dict[str, Floats]:
    """Dereddened; from the fluxes where there are any, since the catalogue's own are asinh."""
    columns = {}
    for name, (kind, band) in _MAGNITUDES.items():
        if f"{name}_flux" in raw:
            flux, ivar = raw[f"{name}_flux"], raw.get(f"{name}_ivar")
            error = None
            if ivar is not None:
                flux = np.where(ivar > 0, flux, np.nan)
                error = magnitude_error(flux, np.where(ivar > 0, ivar, np.nan) ** -0.5)
            value = magnitude(flux, NANOMAGGY)
        elif f"{name}_raw" in raw:
            value, error = raw[f"{name}_raw"], raw.get(f"{name}_err")
        else:
            continue
        columns[name] = value - raw.get(f"extinction_{band}", 0)
        if error is not None and "MODEL" in kind:
            columns[f"{name}_err"] = error
    return columns
