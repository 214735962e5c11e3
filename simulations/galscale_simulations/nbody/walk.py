"""Forces from the tree. Neighbouring particles share one list of sources (Barnes 1990).

The list is in single precision about the group's own centre, so that its loop fills SIMD registers.
"""

import math

import numba
import numpy as np

from galscale import Floats, Mask, kernel
from galscale_simulations.nbody.tree import COUNT, FIRST, LEAF, MASS, NEXT, REACH, SOFT, X, Y, Z

_GROUP = 96
_LIST = 1536
"""Sources at a time, which fit the first-level cache."""


@kernel
def groups_of(links: np.ndarray) -> np.ndarray:
    """The largest nodes that are small enough to share a list."""
    found, count, k = np.empty(len(links), np.int64), 0, 0
    while k < len(links):
        if links[k, COUNT] <= _GROUP:
            found[count], count, k = k, count + 1, links[k, NEXT]
        else:
            k += 1
    return found[:count]


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")  # type: ignore[untyped-decorator]
def _pull(sources: Floats, size: int, targets: Floats, rows: np.ndarray, out: Floats) -> None:
    xs, ys, zs, masses, softs = sources[X], sources[Y], sources[Z], sources[MASS], sources[SOFT]
    zero, one = np.float32(0), np.float32(1)
    for i in range(len(rows)):
        x, y, z, soft = targets[i, X], targets[i, Y], targets[i, Z], targets[i, SOFT]
        ax = ay = az = depth = zero
        for j in range(size):
            dx, dy, dz = xs[j] - x, ys[j] - y, zs[j] - z
            square = dx * dx + dy * dy + dz * dz
            inverse = one / np.sqrt(square + (softs[j] + soft))
            each = masses[j] * inverse if square > zero else zero
            depth += each
            each *= inverse * inverse
            ax, ay, az = ax + each * dx, ay + each * dy, az + each * dz
        row = rows[i]
        out[row, 0], out[row, 1], out[row, 2] = out[row, 0] + ax, out[row, 1] + ay, out[row, 2] + az
        out[row, 3] -= depth


@kernel
def add_forces(
    points: Floats, order: np.ndarray, nodes: Floats, links: np.ndarray, groups: np.ndarray,
    active: Mask, opening: float, out: Floats,
) -> None:  # fmt: skip
    """Set the acceleration and potential in the rows of `out` that are `active` in these groups."""
    sources, targets = np.zeros((5, _LIST + 64), np.float32), np.empty((_GROUP, 5), np.float32)
    rows, places = np.empty(_GROUP, np.int64), np.empty(_GROUP, np.int64)
    for group in groups:
        count, x0, y0, z0, x1, y1, z1 = 0, math.inf, math.inf, math.inf, -math.inf, -math.inf, -math.inf
        for i in range(links[group, FIRST], links[group, FIRST] + links[group, COUNT]):
            if active[order[i]]:
                x, y, z = points[i, X], points[i, Y], points[i, Z]
                x0, y0, z0, x1, y1, z1 = min(x0, x), min(y0, y), min(z0, z), max(x1, x), max(y1, y), max(z1, z)
                rows[count], places[count], count = order[i], i, count + 1
        if not count:
            continue
        x, y, z = (x0 + x1) / 2, (y0 + y1) / 2, (z0 + z1) / 2
        half_x, half_y, half_z = x1 - x, y1 - y, z1 - z
        for i in range(count):
            p = places[i]
            targets[i, X], targets[i, Y], targets[i, Z] = points[p, X] - x, points[p, Y] - y, points[p, Z] - z
            targets[i, SOFT] = points[p, SOFT] + 1e-24
            for column in range(4):
                out[rows[i], column] = 0
        k, size = 0, 0
        while k < len(links):
            dx, dy, dz = nodes[k, X] - x, nodes[k, Y] - y, nodes[k, Z] - z
            gap = max(abs(dx) - half_x, 0) ** 2 + max(abs(dy) - half_y, 0) ** 2 + max(abs(dz) - half_z, 0) ** 2
            if gap * opening**2 > nodes[k, REACH]:
                sources[X, size], sources[Y, size], sources[Z, size] = dx, dy, dz
                sources[MASS, size], sources[SOFT, size] = nodes[k, MASS], nodes[k, SOFT]
                k, size = links[k, NEXT], size + 1
            else:
                if links[k, COUNT] <= LEAF:
                    for p in range(links[k, FIRST], links[k, FIRST] + links[k, COUNT]):
                        sources[X, size], sources[Y, size] = points[p, X] - x, points[p, Y] - y
                        sources[Z, size], sources[MASS, size] = points[p, Z] - z, points[p, MASS]
                        sources[SOFT, size], size = points[p, SOFT], size + 1
                k += 1
            if size >= _LIST - LEAF or k == len(links):
                while size % 64:  # a ragged end would go one at a time
                    sources[MASS, size], size = 0, size + 1
                _pull(sources, size, targets, rows[:count], out)
                size = 0
