"""An elliptical Sersic profile seen through a PSF, with its derivatives.

    I(R) = I_0 exp(-b_n (R / R_e)^(1/n)),    R^2 = q x^2 + y^2 / q

These are eqs. 2 and 3 of Liu et al. (2025). A smooth window splits the profile in two. The outer
part varies slowly, so its values at the pixels describe it fully. The core, however steep, is
transformed by quadrature and joins it in Fourier space, where the PSF multiplies both.
"""

import math
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import fft, special

from galscale import Floats

_WINDOW = 0.8
"""The sd of the window's edge, in pixels along the minor axis. That is the unit of `s` below."""
_CORE = 6.5
_S_STEP, _K_STEP = 1 / 32, 1 / 64
_SMALLEST_GRID = 64
_NUDGE = 1e-5


class Shape(NamedTuple):
    """Lengths are in pixels, and logarithms are natural."""

    x: float
    y: float
    log_re: float
    log_n: float
    e1: float
    e2: float
    """With `e1`, a vector of length -ln q at twice the major axis's angle from x."""


def _outer_share(s: Floats) -> Floats:
    edge = special.ndtr(-3)
    return np.asarray(((special.ndtr(s - 3.5) - edge) / (1 - 2 * edge)).clip(0, 1))


@cache
def _hankel(reach: int) -> tuple[Floats, Floats]:
    """Radii within the core, and the matrix from a profile there to its transform up to `reach`."""
    inner = [
        *np.geomspace(1e-7, 0.02, 8, endpoint=False),
        *np.geomspace(0.02, 0.5, 10 + reach // 4),
    ]
    edges = [*inner, *np.linspace(0.5, _CORE, 12 + reach)[1:]]
    nodes, weights = np.polynomial.legendre.leggauss(6)
    s = np.concatenate([a + (b - a) * (nodes + 1) / 2 for a, b in pairwise(edges)])
    areas = np.pi * s * np.outer(np.diff(edges), weights).ravel() * (1 - _outer_share(s))
    return s, special.j0(np.outer(s, np.arange(0, reach + 1, _K_STEP))) * areas[:, None]


def _profile(radius: Floats, log_re: float, log_n: float) -> Floats:
    """For unit flux: I, and its derivatives by ln R_e and ln n."""
    n = np.exp([[log_n], [log_n + _NUDGE]])
    b = special.gammaincinv(2 * n, 0.5)
    t = b * np.exp((np.log(radius + 1e-300) - log_re) / n)
    logs = 2 * n * np.log(b) - np.log(2 * np.pi * n) - special.gammaln(2 * n) - 2 * log_re - t
    return np.asarray(
        np.exp(logs[0]) * [np.ones(len(radius)), t[0] / n[0] - 2, np.diff(logs, axis=0)[0] / _NUDGE]
    )


def _metric(e1: float, e2: float) -> Floats:
    """The coefficients of x^2, xy and y^2 in R^2."""
    e = math.hypot(e1, e2) + 1e-300
    level, tilt = math.cosh(e), math.sinh(e) / e
    return np.array([level - tilt * e1, -2 * tilt * e2, level + tilt * e1])


def _spread(table: Floats, step: float, x: Floats, y: Floats, e1: float, e2: float) -> Floats:
    """The three rows of a radial table over a plane, and the first's derivatives by R^2, e1, e2."""
    metric = _metric(e1, e2)
    terms = (
        metric,
        *((_metric(*e) - metric) / _NUDGE for e in ((e1 + _NUDGE, e2), (e1, e2 + _NUDGE))),
    )
    square, *changes = (a * x * x + c * y * y + (b * x) * y for a, b, c in terms)
    place = np.sqrt(square) / step
    index = np.minimum(place.astype(np.intp), table.shape[1] - 2)
    rises = np.diff(table).take(index, axis=1)
    values = table.take(index, axis=1) + rises * (place - index)
    slope = rises[0] / (2 * step**2 * np.maximum(place, 0.5))
    return np.array([*values, slope, slope * changes[0], slope * changes[1]])


def radii(shape: Shape, size: tuple[int, ...]) -> Floats:
    """R at each pixel."""
    (a, b, c), (y, x) = _metric(shape.e1, shape.e2), np.indices(size)
    return np.asarray(
        np.sqrt(a * (x - shape.x) ** 2 + b * (x - shape.x) * (y - shape.y) + c * (y - shape.y) ** 2)
    )


class Renderer:
    """For images of one size. The PSF is a star's image, so it includes the pixel's own blur."""

    def __init__(self, size: tuple[int, int], psf: Floats) -> None:
        margins = [length // 2 + 1 for length in psf.shape]
        self._grid = [
            fft.next_fast_len(max(length + 2 * margin, _SMALLEST_GRID), real=True)
            for length, margin in zip(size, margins, strict=True)
        ]
        self._inside = (
            ...,
            *(slice(m, m + length) for m, length in zip(margins, size, strict=True)),
        )
        self._margins = margins
        self._ky = 2 * np.pi * fft.fftfreq(self._grid[0])[:, None]
        self._kx = 2 * np.pi * fft.rfftfreq(self._grid[1])
        y, x = (np.average(each, weights=psf.clip(0) ** 3) for each in np.indices(psf.shape))
        self._psf = fft.rfft2(psf / psf.sum(), self._grid) * self._shift(-x, -y)

    def _shift(self, x: float, y: float) -> np.ndarray:
        return np.asarray(np.exp(-1j * self._kx * x) * np.exp(-1j * self._ky * y))

    def images(self, shape: Shape) -> Floats:
        """The image of a galaxy of unit flux, and its derivative by each field of `shape`."""
        q = math.exp(-math.hypot(shape.e1, shape.e2))
        unit, (x, y) = _WINDOW / math.sqrt(q), np.add(shape[:2], self._margins[::-1])
        dx, dy = np.arange(self._grid[1]) - x, np.arange(self._grid[0])[:, None] - y
        farthest = math.hypot(np.abs(dx).max(), np.abs(dy).max()) / _WINDOW
        s = np.arange(0, farthest + 1, _S_STEP)
        outer = _profile(s * unit, shape.log_re, shape.log_n) * _outer_share(s)
        plane = _spread(outer, _S_STEP * unit, dx, dy, shape.e1, shape.e2)
        reach = np.pi * math.sqrt(2) * _WINDOW / q
        s, transform = _hankel(2 ** math.ceil(math.log2(reach)))
        core = _profile(s * unit, shape.log_re, shape.log_n) * unit**2 @ transform
        waves = _spread(core, _K_STEP / unit, self._kx, self._ky, -shape.e1, -shape.e2)
        kept = [0, 1, 2, 4, 5]
        waves = waves[kept] * np.array([1, 1, 1, -1, -1])[:, None, None]
        a, b, c = _metric(shape.e1, shape.e2)
        moves = -plane[3] * (2 * a * dx + b * dy), -plane[3] * (b * dx + 2 * c * dy)
        spectra = fft.rfft2(np.array([plane[0], *moves, *plane[kept[1:]]], np.float32))
        shift = self._shift(x, y)
        spectra[[0, 3, 4, 5, 6]] += waves * shift
        spectra[1:3] -= 1j * waves[0] * shift * np.array(np.broadcast_arrays(self._kx, self._ky))
        spectra *= self._psf
        return np.asarray(fft.irfft2(spectra, self._grid)[self._inside], float)
