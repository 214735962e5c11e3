"""Linear errors on y that grow with y, and so belong in dex.

The linear likelihood takes each error as given, whatever the true value. An error that is a
fraction of y breaks that: low values get small errors, and drag the line down.
"""

import math

import numpy as np
from scipy.special import ndtri

from galscale import Floats
from galscale_plugins.models.relation.data import Galaxies

_LARGE_FRACTION = 0.08
_FLOOR = 0.1
"""Noise can take y to zero or below. It is held at this share of the expected value."""


def in_dex_if_fractional(galaxies: Galaxies) -> tuple[Floats, Floats] | None:
    """log10 y and its error, or None if the errors do not follow y enough to matter."""
    y, lo, hi = galaxies.y, galaxies.y_err_lo, galaxies.y_err_hi
    if not (lo.all() and hi.all()) or (usable := y > 0).sum() < 5:
        return None
    trend = galaxies.design()
    expected = np.exp(trend @ np.linalg.lstsq(trend[usable], np.log(y[usable]))[0])
    held = np.maximum(y, _FLOOR * expected)
    offset, log_error = np.log(held / expected), np.log((lo + hi) / 2)
    design = np.column_stack([trend, offset])
    fitted = np.linalg.lstsq(design, log_error)[0]
    growth, noise = fitted[-1], (log_error - design @ fitted).std()
    clear = growth > 0.25 and growth * offset.std() * math.sqrt(len(y) - len(fitted)) > 4 * noise
    if (y > lo).all() and (lean := np.median(np.log(hi / lo))) > 0.02:
        down, up = -np.log10(1 - lo / y), np.log10(1 + hi / y)
        if np.median(np.abs(np.log(up / down))) < (0.15 if clear else 0.02) * lean:
            return np.log10(y), (up + down) / 2  # they were symmetric in dex all along
    plain = noise < 0.3 * log_error.std()
    if not (clear and (plain or np.median(np.exp(log_error) / expected) > _LARGE_FRACTION)):
        return None
    # The skew of log y hides some of the growth of errors that are plain fractions.
    growth = 1.0 if growth > 0.75 else growth
    # Each error as it would be at the expected y, which cuts its tie to the galaxy's own noise.
    scale = np.exp(-growth * offset) / expected
    bias, sd = _log_moments(lo * scale, hi * scale)
    return np.log10(held) - bias, sd


def _log_moments(lo: Floats, hi: Floats) -> tuple[Floats, Floats]:
    """The mean and sd of log10(measured / true) for these fractional errors."""
    nodes = ndtri(0.5 + (np.arange(24) + 0.5) / 48)
    nodes /= np.sqrt(np.mean(nodes**2))
    first, second = np.zeros((2, len(lo)))
    for node in nodes:
        for miss, share in ((lo * node, lo), (-hi * node, hi)):
            log = np.log10(np.maximum(1 + miss, _FLOOR))
            first += log * share / (lo + hi) / len(nodes)
            second += log**2 * share / (lo + hi) / len(nodes)
    return first, np.sqrt(np.maximum(second - first**2, 0))
