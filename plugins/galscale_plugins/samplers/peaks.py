"""Finding the peaks of a posterior, and the Gaussian that fits each."""

from dataclasses import dataclass

import numpy as np

from galscale import Floats, InputError, Target, TaskContext

_PRIOR_DRAWS = 4096
_STARTS = 12
_PROBE = 0.1
"""The finite-difference step, in units of the posterior's width."""
_STRIDES = np.array([2.0, 1.0, 0.6, 0.3, 0.1, 0.03, 1e-2, 1e-3])


@dataclass(frozen=True)
class Peak:
    """In normal coordinates; the covariance is `axes @ axes.T`."""

    position: Floats
    axes: Floats
    height: float

    @property
    def log_mass(self) -> float:
        return self.height + float(np.linalg.slogdet(self.axes)[1])


def find_peaks(target: Target, context: TaskContext) -> list[Peak]:
    """The distinct peaks that hold any probability, the most massive first."""
    starts = target.guesses()
    if starts is None or not np.isfinite(target.log_posterior(starts)).any():
        starts = _prior_starts(target, context.rng("starts"))
    climbed = []
    for done, start in enumerate(starts):
        context.advance("finding the peak", done / len(starts))
        climbed.append(climb(target, start, np.eye(target.dimension) * 1e-3))
    climbed.sort(key=lambda peak: -peak.height)
    peaks: list[Peak] = []
    for peak in climbed:
        apart = (np.linalg.solve(kept.axes, peak.position - kept.position) for kept in peaks)
        if peak.log_mass > climbed[0].log_mass - 12 and all(each @ each > 1 for each in apart):
            peaks.append(peak)
    return sorted(peaks, key=lambda peak: -peak.log_mass)


def _prior_starts(target: Target, rng: np.random.Generator) -> Floats:
    """The best draws from the prior, and some ordinary ones that may lead to a narrow peak."""
    z = rng.normal(size=(_PRIOR_DRAWS, target.dimension))
    heights = target.log_posterior(z)
    z, heights = z[np.isfinite(heights)], heights[np.isfinite(heights)]
    if not len(z):
        raise InputError(
            f"The likelihood is zero at all of {_PRIOR_DRAWS} draws from the priors. Check them."
        )
    return np.concatenate([z[np.argsort(-heights)[:_STARTS]], z[:_STARTS]])


def climb(target: Target, position: Floats, axes: Floats) -> Peak:
    """Newton's method, with differences taken along the current estimate of the peak's axes."""
    height = -np.inf
    for iteration in range(60):
        height, gradient, curvature = _derivatives(target, position, axes)
        if not np.isfinite(curvature).all():
            axes = axes / 4
            continue
        inverse = np.linalg.inv(axes)
        values, vectors = np.linalg.eigh(inverse.T @ curvature @ inverse)
        # No direction is much wider than the prior, whose curvature is 1.
        axes = vectors / np.sqrt(np.maximum(np.abs(values), 0.5))
        pull = axes.T @ inverse.T @ gradient
        trials = position + _STRIDES[:, None] * (axes @ pull)
        heights = target.log_posterior(trials)
        gain = heights.max() - height
        if gain > 0:
            position, height = trials[heights.argmax()], heights.max()
        if iteration and (gain < 1e-3 or pull @ pull < 0.2):
            break
    return Peak(position, axes, float(height))


def _derivatives(target: Target, position: Floats, axes: Floats) -> tuple[float, Floats, Floats]:
    """Height, gradient and minus the Hessian along `axes`, from one batch of evaluations."""
    size = target.dimension
    unit = np.eye(size)
    first, second = np.triu_indices(size, 1)
    offsets = np.concatenate([np.zeros((1, size)), unit, -unit, unit[first] + unit[second]])
    heights = target.log_posterior(position + _PROBE * offsets @ axes.T)
    if not np.isfinite(heights).all():
        return heights[0], np.zeros(size), np.full((size, size), np.nan)
    up, down, both = np.split(heights[1:] - heights[0], [size, 2 * size])
    curvature = np.diag(-up - down)
    curvature[first, second] = curvature[second, first] = up[first] + up[second] - both
    return heights[0], (up - down) / (2 * _PROBE), curvature / _PROBE**2
