"""The two loops over a list of sources, in single precision so that they fill SIMD registers.

A list has a row for each of X, Y, Z, MASS and SOFT, with positions counted from a node's centre.
"""

from functools import partial

import numpy as np

from galscale import Floats, inline, kernel
from galscale_simulations.nbody.tree import MASS, SOFT, X, Y, Z

LANES = 32
TERMS = 24
"""Of an expansion: the potential, the acceleration, its first and second derivatives, and then the
tide and its gradient. The tide is the sum of m / r^3: the local orbital frequency, squared."""

_summing = partial(kernel, fastmath=True)


@inline
def _filled(sources: Floats, size: int) -> int:
    """Pad with massless copies, since a ragged end would go one at a time."""
    while size % LANES:
        for row in range(5):
            sources[row, size] = sources[row, 0] * (row != MASS)
        size += 1
    return size


@_summing
def pull(sources: Floats, size: int, targets: Floats, rows: np.ndarray, out: Floats) -> None:
    """Add the acceleration, potential and tide at each target to its row of `out`."""
    xs, ys, zs, masses, softs = sources[X], sources[Y], sources[Z], sources[MASS], sources[SOFT]
    zero, one, size = np.float32(0), np.float32(1), _filled(sources, size)
    for i in range(len(rows)):
        x, y, z, soft = targets[i, X], targets[i, Y], targets[i, Z], targets[i, SOFT]
        ax = ay = az = depth = tide = zero
        for j in range(size):
            dx, dy, dz = xs[j] - x, ys[j] - y, zs[j] - z
            square = dx * dx + dy * dy + dz * dz
            inverse = one / np.sqrt(square + (softs[j] + soft))
            each = masses[j] * inverse if square > zero else zero
            depth += each
            each *= inverse * inverse
            ax, ay, az, tide = ax + each * dx, ay + each * dy, az + each * dz, tide + each
        for column, value in enumerate((ax, ay, az, -depth, tide)):
            out[rows[i], column] += value


@_summing
def expand(sources: Floats, size: int, soft: np.float32, terms: Floats) -> None:
    """Add distant sources to a node's expansion."""
    xs, ys, zs, masses, softs = sources[X], sources[Y], sources[Z], sources[MASS], sources[SOFT]
    one, three, five = np.float32(1), np.float32(3), np.float32(5)
    depth = ax = ay = az = xx = xy = xz = yy = yz = zz = trace = bx = by = bz = np.float32(0)
    xxx = xxy = xxz = xyy = xyz = xzz = yyy = yyz = yzz = zzz = np.float32(0)
    for j in range(_filled(sources, size)):
        inverse = one / np.sqrt(xs[j] * xs[j] + ys[j] * ys[j] + zs[j] * zs[j] + softs[j] + soft)
        x, y, z, a = xs[j] * inverse, ys[j] * inverse, zs[j] * inverse, masses[j] * inverse
        depth, a = depth + a, a * inverse
        ax, ay, az, a = ax + a * x, ay + a * y, az + a * z, a * inverse
        trace, a = trace + a, three * a
        xx, xy, xz = xx + a * x * x, xy + a * x * y, xz + a * x * z
        yy, yz, zz, a = yy + a * y * y, yz + a * y * z, zz + a * z * z, a * inverse
        bx, by, bz = bx + a * x, by + a * y, bz + a * z
        a, b, c = five * a * x * x, five * a * y * y, five * a * z
        xxx, xxy, xxz, xyz = xxx + a * x, xxy + a * y, xxz + a * z, xyz + c * x * y
        xyy, yyy, yyz = xyy + b * x, yyy + b * y, yyz + b * z
        xzz, yzz, zzz = xzz + c * z * x, yzz + c * z * y, zzz + c * z * z
    found = (
        -depth, ax, ay, az, xx - trace, xy, xz, yy - trace, yz, zz - trace,
        xxx - three * bx, xxy - by, xxz - bz, xyy - bx, xyz, xzz - bx,
        yyy - three * by, yyz - bz, yzz - by, zzz - three * bz, trace, bx, by, bz,
    )  # fmt: skip
    for index in range(TERMS):
        terms[index] += found[index]


@inline
def shift(t: Floats, x: float, y: float, z: float, out: Floats) -> None:
    """The expansion `t` about a point offset by (x, y, z). A short `out` gets no derivatives."""
    xx, xy = t[10] * x + t[11] * y + t[12] * z, t[11] * x + t[13] * y + t[14] * z
    xz, yy = t[12] * x + t[14] * y + t[15] * z, t[13] * x + t[16] * y + t[17] * z
    yz, zz = t[14] * x + t[17] * y + t[18] * z, t[15] * x + t[18] * y + t[19] * z
    first = (
        t[4] * x + t[5] * y + t[6] * z,
        t[5] * x + t[7] * y + t[8] * z,
        t[6] * x + t[8] * y + t[9] * z,
    )
    second = xx * x + xy * y + xz * z, xy * x + yy * y + yz * z, xz * x + yz * y + zz * z
    out[0] = t[0]
    for axis, offset in enumerate((x, y, z)):
        out[0] -= offset * (t[1 + axis] + first[axis] / 2 + second[axis] / 6)
        out[1 + axis] = t[1 + axis] + first[axis] + second[axis] / 2
    tide = t[20] + t[21] * x + t[22] * y + t[23] * z
    if len(out) < TERMS:
        out[4] = tide
    else:
        for index, change in enumerate((xx, xy, xz, yy, yz, zz)):
            out[4 + index] = t[4 + index] + change
        for index in range(10, TERMS):
            out[index] = t[index]
        out[20] = tide
