"""The CMASS target cuts, on dereddened magnitudes."""

import xarray as xr

from galscale import LowerLimit, SelectionFunction, Term, UpperLimit


class CmassColours(SelectionFunction):
    """The colour, magnitude and star-galaxy cuts of BOSS CMASS."""

    FIBRE = UpperLimit("mag_i_fiber2", 21.5, strict=True)

    @staticmethod
    def with_columns(catalog: xr.Dataset) -> xr.Dataset:
        """The colours and sliding limits that the cuts refer to, as far as they can be had."""
        if not all(name in catalog for name in ("mag_g", "mag_r", "mag_i_model")):
            return catalog
        g, r, i = (catalog[name].variable for name in ("mag_g", "mag_r", "mag_i_model"))
        d_perp = (r - i) - (g - r) / 8
        columns = {"r_minus_i": r - i, "d_perp": d_perp, "mag_i_max": 19.86 + 1.6 * (d_perp - 0.8)}
        columns["mag_i_psf_min"] = i + 0.2 + 0.2 * (20 - i)
        if "mag_z" in catalog:
            z = catalog["mag_z"].variable
            columns["mag_z_psf_min"] = z + 9.125 - 0.46 * z
        return catalog.assign(columns)

    @property
    def terms(self) -> tuple[Term, ...]:
        return (
            LowerLimit("d_perp", 0.55, strict=True),
            UpperLimit("mag_i", "mag_i_max", strict=True),
            LowerLimit("mag_i", 17.5, strict=True),
            UpperLimit("mag_i", 19.9, strict=True),
            UpperLimit("r_minus_i", 2, strict=True),
            LowerLimit("mag_i_psf", "mag_i_psf_min", strict=True),
            LowerLimit("mag_z_psf", "mag_z_psf_min", strict=True),
        )
