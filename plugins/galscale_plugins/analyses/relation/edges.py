"""Noticing that a sample has been cut, when nobody said so."""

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
    blur = max(float(np.median(x_err[nearest])), 0.15 * float(x.std()))
    depth = (x - x.min()) / blur
    nearby = max(int((depth < 4).sum()), 2)
    for window in (0.1, 0.3, 1.0):
        growth = nearby * ndtr(ndtri(1 / nearby) + window)
        if ((depth <= window).sum() - 1) * math.log1p(-1 / growth) < math.log(_FALSE_ALARM):
            return True
    return False
