"""The chance that a galaxy belongs to each component, before its spectrum is seen.

By Bayes' rule it is proportional to f_k Phi_k(c) / N_k. The selection function cancels, except from
the counts N_k. Those follow from the sample itself, whose mean membership must be f_k, so any
selection on the photometry c is allowed for without being integrated.
"""

import numpy as np
from scipy.special import softmax

from galscale import Floats

_CELLS = 48
_SURE = 30.0
"""The greatest log odds. No photometric model can be trusted further."""


class Membership:
    """ln odds of each further component against the first = `base` + offset + `shapes` . trend.

    The offsets, one for each redshift slice, give the fractions that are asked for.
    """

    def __init__(self, base: Floats, shapes: Floats, slices: np.ndarray, weight: Floats) -> None:
        self.base, self.shapes = base.clip(-_SURE, _SURE), shapes
        # Like galaxies are merged into cells, so that finding the offsets takes no time.
        key = shapes[:, 0] if shapes.size else self.base.sum(axis=1)
        cell = slices * _CELLS + (ranks(key, slices) * _CELLS).astype(int)
        size = (slices.max() + 1, _CELLS)
        total = np.bincount(cell, weight, size[0] * _CELLS)

        def means(columns: Floats) -> Floats:
            sums = np.array([np.bincount(cell, weight * each, len(total)) for each in columns.T])
            return np.asarray(sums.reshape(-1, len(total)).T / (total[:, None] + 1e-300))

        self._base = means(self.base).reshape(*size, -1)
        self._shapes = means(shapes).reshape(*size, -1)
        self._share = total.reshape(size) / total.reshape(size).sum(axis=1, keepdims=True)

    def offsets(self, fractions: Floats, trends: Floats) -> Floats:
        """`fractions` is (vector, slice, component), and `trends` (vector, shape, component)."""
        if not fractions.size:
            return fractions
        odds = self._base + self._shapes @ trends[:, None]
        rest = 1 - fractions.sum(axis=-1, keepdims=True)
        offsets = np.log(fractions / rest) - np.median(odds, axis=2)
        unit, share = np.eye(fractions.shape[-1]), self._share[..., None]
        for _ in range(60):
            chances = np.exp(odds + offsets[:, :, None])
            chances /= 1 + chances.sum(axis=-1, keepdims=True)
            means = (share * chances).sum(axis=2)
            if np.abs(fractions - means).max() < 1e-9:
                break
            slopes = means[..., None] * unit - (share * chances).swapaxes(2, 3) @ chances
            steps = np.linalg.solve(slopes + 1e-12 * unit, (fractions - means)[..., None])
            offsets += 2 * np.tanh(steps[..., 0] / 2)
        return np.asarray(offsets)

    def chances(self, offsets: Floats, trends: Floats) -> Floats:
        """Of every component, for one parameter vector and each galaxy's own offsets."""
        odds = self.base + offsets + self.shapes @ trends
        return np.asarray(softmax(np.pad(odds, ((0, 0), (1, 0))), axis=1))


def ranks(values: Floats, slices: np.ndarray) -> Floats:
    """Each value's place within its slice, between 0 and 1. Equal values share theirs."""
    places = np.empty(len(values))
    for number in range(slices.max() + 1):
        own = values[rows := slices == number]
        ordered = np.sort(own)
        ends = np.searchsorted(ordered, own) + np.searchsorted(ordered, own, side="right")
        places[rows] = ends / (2 * len(own))
    return places
