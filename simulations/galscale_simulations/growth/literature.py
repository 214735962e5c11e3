"""Growth by mergers between two redshifts, from the sources in section 5.1 of Liu et al. (2025)."""

import math

import numpy as np
from astropy.cosmology import FlatLambdaCDM
from numpy.typing import ArrayLike

from galscale import Floats

_COSMOLOGY = FlatLambdaCDM(H0=70, Om0=0.3)
CONSELICE_SPAN, CONSELICE_RATIOS = (0.2, 0.5), (0.2, 1.0)
"""Its redshift bin, and the mass ratios that stand for its minor and its major mergers."""
_LOG_MASSES, _ERRORS = np.array([11.3, 9.2, 9.9]), np.array([0.1, 0.3, 0.2])
"""Of the main galaxy, and of what minor and major mergers bring it within that bin."""


def gyr_between(low: float, high: ArrayLike) -> Floats:
    return np.asarray((_COSMOLOGY.age(low) - _COSMOLOGY.age(high)).value)


def emerge(low: float, high: float) -> float:
    """Eqs. 31 and 32, from Moster et al. (2018)."""
    today, after, before = (0.55 * math.exp(-1.09 * (z + 1)) for z in (0, low, high))
    return (1 - today + after) / (1 - today + before) - 1


def conselice(low: float, high: float, deviations: Floats) -> Floats:
    """Growth by minor and by major mergers, at the constant rate of Conselice et al. (2022).

    Each row of `deviations` moves the three masses by so many of their errors.
    """
    masses = 10 ** (_LOG_MASSES + _ERRORS * deviations)
    share = gyr_between(low, high) / gyr_between(*CONSELICE_SPAN)
    return np.asarray(masses[:, 1:] / masses[:, :1] * share)
