"""The aperture correction of the relation, through the mean sizes: section 6."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr

from galscale import Floats, InputError
from galscale_plugins.analyses.luminosity_sigma import cmass
from galscale_plugins.analyses.luminosity_sigma.config import LuminositySigmaConfig
from galscale_plugins.analyses.luminosity_sigma.trends import Trend
from galscale_plugins.models.deconvolution.components import Linear

EXPONENTS = (0.04, 0.066)
"""The range in the literature."""


def size_lines(slices: Sequence[xr.Dataset], pivot: float) -> xr.Dataset:
    """Eq. 25 in each slice, or NaN where under half of its galaxies have a radius."""
    found = np.full((len(slices), 4), np.nan)
    for row, data in zip(found, slices, strict=True):
        if (known := data["re_arcsec"].values > 0).mean() >= 0.5:
            x, y = data["photometry"].values[known, 0] - pivot, data["re_arcsec"].values[known]
            # In a wide slice, the rise of both with redshift would otherwise pass for a slope.
            dz = data["z"].values[known] - data["z"].values.mean()
            design = np.column_stack([x, np.ones(len(x)), *[dz] * bool(np.ptp(dz) > 1e-6)])
            line, squares = np.linalg.lstsq(design, np.log10(y))[:2]
            variances = np.diag(np.linalg.pinv(design.T @ design)) * squares.sum() / (len(x) - 3)
            row[:] = *line[:2], *np.sqrt(variances[:2])
    return xr.Dataset(
        {k: ("slice", v) for k, v in zip(("b", "a", "b_sd", "a_sd"), found.T, strict=True)}
    )


@dataclass(frozen=True)
class Aperture:
    """sigma / sigma_e = factor (R_e / fibre)^exponent, with log R_e = a + b (m - pivot)."""

    a: Linear
    b: Linear
    b_sd: float
    fitted: bool
    config: LuminositySigmaConfig

    @classmethod
    def of(cls, sizes: xr.Dataset, config: LuminositySigmaConfig) -> Self | None:
        """`sizes` has `size_lines` and the slices' `z`."""
        known = sizes.dropna("slice")
        if known.sizes["slice"]:
            dz = known["z"].values - config.z_ref
            a, b = (Trend.of(dz, known[k].values, known[f"{k}_sd"].values) for k in "ab")
            found = cls(Linear(a.value, a.slope), Linear(b.value, b.slope), b.mean_sd, True, config)
        elif config.size_a and config.size_b:
            doubt = cmass.SIZE_B_ERROR * (config.size_b == cmass.SETTINGS["size_b"])
            found = cls(Linear(*config.size_a), Linear(*config.size_b), doubt, False, config)
        elif config.size_a or config.size_b:
            raise InputError("Give both size_a and size_b, or neither.")
        else:
            return None
        if config.fibre_radius is None:
            raise InputError("The aperture correction needs the setting fibre_radius, in arcsec.")
        return found

    def shifts(self, z: Floats, exponent: float | None = None) -> tuple[Floats, Floats]:
        """What to add to c1 and to c2: eqs. 26 and 27."""
        config, dz = self.config, z - self.config.z_ref
        exponent = config.aperture_exponent if exponent is None else exponent
        beyond_fibre = self.a.at(dz) - math.log10(config.fibre_radius or 1)
        level = -exponent * beyond_fibre - math.log10(config.aperture_factor or 1)
        return level, -exponent * self.b.at(dz)
