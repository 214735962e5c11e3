"""Narrow bins in a squared radius, found from a float's own bits since a logarithm is slow."""

import numpy as np

from galscale import inline

_SHIFT = 47
"""This leaves 32 bins for each factor of two."""
_FIRST, _COUNT = (1023 - 26) << 5, 52 << 5

EDGES = ((_FIRST + np.arange(_COUNT + 1)) << _SHIFT).view(np.float64)


@inline
def shell_of(square: float) -> int:
    """The first and last bins also take what lies beyond them."""
    leading: int = np.float64(square).view(np.int64) >> _SHIFT  # type: ignore[assignment]
    return min(max(leading - _FIRST, 0), _COUNT - 1)
