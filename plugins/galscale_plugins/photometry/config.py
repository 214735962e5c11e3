"""Settings of `galscale photometry`."""

from typing import Literal

from pydantic import Field

from galscale import Config

SOLAR_MAGNITUDES = {"u": 6.39, "g": 5.11, "r": 4.65, "i": 4.53, "z": 4.50}
"""Absolute, and AB."""


class FitSettings(Config):
    """Those that change what is done with the images."""

    fit_sky: bool = True
    neighbours: Literal["fit", "mask", "none"] = "fit"
    n_min: float = Field(0.3, ge=0.2, le=4)
    n_max: float = Field(10.0, gt=4, le=15)
    plots: bool = True


class PhotometryConfig(FitSettings):
    band: str | None = None
    pixel_scale: float | None = Field(None, gt=0)
    zero_point: float | None = None
    saturation: float | None = Field(None, gt=0)
    mag_err_floor: float = Field(0.0, ge=0, le=1)
    mass_of_sersic: bool = False
    abs_mag_sun: float | None = None
