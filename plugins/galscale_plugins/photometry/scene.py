"""The least-squares fit of one or more Sersic profiles, and the sky, to all bands at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from galscale import Floats, Mask
from galscale_plugins.photometry.config import FitSettings
from galscale_plugins.photometry.cutouts import Cutout
from galscale_plugins.photometry.render import Renderer, Shape

_SHAPE = len(Shape._fields)
_SMALLEST, _FLATTEST, _WANDER, _OFFSET = 0.1, 2.2, 5.0, 3.0
"""Bounds: on R_e in pixels, on e1 and e2, on a centre's move, and on that between bands."""
_MOST_STEPS = 60


class Source(NamedTuple):
    shape: Shape
    fluxes: Floats
    """In each band."""


@dataclass(frozen=True)
class Solution:
    sources: Sequence[Source]
    """The galaxy first."""
    frames: Floats
    """For each band: its sky, and its offset from the first in x and y."""
    models: Floats
    """The image of each source in each band."""
    covariance: Floats
    """Of the galaxy's shape and fluxes, if the noise is as stated."""
    converged: bool
    at_limit: Sequence[str]

    @property
    def total(self) -> Floats:
        return np.asarray(self.models.sum(axis=0) + self.frames[:, :1, None])


class Scene:
    """Its parameters are each source's shape and fluxes, and then each band's frame."""

    def __init__(self, cutouts: Sequence[Cutout], settings: FitSettings) -> None:
        self.images = np.array([each.image for each in cutouts])
        self.inverse_sds = np.array([each.inverse_sd for each in cutouts])
        self._renderers = [Renderer(self.images.shape[1:], each.psf) for each in cutouts]
        self._settings, self._each = settings, _SHAPE + len(cutouts)

    def _unpacked(self, values: Floats) -> tuple[list[Source], Floats]:
        sources, frames = np.split(values, [-3 * len(self.images)])
        rows = sources.reshape(-1, self._each)
        return [Source(Shape(*row[:_SHAPE]), row[_SHAPE:]) for row in rows], frames.reshape(-1, 3)

    def _evaluate(self, values: Floats, used: Mask) -> tuple[Floats, Floats]:
        """Each source's images, and the derivatives of their sum at the used pixels."""
        (sources, frames), start = self._unpacked(values), 0
        models = np.empty((len(sources), *self.images.shape))
        jacobian = np.zeros((len(values), used.sum()))
        for band, (renderer, (_, dx, dy)) in enumerate(zip(self._renderers, frames, strict=True)):
            pixels = np.flatnonzero(used[band])
            own, frame = (
                jacobian[:, start : (start := start + len(pixels))],
                -3 * (len(frames) - band),
            )
            own[frame] = 1
            for index, (shape, fluxes) in enumerate(sources):
                images = renderer.images(shape._replace(x=shape.x + dx, y=shape.y + dy))
                models[index, band] = images[0] * fluxes[band]
                seen, first = (
                    images.reshape(len(images), -1).take(pixels, axis=1),
                    index * self._each,
                )
                own[first : first + _SHAPE] = seen[1:] * fluxes[band]
                own[first + _SHAPE + band] = seen[0]
                own[[frame + 1, frame + 2]] += own[first : first + 2]
        return models, jacobian

    def _bounds(self, sources: Sequence[Source]) -> Floats:
        sizes = math.log(_SMALLEST), math.log(4 * max(self.images.shape[1:]))
        indices = math.log(self._settings.n_min), math.log(self._settings.n_max)
        rows: list[Sequence[float]] = []
        for shape, fluxes in sources:
            rows += [(each - _WANDER, each + _WANDER) for each in shape[:2]]
            rows += [sizes, indices, *[(-_FLATTEST, _FLATTEST)] * 2]
            rows += [(-np.inf, np.inf)] * len(fluxes)
        rows += [(-np.inf, np.inf), *[(-_OFFSET, _OFFSET)] * 2] * len(self.images)
        return np.array(rows).T

    def fit(self, sources: Sequence[Source], frames: Floats, masked: Mask) -> Solution:
        used = (self.inverse_sds > 0) & ~masked
        weight, (low, high) = self.inverse_sds[used], self._bounds(sources)
        values = np.concatenate([*(part for each in sources for part in each), frames.ravel()])
        values, held = values.clip(low + 1e-6, high - 1e-6), np.zeros(frames.shape, bool)
        held[0, 1:], held[:, 0] = True, not self._settings.fit_sky
        free = np.concatenate([np.ones(len(values) - held.size, bool), ~held.ravel()])
        latest: dict[bytes, tuple[Floats, Floats]] = {}

        def evaluated(trial: Floats) -> tuple[Floats, Floats]:
            values[free] = trial
            if trial.tobytes() not in latest:
                latest.clear()
                models, jacobian = self._evaluate(values, used)
                latest[trial.tobytes()] = models, (jacobian[free] * weight).T
            return latest[trial.tobytes()]

        def residuals(trial: Floats) -> Floats:
            total = evaluated(trial)[0].sum(axis=0) + self._unpacked(values)[1][:, :1, None]
            return np.asarray((total - self.images)[used] * weight)

        # The fit stops once a step gains under 0.01 in chi-squared, were that at its best.
        found = least_squares(
            residuals, values[free], lambda trial: evaluated(trial)[1], (low[free], high[free]),
            x_scale="jac", ftol=0.01 / len(weight), xtol=1e-7, max_nfev=_MOST_STEPS * len(sources),
        )  # fmt: skip
        models, jacobian = evaluated(found.x)
        scale = np.linalg.norm(jacobian, axis=0) + 1e-300
        curvature = jacobian.T @ jacobian / np.outer(scale, scale) + 1e-12 * np.eye(len(scale))
        covariance = (np.linalg.inv(curvature) / np.outer(scale, scale))[: self._each, : self._each]
        stuck = np.minimum(values - low, high - values)[:_SHAPE] < 0.01
        limited = np.compress(stuck, Shape._fields).tolist()
        return Solution(*self._unpacked(values), models, covariance, found.success, limited)
