"""Quiescent GAMA DR4 galaxies with Sersic fits, selected as in Liu et al. (2025)."""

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
    LowerLimit,
    Sample,
    SelectionFunction,
    UpperLimit,
    match_keys,
    read_layouts,
    take_rows,
)
from galscale_plugins.observables.magnitudes import JANSKY, magnitude
from galscale_plugins.observables.sizes import kpc_per_arcsec, with_sizes
from galscale_plugins.selections.flux_limited import FluxLimitedConfig, FluxLimitedSurvey

# The range of RA and of Dec, in degrees.
_FIELDS = {
    "G09": (129.0, 141.0, -2, 3),
    "G12": (174.0, 186.0, -3, 2),
    "G15": (211.5, 223.5, -2, 3),
    "G23": (339.0, 351.0, -35, -30),
}
_FAILED_INDEX, _FAILED_MAGNITUDE = 20, 100
_LAYOUTS = (
    Layout(
        "science catalogue",
        {"id": "uberID", "ra": "RAcen", "dec": "Deccen", "z": "Z", "nq": "NQ", "flux_r": "flux_rt"},
        {name: name for name in ("cataid", "uberclass", "duplicate", "mask", "starmask")},
    ),
    Layout(
        "masses", {"id": "uberID", "log_mstar_gama": "logmstar"}, {"log_mstar_err": "dellogmstar"}
    ),
    Layout("line table", {"cataid": "CATAID", "dn4000": "D4000N"}, {"best": "IS_BEST"}),
    Layout(
        "Sersic table",
        {
            "cataid": "CATAID",
            "re_major_arcsec": "GALRE_r",
            "ellipticity": "GALELLIP_r",
            "sersic_n": "GALINDEX_r",
            "mag_r_sersic": "GALMAG_r",
        },
        {"sersic_n_err": "GALINDEXERR_r", "re_major_arcsec_err": "GALREERR_r"},
    ),
)


class GamaKidsConfig(FluxLimitedConfig):
    fields: tuple[str, ...] = Field(("G09", "G12", "G15"), description="G23 is shallower.")
    dn4000_min: float = Field(1.5, description="Quiescent galaxies lie above this.")
    mag_max: float = Field(19.65, description="On the ProFound r magnitude.")


class GamaKids(FluxLimitedSurvey[GamaKidsConfig]):
    """GAMA DR4: the science catalogue, masses, Dn4000 and a Sersic table."""

    config_type = GamaKidsConfig
    citations = ("Driver et al. 2022", "Bellstedt et al. 2020", "Taylor et al. 2011")
    magnitude, paper = "mag_r", "liu2025"

    def read(self, files: Sequence[Path]) -> Sample:
        tables = read_layouts(files, _LAYOUTS, self.config)
        if "science catalogue" not in tables:
            raise InputError("gama-kids needs the science catalogue too: gkvScienceCatv02.fits.")
        raw = {str(name): each.values for name, each in tables.pop("science catalogue").items()}
        notes = []
        for name, table in tables.items():
            if "best" in table:  # one row a spectrum
                table = table.isel(galaxy=table["best"].values == 1).drop_vars("best")
            key, label = ("id", "uberID") if "id" in table else ("cataid", "CATAID")
            if key not in raw:
                raise InputError(f"Joining the {name} needs {label} in the science catalogue.")
            ours, theirs = (
                each if key == "id" else np.nan_to_num(each).astype(int)
                for each in (raw[key], table[key].values)
            )
            rows = match_keys(ours, theirs, label, table.attrs["source"])
            notes.append(
                f"{(rows < 0).sum():,} of {len(rows):,} sources have no row in the {name}."
            )
            raw = take_rows(table, rows) | raw
        raw["mag_r"] = magnitude(raw.pop("flux_r"), JANSKY)
        raw["field"] = _field_of(raw["ra"], raw["dec"])
        if "ellipticity" in raw:
            raw["axis_ratio"] = 1 - raw.pop("ellipticity")
            fitted = (raw["sersic_n"] > 0) & (raw["sersic_n"] < _FAILED_INDEX)
            fitted &= raw["mag_r_sersic"] < _FAILED_MAGNITUDE
            for name in raw.keys() & {
                "re_major_arcsec",
                "sersic_n",
                "sersic_n_err",
                "mag_r_sersic",
            }:
                raw[name] = np.where(fitted, raw[name], np.nan)
        return Sample(xr.Dataset(), notes=tuple(notes)).assign(**raw)

    def derive(self, sample: Sample) -> Sample:
        sample = replace(sample, catalog=with_sizes(sample.catalog))
        catalog = sample.catalog
        if "log_mstar" in catalog or "log_mstar_gama" not in catalog:
            return sample
        mass = catalog["log_mstar_gama"].where(catalog["log_mstar_gama"] > 0).values
        if "mag_r_sersic" not in catalog:
            note = "No Sersic magnitudes (mag_r_sersic) were given, so the masses are GAMA's own."
            return sample.assign(log_mstar=mass).noted(note)
        # GAMA's mass-to-light ratio, times the light of the Sersic model.
        return sample.assign(
            log_mstar=mass + 0.4 * (catalog["mag_r"] - catalog["mag_r_sersic"]).values
        )

    def selection(self) -> SelectionFunction:
        return Cuts(
            Flag("field", "==", self.config.fields),
            Flag("uberclass", "==", (1,)),
            *(Flag(name, "==", (0,)) for name in ("duplicate", "mask", "starmask")),
            LowerLimit("nq", 2, strict=True),
            LowerLimit("z", 0, strict=True),
            UpperLimit("mag_r", self.config.mag_max, strict=True),
            LowerLimit("dn4000", self.config.dn4000_min, strict=True),
            Flag("re_kpc", "known"),
            Flag("log_mstar", "known"),
        )

    def native(self, mock: xr.Dataset, rng: np.random.Generator) -> dict[str, xr.Dataset]:
        science, masses, lines, sersic = _LAYOUTS
        if "mag_r" not in mock:
            raise InputError("GAMA is flux-limited, but this mock has no magnitudes.")
        size, (west, east, south, north) = mock.sizes["galaxy"], _FIELDS["G09"]
        ids, radius = np.arange(1, size + 1), mock["re_kpc"] / kpc_per_arcsec(mock["z"].values)
        source = {"ra": rng.uniform(west, east, size), "dec": rng.uniform(south, north, size)}
        source |= {"z": mock["z"].values, "flux_r": 10 ** (0.4 * (JANSKY - mock["mag_r"].values))}
        good = {"nq": 4, "uberclass": 1, "duplicate": 0, "mask": 0, "starmask": 0}
        mass = {"log_mstar_gama": mock["log_mstar"], "log_mstar_err": mock["log_mstar_err"]}
        fit = {"sersic_n": mock["sersic_n"], "mag_r_sersic": mock["mag_r"], "ellipticity": 0.36}
        return {
            "gkvScienceCat.fits": science.table(id=ids, cataid=ids, **source, **good),
            "StellarMassesGKV.fits": masses.table(id=ids, **mass),
            "GaussFitSimple.fits": lines.table(cataid=ids, dn4000=1.9, best=1),
            "SersicCat.fits": sersic.table(cataid=ids, re_major_arcsec=radius / 0.8, **fit),
        }


def _field_of(ra: Floats, dec: Floats) -> np.ndarray:
    inside = [(ra >= a) & (ra <= b) & (dec >= c) & (dec <= d) for a, b, c, d in _FIELDS.values()]
    return np.select(inside, list(_FIELDS), "")
