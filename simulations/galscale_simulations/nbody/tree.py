"""A binary tree of boxes, each halved across its longest side.

Softening is a fourth side, so that particles of unlike softening part once it matters.
"""

import numpy as np

from galscale import Floats, inline, kernel

LEAF = 16
_SOFT_SIDE = 8.0
"""A range in SOFT counts as a side whose square is this many times as large."""
X, Y, Z, MASS, SOFT, REACH, MIXED = range(7)
"""Columns of particles and nodes. SOFT is half the softening squared. REACH is a node's radius
squared, and MIXED bounds how far its particles' SOFT lies from its own."""
FIRST, COUNT, NEXT = range(3)
"""Columns of links. A node's first child follows it; NEXT skips all its descendants."""


@inline
def _box(points: Floats, start: int, end: int, box: Floats) -> None:
    x0 = x1 = points[start, X]
    y0 = y1 = points[start, Y]
    z0 = z1 = points[start, Z]
    for i in range(start + 1, end):
        x, y, z = points[i, X], points[i, Y], points[i, Z]
        x0, y0, z0 = x if x < x0 else x0, y if y < y0 else y0, z if z < z0 else z0
        x1, y1, z1 = x if x > x1 else x1, y if y > y1 else y1, z if z > z1 else z1
    box[0], box[1], box[2], box[3], box[4], box[5] = x0, y0, z0, x1, y1, z1


@inline
def _tighten(points: Floats, start: int, end: int, box: Floats) -> None:
    _box(points, start, end, box)
    low = high = points[start, SOFT]
    for i in range(start + 1, end):
        low, high = min(low, points[i, SOFT]), max(high, points[i, SOFT])
    box[6], box[7] = low, high


@inline
def _longest(box: Floats) -> tuple[int, int, int]:
    """The points' column, and where the box keeps its two ends."""
    axis = 0 if box[3] - box[0] >= max(box[4] - box[1], box[5] - box[2]) else 1
    axis = 2 if axis and box[5] - box[2] > box[4] - box[1] else axis
    if _SOFT_SIDE * (box[7] - box[6]) > (box[axis + 3] - box[axis]) ** 2:
        return SOFT, 6, 7
    return axis, axis, axis + 3


@inline
def _partition(
    points: Floats, order: np.ndarray, start: int, end: int, axis: int, cut: float
) -> int:
    """Few swaps are needed when the points are still in the last step's order."""
    low, high = start, end - 1
    while True:
        while low <= high and points[low, axis] <= cut:
            low += 1
        while low <= high and points[high, axis] > cut:
            high -= 1
        if low >= high:
            return low
        order[low], order[high] = order[high], order[low]
        for column in range(5):
            points[low, column], points[high, column] = points[high, column], points[low, column]


@kernel
def build(points: Floats, order: np.ndarray) -> tuple[Floats, np.ndarray]:
    """The nodes and their links. `points` and `order` are sorted to keep each node's together."""
    links = np.empty((2 * len(points) + 1, 3), np.int32)
    waiting, boxes = np.empty((4096, 2), np.int64), np.empty((4096, 8))
    waiting[0], depth, count = (0, len(points)), 0, 0
    _tighten(points, 0, len(points), boxes[0])
    while depth >= 0:
        start, end, box = waiting[depth, 0], waiting[depth, 1], boxes[depth]
        links[count, FIRST], links[count, COUNT] = start, end - start
        count += 1
        if end - start <= LEAF:
            depth -= 1
            continue
        # Halving a loose box can leave one side empty. It is then drawn tight, and halved again.
        for tight in (False, True):
            if tight:
                _tighten(points, start, end, box)
            axis, low, high = _longest(box)
            cut = (box[low] + box[high]) / 2
            middle = _partition(points, order, start, end, axis, cut)
            if start < middle < end:
                break
        else:
            middle = (start + end) // 2  # they all coincide
        for column in range(8):
            boxes[depth + 1, column] = box[column]
        boxes[depth + 1, high], box[low] = cut, cut
        waiting[depth, 0], waiting[depth + 1, 0], waiting[depth + 1, 1] = middle, start, middle
        depth += 1
    return _moments(points, links[:count]), links[:count]


@kernel
def _moments(points: Floats, links: np.ndarray) -> Floats:
    """Each node's centre of mass, mass, softening and reach, from the leaves up."""
    nodes, boxes = np.zeros((len(links), 7)), np.empty((len(links), 6))
    for k in range(len(links) - 1, -1, -1):
        start, count = links[k, FIRST], links[k, COUNT]
        if count <= LEAF:
            links[k, NEXT] = k + 1
            _box(points, start, start + count, boxes[k])
            source, first, last, stride = points, start, start + count - 1, 1
        else:
            first, last = k + 1, links[k + 1, NEXT]
            source, stride, links[k, NEXT] = nodes, last - first, links[last, NEXT]
            for axis in range(3):
                boxes[k, axis] = min(boxes[first, axis], boxes[last, axis])
                boxes[k, axis + 3] = max(boxes[first, axis + 3], boxes[last, axis + 3])
        x = y = z = mass = soft = 0.0
        for i in range(first, last + 1, stride):
            m = source[i, MASS] + 1e-200
            x, y, z = x + m * source[i, X], y + m * source[i, Y], z + m * source[i, Z]
            mass, soft = mass + m, soft + m * source[i, SOFT]
        nodes[k, X], nodes[k, Y], nodes[k, Z] = x / mass, y / mass, z / mass
        nodes[k, MASS], nodes[k, SOFT], nodes[k, REACH] = mass, soft / mass, 0.0
        for i in range(first, last + 1, stride):
            within = nodes[i, MIXED] if count > LEAF else 0.0
            nodes[k, MIXED] = max(nodes[k, MIXED], abs(source[i, SOFT] - soft / mass) + within)
        for axis in range(3):
            centre = nodes[k, axis]
            nodes[k, REACH] += max(centre - boxes[k, axis], boxes[k, axis + 3] - centre) ** 2
    return nodes
