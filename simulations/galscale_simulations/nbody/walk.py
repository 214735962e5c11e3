"""Forces from the tree.

Going down it, each node absorbs the sources that are far enough into a Taylor expansion, and hands
the rest to its children. A small enough node is a group, whose particles share one list of all that
remains (Barnes 1990).
"""

import numpy as np

from galscale import Floats, inline, kernel
from galscale_simulations.nbody.sums import LANES, TERMS, expand, pull, shift
from galscale_simulations.nbody.tree import (
    COUNT,
    FIRST,
    LEAF,
    MASS,
    MIXED,
    NEXT,
    REACH,
    SOFT,
    X,
    Y,
    Z,
)

_GROUP = 128
_LIST = 1024
"""Sources at a time, which fit the first-level cache."""
_FAR_SOURCE, _FAR_TARGET = 0.42, 0.6
"""The opening angles for an expansion, as shares of that for a group's list."""
_SMOOTH = 0.5
"""Softened gravity is smooth close by, so this share of the softening squared adds to distance."""
_DEEPEST = 4096


@inline
def _append(
    sources: Floats, size: int, table: Floats, row: int, x: float, y: float, z: float
) -> int:
    sources[X, size], sources[Y, size] = table[row, X] - x, table[row, Y] - y
    sources[Z, size], sources[MASS, size] = table[row, Z] - z, table[row, MASS]
    sources[SOFT, size] = table[row, SOFT]
    return size + 1


@kernel
def _absorb(
    nodes: Floats, links: np.ndarray, target: int, waiting: np.ndarray, opening: float,
    sources: Floats, terms: Floats, kept: np.ndarray,
) -> int:  # fmt: skip
    """Expand what is far among the `waiting` nodes. Returns how many others are put in `kept`."""
    x, y, z, reach = nodes[target, X], nodes[target, Y], nodes[target, Z], nodes[target, REACH]
    soft, angle = np.float32(nodes[target, SOFT]), (_FAR_SOURCE * opening) ** 2
    nearest = max(reach / (_FAR_TARGET * opening) ** 2, 100 * nodes[target, MIXED])
    size = count = 0
    for k in waiting:
        end = links[k, NEXT]
        while k < end:
            square = (nodes[k, X] - x) ** 2 + (nodes[k, Y] - y) ** 2 + (nodes[k, Z] - z) ** 2
            square += _SMOOTH * (nodes[k, SOFT] + soft)
            if square > nearest and square * angle > max(nodes[k, REACH], nodes[k, MIXED]):
                size, k = _append(sources, size, nodes, k, x, y, z), links[k, NEXT]
                if size == _LIST:
                    expand(sources, size, soft, terms)
                    size = 0
            elif nodes[k, REACH] > 1.5 * reach and links[k, COUNT] > LEAF:
                k += 1
            else:
                kept[count], count, k = k, count + 1, links[k, NEXT]
    expand(sources, size, soft, terms)
    return count


@kernel
def _finish(
    points: Floats, nodes: Floats, links: np.ndarray, group: int, rows: np.ndarray,
    waiting: np.ndarray, opening: float, terms: Floats, sources: Floats, targets: Floats,
    out: Floats,
) -> None:  # fmt: skip
    """Set these rows of `out`, from the group's expansion and the nodes still `waiting`."""
    x, y, z, value = nodes[group, X], nodes[group, Y], nodes[group, Z], np.empty(5)
    x0 = y0 = z0 = np.inf
    x1 = y1 = z1 = -np.inf
    soft = max(nodes[group, SOFT] - nodes[group, MIXED], 0.0)
    for i, row in enumerate(rows):
        dx, dy, dz = points[row, X] - x, points[row, Y] - y, points[row, Z] - z
        x0, y0, z0 = min(x0, dx), min(y0, dy), min(z0, dz)
        x1, y1, z1 = max(x1, dx), max(y1, dy), max(z1, dz)
        targets[i, X], targets[i, Y], targets[i, Z] = dx, dy, dz
        targets[i, SOFT] = points[row, SOFT] + 1e-24
        shift(terms, dx, dy, dz, value)
        out[row, 0], out[row, 1], out[row, 2], out[row, 3] = value[1], value[2], value[3], value[0]
        out[row, 4] = value[4]
    size = 0
    for k in waiting:
        end = links[k, NEXT]
        while k < end:
            dx, dy, dz = nodes[k, X] - x, nodes[k, Y] - y, nodes[k, Z] - z
            gap = max(x0 - dx, dx - x1, 0.0) ** 2 + max(y0 - dy, dy - y1, 0.0) ** 2
            gap += max(z0 - dz, dz - z1, 0.0) ** 2 + _SMOOTH * (nodes[k, SOFT] + soft)
            if gap * opening**2 > max(nodes[k, REACH], 2 * nodes[k, MIXED]):
                size, k = _append(sources, size, nodes, k, x, y, z), links[k, NEXT]
            else:
                if links[k, COUNT] <= LEAF:
                    for row in range(links[k, FIRST], links[k, FIRST] + links[k, COUNT]):
                        size = _append(sources, size, points, row, x, y, z)
                k += 1
            if size >= _LIST:
                pull(sources, size, targets, rows, out)
                size = 0
    pull(sources, size, targets, rows, out)


@kernel
def set_forces(
    points: Floats, nodes: Floats, links: np.ndarray, rows: np.ndarray, opening: float, out: Floats
) -> None:
    """The acceleration, potential and tide of these `rows` of the points, in rising order."""
    sources = np.zeros((5, _LIST + LEAF + LANES), np.float32)
    targets, lists = np.empty((_GROUP, 5), np.float32), np.zeros(4 * len(links), np.int32)
    # For each ancestor: its node, its expansion, and where its list of waiting nodes ends.
    path, ends = np.zeros(_DEEPEST, np.int64), np.zeros(_DEEPEST, np.int64)
    terms, depth, k, done = np.empty((_DEEPEST, TERMS)), 1, 0, 0
    terms[1], ends[1] = 0, 1
    while done < len(rows):
        last = links[k, FIRST] + links[k, COUNT]
        if rows[done] >= last:
            k = links[k, NEXT]
            continue
        while depth > 1 and links[path[depth], NEXT] <= k:
            depth -= 1
        if ends[depth] + len(links) > len(lists):
            lists = np.concatenate((lists, lists))
        above, own, start = path[depth], terms[depth + 1], ends[depth]
        x, y = nodes[k, X] - nodes[above, X], nodes[k, Y] - nodes[above, Y]
        shift(terms[depth], x, y, nodes[k, Z] - nodes[above, Z], own)
        waiting = lists[ends[depth - 1] : start]
        end = start + _absorb(nodes, links, k, waiting, opening, sources, own, lists[start:])
        if links[k, COUNT] > _GROUP:
            depth += 1
            path[depth], ends[depth], k = k, end, k + 1
            continue
        first = done
        while done < len(rows) and rows[done] < last:
            done += 1
        some, waiting = rows[first:done], lists[start:end]
        _finish(points, nodes, links, k, some, waiting, opening, own, sources, targets, out)
