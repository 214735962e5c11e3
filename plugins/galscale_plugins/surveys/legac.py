"""LEGA-C with UltraVISTA, selected as in Cannarozzo et al. (2020)."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import xarray as xr
from pydantic import Field

from galscale import (
    Cuts,
    Flag,
    InputError,
    Layout,
    LowerLimit,
    Sample,
    SelectionFunction,
    UpperLimit,
    Weight,
    match_keys,
    read_layouts,
    take_rows,
)
from galscale_plugins.observables.aperture import with_sigma_e
from galscale_plugins.observables.magnitudes import magnitude
from galscale_plugins.observables.sizes import kpc_per_arcsec, with_sizes
from galscale_plugins.selections.flux_limited import FluxLimitedConfig, FluxLimitedSurvey

_LARGEST_SIGMA = 1000
_ULTRAVISTA_ZERO_POINT = 25.0
_MEASURED = {
    "id": "OBJECT|[MMS2013]|ID",
    "z": "Z_SPEC|Z",
    "sigma": "SIGMA_STARS_PRIME|SIGMA_STARS|sigma*",
    "sigma_err": "SIGMA_STARS_PRIME_ERR|SIGMA_STARS_ERR|e_sigma*",
}
_OTHERS = {
    "ra": "RAJ2000|RA",
    "dec": "DECJ2000|DEJ2000|DEC",
    "ew_oii": "OII_3727_EW|EWOII3727",
    "primary": "f_primary|Fprim|FLAG_PRIMARY|PRIMARY",
    "signal_to_noise": "SN|S/N",
    "scor": "SCOR",
    "tcor": "TCOR",
    "re_major_arcsec": "SERSIC_RE",
    "axis_ratio": "SERSIC_Q",
    "sersic_n": "SERSIC_N",
}
_BAD_IF_SET = ("f_ppxf", "f_z", "f_spec", "f_int", "flag_spec", "flag_morph")
_FLAGS = {name: name for name in _BAD_IF_SET}
_LAYOUTS = (
    Layout("DR2", {**_MEASURED, "use": "f_use|Use"}, _OTHERS | _FLAGS),
    Layout("DR3", _MEASURED, _OTHERS | _FLAGS),
    Layout("UltraVISTA photometry", {"id": "id", "flux_ks": "Ks_tot"}),
    Layout("UltraVISTA masses", {"id": "id", "log_mstar": "lmass"}, {"chi2": "chi2"}),
)


class LegacConfig(FluxLimitedConfig):
    ew_oii_min: float = Field(-5.0, description="In Angstrom; emission is negative.")
    emission: Literal["negative", "positive"] | None = Field(
        None,
        description="The sign of emission in the file. Default: negative in DR2, positive in DR3.",
        examples=["positive"],
    )
    mag_max: float = Field(20.36, description="On the total Ks magnitude.")
    aperture_factor: float = Field(1.05, gt=0, description="sigma_e over the catalogue's sigma.")
    log_mstar_err: float = Field(0.1, ge=0, description="Assumed, as UltraVISTA gives no errors.")


class Legac(FluxLimitedSurvey[LegacConfig]):
    """LEGA-C DR2 or DR3, with UltraVISTA's photometry and masses."""

    config_type = LegacConfig
    citations = ("van der Wel et al. 2016", "Straatman et al. 2018", "Muzzin et al. 2013")
    magnitude, lowest_limit = "mag_ks", 10.5

    def read(self, files: Sequence[Path]) -> Sample:
        tables = read_layouts(files, _LAYOUTS, self.config)
        if len(releases := tables.keys() & {"DR2", "DR3"}) != 1:
            raise InputError("legac needs the catalogue of one release: DR2 or DR3.")
        spectra = tables.pop(release := releases.pop())
        raw = {str(name): each.values for name, each in spectra.items()}
        notes = [f"Read as LEGA-C {release}."]
        for name, table in tables.items():
            rows = match_keys(raw["id"], table["id"].values, "id", table.attrs["source"])
            notes.append(f"{(rows < 0).sum():,} of {len(rows):,} spectra have no row in {name}.")
            raw = take_rows(table, rows) | raw
        sigma, error = raw["sigma"], raw["sigma_err"]
        good = (sigma > 0) & (sigma < _LARGEST_SIGMA) & (error > 0) & (error < _LARGEST_SIGMA)
        raw["sigma"], raw["sigma_err"] = np.where(good, [sigma, error], np.nan)
        raw["bad_flags"] = sum(
            (raw.pop(k) > 0 for k in _BAD_IF_SET if k in raw), np.zeros(len(good), int)
        )
        raw.setdefault("use", np.ones(len(good)))
        if "ew_oii" in raw:
            raw["ew_oii"] = self._emission_negative(raw["ew_oii"], release, spectra.attrs["source"])
        if "flux_ks" in raw:
            raw["mag_ks"] = magnitude(raw.pop("flux_ks"), _ULTRAVISTA_ZERO_POINT)
        if "log_mstar" in raw:
            fitted = (raw.pop("chi2", 0) >= 0) & (raw["log_mstar"] > 0)
            raw["log_mstar"] = np.where(fitted, raw["log_mstar"], np.nan)
            raw["log_mstar_err"] = np.full(len(good), self.config.log_mstar_err)
        if "scor" in raw or "tcor" in raw:
            raw["weight"] = raw["scor" if "scor" in raw else "tcor"]
            if "scor" not in raw:
                notes.append("The weights are Tcor, which may hold a volume term beside 1 / P(Ks).")
        if "ew_oii" in raw:
            raw["ew_oii"] = _shared_width(raw)
        return Sample(xr.Dataset(), notes=tuple(notes)).assign(**raw)

    def _emission_negative(self, widths: np.ndarray, release: str, source: str) -> np.ndarray:
        sign = self.config.emission or ("negative" if release == "DR2" else "positive")
        widths = widths if sign == "negative" else -widths
        known = widths[np.isfinite(widths)]
        # Nothing absorbs at [OII], so a mostly positive column has the wrong sign.
        if not self.config.emission and len(known) >= 5 and np.median(known) > 1:
            raise InputError(
                f"{source}: emission should be {sign} in LEGA-C {release}, but most of its [OII] "
                "widths are not. Say which it is with --set emission=negative or positive."
            )
        return widths

    def derive(self, sample: Sample) -> Sample:
        catalog = with_sigma_e(with_sizes(sample.catalog), self.config.aperture_factor)
        return replace(sample, catalog=catalog)

    def selection(self) -> SelectionFunction:
        return Cuts(
            Flag("primary", "==", (1,)),
            Flag("use", "==", (1,)),
            Flag("bad_flags", "==", (0,)),
            Flag("sigma", "known"),
            UpperLimit("mag_ks", self.config.mag_max, strict=True),
            LowerLimit("ew_oii", self.config.ew_oii_min, keep_missing=True),
            Weight("weight"),
        )

    def finish(self, sample: Sample) -> Sample:
        catalog = sample.catalog
        quality = catalog.get("signal_to_noise", 1 / catalog["sigma_err"]).fillna(0).values
        order = np.argsort(-quality, kind="stable")
        best = np.zeros(len(sample), bool)
        best[order[np.unique(catalog["id"].values[order], return_index=True)[1]]] = True
        return super().finish(sample.cut([("best spectrum of its galaxy", best)]))

    def native(self, mock: xr.Dataset, rng: np.random.Generator) -> dict[str, xr.Dataset]:
        release, _, photometry, masses = _LAYOUTS
        ids, factor = np.arange(1, mock.sizes["galaxy"] + 1), self.config.aperture_factor
        spectra = {f"sigma{end}": mock[f"sigma_e{end}"] / factor for end in ("", "_err")}
        spectra["re_major_arcsec"] = mock["re_kpc"] / kpc_per_arcsec(mock["z"].values)
        good = {"use": 1, "primary": 1, "ew_oii": -1.0, "axis_ratio": 1.0}
        flux = 10 ** (0.4 * (_ULTRAVISTA_ZERO_POINT - mock["mag_ks"]))
        return {
            "legaCdr2.fits": release.table(
                id=ids, z=mock["z"], scor=mock["weight"], **spectra, **good
            ),
            "UVISTA.csv": photometry.table(id=ids, flux_ks=flux),
            "UVISTA_BC03.csv": masses.table(id=ids, log_mstar=mock["log_mstar"]),
        }


def _shared_width(raw: dict[str, np.ndarray]) -> np.ndarray:
    """Each galaxy's EW from its best spectrum that has one, so that no repeat hides emission."""
    widths, galaxy = raw["ew_oii"], np.unique(raw["id"], return_inverse=True)[1]
    usable = np.isfinite(widths) & (raw["use"] == 1)
    order = np.argsort(np.nan_to_num(raw.get("signal_to_noise", -raw["sigma_err"])))
    best = np.full(galaxy.max() + 1, np.nan)
    best[galaxy[order[usable[order]]]] = widths[order[usable[order]]]
    return np.asarray(np.where(np.isnan(best[galaxy]), widths, best[galaxy]))
