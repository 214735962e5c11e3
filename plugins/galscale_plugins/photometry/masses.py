"""Stellar masses from the user's own population fits, moved to the Sersic model's light."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr

from galscale import Floats, InputError, find_column, require_column, source_of
from galscale_plugins.observables.sizes import kpc_per_arcsec
from galscale_plugins.photometry.config import SOLAR_MAGNITUDES, PhotometryConfig
from galscale_plugins.photometry.listing import Listed

_PC_PER_ARCSEC_KPC = 1e3 * 180 * 3600 / np.pi
_POSSIBLE = (4, 14)


@dataclass(frozen=True)
class Masses:
    """Each is `log_mass` for a galaxy of apparent `magnitude`, or else for the whole model."""

    log_mass: Floats
    error: Floats
    magnitude: Floats | None

    @classmethod
    def of(cls, listed: Listed, config: PhotometryConfig) -> Self | None:
        table, where = listed.table, source_of(listed.table)
        ratio, mass = (
            _measured(listed, "mass_to_light", 0.01, 100),
            _measured(listed, "log_mstar", *_POSSIBLE),
        )
        if ratio and mass:
            raise InputError(f"{where} has both mass_to_light and log_mstar. Keep one.")
        if ratio:
            if not find_column(table, "k_correction"):
                raise InputError(
                    f"{where}: mass_to_light needs a column k_correction, in magnitudes, to get "
                    "rest-frame light. Give 0 if the ratio already allows for it."
                )
            if (sun := config.abs_mag_sun or SOLAR_MAGNITUDES.get(listed.band)) is None:
                raise InputError(f"Give the Sun's magnitude in {listed.band}, as abs_mag_sun.")
            z, value = listed.numbers("z"), np.where(ratio[0] > 0, ratio[0], np.nan)
            modulus = 5 * np.log10(kpc_per_arcsec(z) * _PC_PER_ARCSEC_KPC * (1 + z) ** 2 / 10)
            magnitude = sun + modulus + listed.numbers("k_correction")
            return cls(np.log10(value), ratio[1] / value / np.log(10), magnitude)
        if not mass:
            return None
        if config.mass_of_sersic:
            return cls(*mass, None)
        flux, stated = listed.numbers("flux_ref"), listed.numbers("mag_ref")
        zero = np.array([listed.listings[own[0]].zero_point for own in listed.rows.values()])
        of_flux = zero - 2.5 * np.log10(np.where(flux > 0, flux, np.nan))
        if np.isnan(magnitude := np.where(np.isnan(stated), of_flux, stated)).all():
            raise InputError(
                f"{where}: say which light the masses refer to, with a column mag_ref, or flux_ref "
                "in the image's units. If it is this Sersic model's, --set mass_of_sersic=true."
            )
        return cls(*mass, _typical(listed, "the reference magnitude", magnitude, 5, 35))

    def added_to(self, fits: xr.Dataset, band: str) -> xr.Dataset:
        def column(name: str) -> Floats:
            return fits[name].values if name in fits else np.full(len(self.error), np.nan)

        parts: list[tuple[Floats, Floats | float]]
        if self.magnitude is None:
            parts = [
                (0 * column("sersic_n"), 0.0),
                (column("log_share10"), column("log_share10_err")),
            ]
            shared = column("cov_log_share10_gamma10")
        else:
            parts = [
                (0.4 * (self.magnitude - column(name)), 0.4 * column(f"{name}_err"))
                for name in (f"mag_{band}", f"mag_{band}_10kpc")
            ]
            shared = -0.4 * column(f"cov_mag_{band}_10kpc_gamma10")
        columns: dict[str, Floats] = {}
        for name, (gain, doubt) in zip(("log_mstar", "log_m10"), parts, strict=True):
            columns |= {name: self.log_mass + gain, f"{name}_err": np.hypot(self.error, doubt)}
        columns["cov_log_m10_gamma10"] = shared
        total = columns["log_mstar"]
        sound = (total > _POSSIBLE[0]) & (total < _POSSIBLE[1]) & ~np.isnan(columns["log_m10_err"])
        return fits.assign({k: ("galaxy", np.where(sound, v, np.nan)) for k, v in columns.items()})


def _measured(listed: Listed, name: str, low: float, high: float) -> tuple[Floats, Floats] | None:
    """A value and its error; from percentiles, by eqs. 1 and 2 of Cannarozzo et al. (2020)."""
    table = listed.table
    error: Floats
    if find_column(table, f"{name}_p16") or find_column(table, f"{name}_p84"):
        below, above = (listed.numbers(require_column(table, f"{name}_p{p}")) for p in (16, 84))
        value, error = np.mean([above, below], axis=0), np.std([above, below], axis=0)
    elif np.isnan(listed.numbers(name)).all():
        return None
    elif find_column(table, f"{name}_err"):
        value, error = listed.numbers(name), np.abs(listed.numbers(f"{name}_err"))
    else:
        raise InputError(
            f"{source_of(table)}: {name} needs {name}_err, or {name}_p16 and {name}_p84. It is "
            "usually the largest error on the collar's mass."
        )
    return _typical(listed, name, value, low, high), error


def _typical(listed: Listed, name: str, values: Floats, low: float, high: float) -> Floats:
    if (odd := np.flatnonzero((values < low) | (values > high))).size:
        raise InputError(
            f"{source_of(listed.table)}: {name} of {list(listed.rows)[odd[0]]} is "
            f"{values[odd[0]]:.4g}, not {low} to {high}. Check its unit, or leave it blank."
        )
    return values
