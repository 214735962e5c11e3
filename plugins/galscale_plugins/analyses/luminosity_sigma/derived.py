"""From the fits to the red sequence's corrected relation, its trends and beta."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import xarray as xr

from galscale import Fit, Floats, derived_from
from galscale_plugins.analyses.luminosity_sigma import cmass
from galscale_plugins.analyses.luminosity_sigma.aperture import EXPONENTS, Aperture
from galscale_plugins.analyses.luminosity_sigma.config import LuminositySigmaConfig
from galscale_plugins.analyses.luminosity_sigma.trends import Trend, honest_errors
from galscale_plugins.models.deconvolution.model import LINE

_DRAWS = 20_000
_SIMULATIONS = 500


@dataclass(frozen=True)
class Summariser:
    config: LuminositySigmaConfig
    slices: xr.Dataset
    """`z`, and any `modulus`, which takes apparent to absolute magnitudes."""
    aperture: Aperture | None
    z_pivot: float

    def table(self, fits: Mapping[str, Fit]) -> xr.Dataset:
        """The slices, each with its median and sd of every quantity."""
        rows = [self._quantities(fit, index) for index, fit in enumerate(fits.values())]
        columns = {
            name + end: ("slice", [derived_from(row[name])[key] for row in rows])
            for name in rows[0]
            for end, key in (("", "value"), ("_sd", "sd"))
        }
        converged = [fit.converged for fit in fits.values()]
        return self.slices.assign(columns).assign(converged=("slice", np.array(converged, np.int8)))

    def _quantities(self, fit: Fit, index: int) -> dict[str, Floats]:
        config, row = self.config, self.slices.isel(slice=index)
        names = (f"{key}_{name}" for name in config.component for key in LINE)
        found = {name: fit.posterior[name].values.ravel() for name in names}
        c1, c2 = list(found.values())[:2]
        if self.aperture:
            level, slope = self.aperture.shifts(row["z"].values)
            found |= {"c1_corrected": (c1 := c1 + level), "c2_corrected": (c2 := c2 + slope)}
        if "modulus" in row:  # eq. 34
            brighter = config.mag_pivot - float(row["modulus"]) - config.abs_mag_pivot
            found["zero_point"] = 2.5 + c1 - c2 * brighter
        return found

    def quoted(self, table: xr.Dataset) -> xr.Dataset:
        """The slices that go into means and trends."""
        z, used = table["z"].values, table["converged"].values > 0
        if self.config.published and self.config.population == "cmass":
            used &= (z >= cmass.QUOTED_RANGE[0]) & (z <= cmass.QUOTED_RANGE[1])
        return table.isel(slice=used) if used.any() else table

    def trends(self, table: xr.Dataset) -> dict[str, Trend]:
        table = self.quoted(table)
        dz = table["z"].values - self.z_pivot
        names = [str(k) for k in table if f"{k}_sd" in table and k not in ("a", "b")]
        return {
            k: Trend.of(dz, table[k].values, table[f"{k}_sd"].values, self.config.published)
            for k in names
        }

    def derived(
        self, table: xr.Dataset, unbinned: Fit | None, rng: np.random.Generator
    ) -> Iterator[tuple[str, dict[str, float]]]:
        trends, first = self.trends(table), next(iter(self.config.component))
        if unbinned and not self.config.published:
            slope, scatter = (unbinned.posterior[f"{k}_{first}"].values.ravel() for k in LINE[1:])
        else:
            means = (trends[f"{key}_{first}"] for key in LINE[1:])
            slope, scatter = (t.mean + t.mean_sd * _centred(_DRAWS, rng) for t in means)
        yield "c2_rs", derived_from(slope)
        yield "scatter_rs", derived_from(scatter)
        yield "beta_raw", _beta(slope)
        if self.aperture:
            doubt = self.aperture.b_sd * _centred(len(slope), rng)

            def corrected(exponent: float) -> Floats:
                assert self.aperture
                shift = self.aperture.shifts(np.array(self.z_pivot), exponent)[1]
                return np.asarray(slope + shift + exponent * doubt)

            yield "c2_rs_corrected", derived_from(own := corrected(self.config.aperture_exponent))
            yield "beta", _beta(own)
            yield from ((f"beta_exponent_{each}", _beta(corrected(each))) for each in EXPONENTS)
        if trend := trends.get("zero_point"):
            yield "zero_point", {"value": trend.value, "sd": trend.value_sd}
            if trend.slope_sd:
                yield "zero_point_z", {"value": trend.slope, "sd": trend.slope_sd}
        yield "scatter_resolution", _resolution(table, float(np.median(scatter)), rng)

    def passive(self, table: xr.Dataset) -> dict[str, float] | None:
        """The zero point's trend if galaxies only fade, and how much worse than a line it fits."""
        trends, table = self.trends(table), self.quoted(table)
        if self.config.fading is None or "zero_point" not in table or table.sizes["slice"] < 3:
            return None
        first = next(iter(self.config.component))
        slope = trends.get("c2_corrected", trends[f"c2_{first}"]).mean * self.config.fading
        dz, values = table["z"].values - self.z_pivot, table["zero_point"].values
        errors = honest_errors(dz, values, table["zero_point_sd"].values, self.config.published)
        rest = Trend.of(dz, values - slope * dz, errors)
        return {"value": rest.mean, "slope": slope, "delta_chi2": rest.delta_chi2}


def _centred(size: int, rng: np.random.Generator) -> Floats:
    draws = rng.normal(size=size)
    return np.asarray((draws - np.median(draws)) / draws.std())


def _beta(slope: Floats) -> dict[str, float]:
    """Eq. 35. The error is propagated to first order, since beta's own draws may cross infinity."""
    value, sd = derived_from(slope).values()
    return {"value": -0.4 / value, "sd": 0.4 * sd / value**2} if value else {"value": 0, "sd": 0}


def _resolution(table: xr.Dataset, scatter: float, rng: np.random.Generator) -> dict[str, float]:
    """Section 7.2.2: the scatter recovered from simulations of a typical slice, and its sd."""
    count, error = int(table["galaxies"].median()), float(table["error_dex"].median())
    variances = (scatter**2 + error**2) * rng.chisquare(count - 1, _SIMULATIONS) / (count - 1)
    return derived_from(np.sqrt(np.maximum(variances - error**2, 0)))
