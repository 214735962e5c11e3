"""Where a sample really ends: cuts that nobody declared, and limits on rounded values."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from galscale import Floats

_FALSE_ALARM = 0.003
_NEAR = 25


def has_sharp_lower_edge(x: Floats, x_err: Floats) -> bool:
    """Whether x ends more abruptly than its errors allow, whatever the true distribution.

    Errors blur any edge. The sharpest possible one has every nearby galaxy at the same true x.
    If moving a small way in from the lowest x multiplies that case's expected count by R, then
    finding k more galaxies there has probability (1 - 1/R)^k.
    """
    nearest = np.argpartition(x, min(_NEAR, len(x) - 1))[:_NEAR]
    # An edge is worth a word even when the errors are too small for it to matter much.
    blur = max(
        float(np.median(x_err[nearest])),
        0.06 * float(np.ptp(np.quantile(x, [0.1, 0.9]))) or float(x.std()),
    )
    depth = (x - x.min()) / blur
    nearby = max(int((depth < 4).sum()), 2)
    for window in (0.1, 0.3, 1.0):
        growth = nearby * ndtr(ndtri(1 / nearby) + window)
        if ((depth <= window).sum() - 1) * math.log1p(-1 / growth) < math.log(_FALSE_ALARM):
            return True
    return False


def rounding_step(x: Floats) -> float:
    """The grid to which x was rounded, if that is coarse enough to tie many values; else 0."""
    distinct = np.unique(x[:5000])
    if not 4 <= len(distinct) <= len(x[:5000]) / 2:
        return 0.0
    step = float(np.diff(distinct).min())
    steps = (distinct - distinct[0]) / step
    return step if steps[-1] < 1000 and np.abs(steps - np.rint(steps)).max() < 0.01 else 0.0


def unrounded_limit(x: Floats, limit: float, step: float) -> float:
    """The lower limit on x before it was rounded.

    A cut made before rounding leaves the lowest value's bin part full, and the limit stands. One
    made after leaves the bin full, and lies half a step below that value. The counts tell which.
    """
    edge = float(x.min())
    share = (edge + step / 2 - limit) / step
    if share >= 1.5:  # the limit is not what ends the sample
        return limit
    first, *inner = np.bincount(np.rint((x - edge) / step).astype(int), minlength=4)[:4] + 0.5
    full = math.exp(np.polyval(np.polyfit([1, 2, 3], np.log(inner), 1), 0))
    before_rounding = share < 1 and first < full * math.sqrt(share)
    return limit if before_rounding else edge - step / 2
