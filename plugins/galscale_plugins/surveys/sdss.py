"""The SDSS main galaxy sample, selected as in Cannarozzo et al. (2020)."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import xarray as xr
from pydantic import Field

from galscale import (
    IMF_OFFSETS,
    Cuts,
    Flag,
    InputError,
    Layout,
    LowerLimit,
    Sample,
    SelectionFunction,
    UpperLimit,
    match_keys,
    match_on_sky,
    read_layouts,
    take_rows,
)
from galscale_plugins.observables import sloan
from galscale_plugins.observables.aperture import ApertureCorrection
from galscale_plugins.observables.sizes import kpc_per_arcsec, with_sizes
from galscale_plugins.selections.flux_limited import FluxLimitedConfig, FluxLimitedSurvey

_MAIN_SAMPLE = 64 | 128 | 256
_SAME_OBJECT_ARCSEC = 1.0
_TEXT = ("id", "object_id", "class", "instrument")
_MPA_KEYS = sloan.SPECTRUM_FIELDS | {"plate": "PLATE|PLATEID"}
_PHOTOMETRY = {
    "petro_r": "petroMag_r|PETROMAG[2]",
    "extinction_r": "extinction_r|EXTINCTION[2]",
    "re_major_arcsec": "deVRad_r|THETA_DEV[2]",
    "axis_ratio": "deVAB_r|AB_DEV[2]",
}
_LINES = {
    f"{part}_{line}": f"OII_{line}_{part}"
    for line in (3726, 3729)
    for part in ("flux", "cont", "eqw")
}
_MASSES = {f"mass_{level}": f"LGM_TOT_P{level}" for level in (16, 50, 84)}
_SPECTRA = Layout(
    "specObj",
    {"z": "Z", "sigma": "VDISP|velDisp", "sigma_err": "VDISP_ERR|velDispErr"},
    {
        **sloan.SPECTRUM_FIELDS,
        "object_id": "BESTOBJID",
        "ra": "PLUG_RA|ra",
        "dec": "PLUG_DEC|dec",
        "class": "CLASS",
        "zwarning": "ZWARNING",
        "primary": "SPECLEGACY|legacyPrimary|SPECPRIMARY|sciencePrimary",
        "target": "LEGACY_TARGET1",
        "instrument": "INSTRUMENT",
        "boss_target": "BOSS_TARGET1",
        **_PHOTOMETRY,
        **_LINES,
        **_MASSES,
    },
    _TEXT,
)
_INFO = Layout(
    "galSpecInfo",
    {"z": "Z", "sigma": "V_DISP", "sigma_err": "V_DISP_ERR"},
    {
        **_MPA_KEYS,
        "ra": "RA",
        "dec": "DEC",
        "zwarning": "Z_WARNING",
        "target": "PRIMTARGET",
        "reliable": "RELIABLE",
        **_PHOTOMETRY,
        **_LINES,
        **_MASSES,
    },
)
_JOINED = (
    Layout("galSpecLine", {"oii": "OII_3726_FLUX|OII_3726_EQW"}, _MPA_KEYS | _LINES),
    Layout("galSpecExtra", {"mass_50": "LGM_TOT_P50"}, _MPA_KEYS | _MASSES),
    Layout(
        "photometry",
        {"petro_r": _PHOTOMETRY["petro_r"]},
        {"object_id": "BESTOBJID|objID", "ra": "ra", "dec": "dec", **_PHOTOMETRY},
        _TEXT,
    ),
)


class SdssConfig(FluxLimitedConfig):
    z_min: float = Field(0.05, description="The lowest redshift.")
    z_max: float = Field(0.2, description="The highest redshift.")
    ew_oii_min: float = Field(-5.0, description="In Angstrom; emission is negative.")
    mag_max: float = Field(17.77, description="On the dereddened Petrosian r magnitude.")
    aperture_exponent: float = Field(0.066, description="sigma falls as radius to minus this.")


class Sdss(FluxLimitedSurvey[SdssConfig]):
    """SDSS main sample: specObj, SkyServer CSV or spec-*.fits, with MPA-JHU and photometry."""

    config_type = SdssConfig
    citations = ("Alam et al. 2015", "Strauss et al. 2002")
    magnitude, lowest_limit = "mag_r", 10.5

    def read(self, files: Sequence[Path]) -> Sample:
        tables = read_layouts(files, (_SPECTRA, _INFO, *_JOINED), self.config)
        main = next((name for name in ("specObj", "galSpecInfo") if name in tables), None)
        if main is None:
            raise InputError("sdss needs the spectra too: specObj, galSpecInfo or spec-*.fits.")
        spectra, notes = tables.pop(main), []
        if "boss_target" in spectra and "target" not in spectra:
            raise InputError(
                f"{spectra.attrs['source']} is not a file of this survey: it has BOSS_TARGET1 but "
                "no LEGACY_TARGET1. Use the survey boss."
            )
        columns = {str(name): each.values for name, each in spectra.items()}
        for name, table in tables.items():
            rows = (
                _photometry_rows(spectra, table) if name == "photometry" else _rows(spectra, table)
            )
            notes.append(f"{(rows < 0).sum():,} of {len(rows):,} spectra have no row in {name}.")
            columns = take_rows(table, rows) | columns
        if "petro_r" in columns and "extinction_r" not in columns:
            notes.append("No extinction_r was given, so mag_r is not dereddened.")
        if "eqw_3726" in columns and "cont_3726" not in columns:
            notes.append("No [OII] continuum was given, so ew_oii is the sum of the two _EQW.")
        columns["id"] = sloan.spectrum_ids(spectra)
        extras = {name: columns[name] for name in self.config.extra_columns if name in columns}
        return Sample(xr.Dataset(), notes=tuple(notes)).assign(**extras | _standard(columns))

    def derive(self, sample: Sample) -> Sample:
        catalog = with_sizes(sample.catalog)
        if "re_arcsec" not in catalog:
            return sample.noted("Without both deVRad_r and deVAB_r, there is no sigma_e.")
        corrected = ApertureCorrection(self.config.aperture_exponent).derive(catalog)
        return replace(sample, catalog=corrected)

    def selection(self) -> SelectionFunction:
        return Cuts(
            Flag("target", "&", (_MAIN_SAMPLE,)),
            Flag("primary", "==", (1,)),
            Flag("class", "==", ("GALAXY",)),
            Flag("zwarning", "==", (0, 16)),  # 16, many outliers, is often harmless
            Flag("sigma", "known"),
            LowerLimit("z", self.config.z_min),
            UpperLimit("z", self.config.z_max),
            UpperLimit("mag_r", self.config.mag_max, strict=True),
            LowerLimit("ew_oii", self.config.ew_oii_min),
        )

    def native(self, mock: xr.Dataset, rng: np.random.Generator) -> dict[str, xr.Dataset]:
        size, (lines, masses, photometry) = mock.sizes["galaxy"], _JOINED
        ids, radius = np.arange(1, size + 1), mock["re_kpc"] / kpc_per_arcsec(mock["z"].values)
        to_fibre = (radius / 1.5) ** self.config.aperture_exponent
        spectra = {"id": ids << 24, "object_id": ids, "z": mock["z"], "class": "GALAXY"}
        spectra |= {f"sigma{end}": mock[f"sigma_e{end}"] * to_fibre for end in ("", "_err")}
        mass, error = mock["log_mstar"] - IMF_OFFSETS["kroupa"], mock["log_mstar_err"]
        percentiles = dict(zip(_MASSES, (mass - error, mass, mass + error), strict=True))
        light = {"petro_r": mock["mag_r"] + 0.1, "extinction_r": 0.1, "axis_ratio": 0.64}
        no_lines = {name: float("cont" in name) for name in _LINES}
        return {
            "specObj.fits": _SPECTRA.table(**spectra, zwarning=0, primary=1, target=64),
            "galSpecLine.fits": lines.table(id=ids << 24, **no_lines),
            "galSpecExtra.fits": masses.table(id=ids << 24, **percentiles),
            "photometry.csv": photometry.table(
                object_id=ids, re_major_arcsec=radius / 0.8, **light
            ),
        }


def _rows(spectra: xr.Dataset, table: xr.Dataset) -> np.ndarray:
    """By id, and failing that by plate, MJD and fibre, which also hold between releases."""
    source, rows = table.attrs["source"], np.full(spectra.sizes["galaxy"], -1)
    if "id" in spectra and "id" in table:
        rows = match_keys(spectra["id"].values, table["id"].values, "SPECOBJID", source)
    spare = np.flatnonzero(np.bincount(rows + 1, minlength=table.sizes["galaxy"] + 1)[1:] == 0)
    if len(lost := np.flatnonzero(rows < 0)) and len(spare):
        ours, theirs = (
            sloan.spectrum_keys(t.isel(galaxy=r)) for t, r in ((spectra, lost), (table, spare))
        )
        useful = np.isin(theirs, ours)
        again = match_keys(ours, theirs * useful, "plate, MJD and fibre key", source)
        rows[lost] = np.append(spare, -1)[again]
    return rows


def _photometry_rows(spectra: xr.Dataset, table: xr.Dataset) -> np.ndarray:
    source = table.attrs["source"]
    if "object_id" in spectra and "object_id" in table:
        return match_keys(spectra["object_id"].values, table["object_id"].values, "objID", source)
    return match_on_sky(spectra, table, _SAME_OBJECT_ARCSEC)


def _standard(raw: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    kept = ("id", "ra", "dec", "z", "re_major_arcsec", "axis_ratio")
    columns = {
        name: raw[name] for name in (*kept, "target", "primary", "class", "zwarning") if name in raw
    }
    columns["sigma"], columns["sigma_err"] = sloan.measured_sigma(raw["sigma"], raw["sigma_err"])
    boss = raw["instrument"] == "BOSS" if "instrument" in raw else np.zeros(len(raw["z"]), bool)
    columns["fibre_radius"] = np.where(boss, 1.0, 1.5)
    if "petro_r" in raw:
        columns["mag_r"] = raw["petro_r"] - raw.get("extinction_r", 0)
    reliable = np.where(raw.get("reliable", 1) == 0, np.nan, 1)
    if (width := _doublet_width(raw)) is not None:
        columns["ew_oii"] = width * reliable
    if "mass_50" in raw:
        low, middle, high = (raw.get(name, raw["mass_50"]) for name in _MASSES)
        known = np.where((middle > 0) & (low > 0), reliable, np.nan)
        columns["log_mstar"] = middle * known + IMF_OFFSETS["kroupa"]
        if "mass_16" in raw and "mass_84" in raw:
            columns["log_mstar_err"] = (high - low) / 2 * known
    return columns


def _doublet_width(raw: dict[str, np.ndarray]) -> np.ndarray | None:
    """EW([OII]). MPA-JHU's own widths are band integrals, which are wrong for a blend."""
    lines = (3726, 3729)
    if all(f"{part}_{line}" in raw for part in ("flux", "cont") for line in lines):
        continuum = (np.where(raw[f"cont_{n}"] > 0, raw[f"cont_{n}"], np.nan) for n in lines)
        return np.asarray(
            -sum(raw[f"flux_{n}"] / each for n, each in zip(lines, continuum, strict=True))
        )
    if all(f"eqw_{line}" in raw for line in lines):
        return np.asarray(raw["eqw_3726"] + raw["eqw_3729"])
    return None
