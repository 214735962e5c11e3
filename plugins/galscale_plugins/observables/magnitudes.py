"""Magnitudes from fluxes."""

import numpy as np

from galscale import Floats

NANOMAGGY, JANSKY = 22.5, 8.9
"""AB zero points."""


def magnitude(flux: Floats, zero_point: float) -> Floats:
    """NaN where the flux is not positive."""
    return np.asarray(zero_point - 2.5 * np.log10(np.where(flux > 0, flux, np.nan)))


def magnitude_error(flux: Floats, error: Floats) -> Floats:
    return np.asarray(2.5 / np.log(10) * error / np.where((flux > 0) & (error > 0), flux, np.nan))
