"""Elementary functions that numba can turn into SIMD code; it calls its own one at a time."""

import numba
import numpy as np

from galscale import Floats, inline

_LN2 = 0.6931471805599453
_ROUND = 2.0**52 + 1023


@inline
def exp(x: float) -> float:
    """e^x to a relative 6e-11, with x held within +-700."""
    x = min(max(x, -700.0), 700.0)
    shifted = x * (1 / _LN2) + _ROUND
    r = x - (shifted - _ROUND) * _LN2
    # The Chebyshev interpolant of e^r on +-ln(2)/2.
    p = 1.99075781614195e-4 * r + 1.3948587381996081e-3
    p = ((p * r + 8.333283525929469e-3) * r + 0.04166621818350661) * r + 0.16666666786350767
    p = ((p * r + 0.5000000107777994) * r + 0.9999999999955076) * r + 0.9999999999595375
    return p * np.int64(np.float64(shifted).view(np.int64) << 52).view(np.float64)


@inline
def log(x: float) -> float:
    """ln x to an absolute 1e-12, for positive x."""
    bits = np.float64(x).view(np.int64)
    power = (bits - 0x3FE6A09E667F3BCD) >> 52  # leaves a mantissa between 1/sqrt(2) and sqrt(2)
    mantissa = np.int64(bits - (power << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    q = s * s
    p = (((((2 / 13) * q + 2 / 11) * q + 2 / 9) * q + 2 / 7) * q + 2 / 5) * q + 2 / 3
    return (p * q + 2) * s + np.float64(np.int32(power)) * _LN2


@inline
def normal_cdf(u: float) -> tuple[float, float]:
    """(a, b) such that Phi(u) = a e^b to a relative 5e-8, however far into the tail."""
    t = 4 / (4 + abs(u))
    # The Chebyshev interpolant of Phi(-|u|) exp(u^2 / 2) / t on 0 < t <= 1.
    p = (-4.283688576676403e-4 * t + 0.022253403309326673) * t - 0.08677650966650763
    p = ((p * t + 0.10322415505930896) * t - 0.03756466256750087) * t + 0.06642573074342131
    p = ((p * t + 0.058213938273223874) * t + 0.08172312162657543) * t + 0.09345691778039489
    tail = ((p * t + 0.0997367137954) * t + 0.09973556536273429) * t
    body = 1 - tail * exp(-0.5 * u * u)
    return (tail if u < 0 else body), (-0.5 * u * u if u < 0 else 0.0)


@numba.njit(fastmath=True)  # type: ignore[untyped-decorator]
def extremes(values: Floats) -> tuple[float, float]:
    """The least and greatest of finite values."""
    low = high = values[0]
    for i in range(len(values)):
        low, high = min(low, values[i]), max(high, values[i])
    return low, high


def padded(theta: Floats) -> Floats:
    """Whole SIMD registers are quicker than a ragged end."""
    return np.pad(theta, ((0, -len(theta) % 8), (0, 0)), mode="edge") if len(theta) % 8 else theta
