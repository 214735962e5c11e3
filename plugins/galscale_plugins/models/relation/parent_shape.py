"""The flexible distribution of true x: a comb of Gaussians with smoothly varying weights.

The comb's spacing and smoothness are chosen from x alone, by their evidence. Its weights are
then fitted together with the relation. Fixed means and a Gaussian prior on the log weights keep
that posterior close to a Gaussian, and give the part below a limit a sensible shape.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from galscale import Floats, weighted_quantiles, weighted_sd
from galscale_plugins.models.relation.data import Galaxies

_WIDTH_OVER_SPACING = 0.7
_SIZES = (6, 8, 11, 15, 20, 27, 36, 48, 64)
_ROUGHNESS = (0.5, 2.0, 8.0)
_MOST_COEFFICIENTS = 20
_CELLS = 300
import os
def env(k,d): return eval(os.environ.get(k,repr(d)))
_ROUGHNESS=env("ROUGH",((.5,0),(2,0),(1,2),(2,6)))
_WIDTH_OVER_SPACING=env("WOS",.7)

@dataclass(frozen=True)
class ParentShape:
    means: Floats
    width: float
    baseline: Floats
    """ln of each component's weight when all coefficients are zero."""
    basis: Floats
    """Shape (components, coefficients). Each coefficient has the prior N(0, 1)."""
    best: Floats
    """The coefficients that x alone prefers."""

    def weights(self, coefficients: Floats) -> Floats:
        """Normalised weights, one row for each row of coefficients."""
        log_weights = self.baseline + coefficients @ self.basis.T
        relative = log_weights - log_weights.max(axis=-1, keepdims=True)
        # The floor keeps the share that passes the limits from underflowing.
        weights = np.exp(np.maximum(relative, -200))
        return np.asarray(weights / weights.sum(axis=-1, keepdims=True))

    def passes(self, galaxies: Galaxies) -> Floats:
        """The chance that each component yields an x within each galaxy's limits."""
        sd = np.hypot(self.width, galaxies.x_limit_err)[:, None]
        if np.isinf(galaxies.x_max).all():
            return np.asarray(ndtr((self.means - galaxies.x_min[:, None]) / sd))
        low = (galaxies.x_min[:, None] - self.means) / sd
        high = (galaxies.x_max[:, None] - self.means) / sd
        side = np.where(low > 0, -1, 1)  # differences are only accurate in the lower tail
        return np.asarray(side * (ndtr(side * high) - ndtr(side * low)))


def choose_shape(galaxies: Galaxies) -> ParentShape:
    """The coarsest, smoothest comb that the data give no reason to refine."""
    extent = _Extent.of(galaxies)
    first = _best_comb(galaxies, extent)
    if not env("Y",1): return first
    return _best_comb(_sharpened(galaxies, first), extent)


@dataclass(frozen=True)
class _Extent:
    """Where the observed x lie."""

    centre: float
    scale: float
    error: float
    narrowing: float
    observed: tuple[float, float]
    true: tuple[float, float]

    @classmethod
    def of(cls, galaxies: Galaxies) -> "_Extent":
        x, weight = galaxies.x, galaxies.weight
        low, centre, high = weighted_quantiles(x, weight, [0.1, 0.5, 0.9])
        sd = weighted_sd(x, weight)
        scale = min(sd, 1.2 * (high - low) / 2.563 or sd)
        # Galaxies scatter across a limit from several errors beyond it.
        margin = 3.5 * float(np.quantile(galaxies.x_err, 0.8)) + 0.3 * scale
        true = (
            x.min() - margin * np.isfinite(galaxies.x_min).any(),
            x.max() + margin * np.isfinite(galaxies.x_max).any(),
        )
        narrowing = 1 if galaxies.limited else sd / galaxies.spread()
        error = float(np.median(galaxies.x_err))
        return cls(centre, scale, error, narrowing, (x.min(), x.max()), true)


def _best_comb(galaxies: Galaxies, extent: _Extent) -> ParentShape:
    cells = _binned(galaxies)
    widths = _WIDTH_OVER_SPACING * np.ptp(extent.true) / (np.array(_SIZES) - 1)
    widest = env("WIDE",0.65) * extent.scale / extent.narrowing
    coarsest = min(int((widths > widest).sum()), len(_SIZES) - 1)
    # Detail much narrower than the errors cannot be seen.
    visible = int((widths > env("VIS",0.35) * np.median(galaxies.x_err)).sum())
    best, chosen, misses = -math.inf, None, 0
    for size in _SIZES[coarsest : max(visible, coarsest + 1)]:
        means = np.linspace(*extent.true, size)
        fits = (_fit(_comb(means, roughness, extent), cells) for roughness in _ROUGHNESS)
        evidence, shape = max(fits, key=lambda fit: fit[0])
        # Detail much wider than the errors on x barely touches the relation.
        if evidence > best + (shape.width / max(extent.error, 0.1 * extent.scale)) ** 2 / 4 + env("NEED",0):
            best, chosen, misses = evidence, shape, 0
        elif (misses := misses + 1) == 2:
            break
    assert chosen is not None
    return chosen


def _sharpened(galaxies: Galaxies, shape: ParentShape) -> Galaxies:
    """The galaxies with y's information on true x folded into x, through a rough line."""
    variance = shape.width**2 + galaxies.x_err**2
    rows = slice(None, None, 1 + len(galaxies) // 50_000)
    some, variance = galaxies[rows], variance[rows, None]
    shares = np.exp(-0.5 * (some.x[:, None] - shape.means) ** 2 / variance) + 1e-200
    shares *= shape.weights(shape.best)
    pull = some.x_err[:, None] ** 2 / variance
    means = some.x[:, None] + pull * (shape.means - some.x[:, None])
    true = np.average(means, axis=1, weights=shares)
    doubt = np.average((means - true[:, None]) ** 2 + pull * shape.width**2, axis=1, weights=shares)
    y, y_err = some.rough_y()
    weight = some.weight / (y_err**2 + np.median(y_err) ** 2 + y.var())
    slope, intercept = np.polyfit(true, y, 1, w=np.sqrt(weight))
    total = np.average((y - intercept - slope * true) ** 2, weights=weight)
    scatter = max(total - np.average(y_err**2 + slope**2 * doubt, weights=weight), 0.1 * total)
    y, y_err = galaxies.rough_y()
    noise = scatter + y_err**2 + 1e-300
    gain = galaxies.x_err**2 / (noise + (slope * galaxies.x_err) ** 2)
    x = galaxies.x + gain * slope * (y - intercept - slope * galaxies.x)
    return replace(galaxies, x=x, x_err=np.sqrt(gain * noise))


def _comb(means: Floats, roughness: tuple[float, float], extent: _Extent) -> ParentShape:
    """A prior on log weights: a broad parabola, plus random changes of its curvature."""
    u = (means - extent.centre) / extent.scale
    u = np.sign(u) * np.minimum(np.abs(u), 7 + np.log(np.maximum(np.abs(u) - 6, 1)))
    inner, steps = u[1:-1], (u[2:] - u[:-2]) / 2
    # A kink changes the slope on the side of it away from the centre.
    kinks = np.maximum((u[:, None] - inner) * np.where(inner < 0, -1, 1), 0)
    # Past the last galaxy they die away, or a spike out there could mimic anything.
    outside = np.abs(means - means.clip(*extent.observed))[1:-1]
    kinks *= np.exp(-0.5 * (outside / (env("FADE",0.5) * extent.error + 0.1 * extent.scale)) ** 2)
    bends = kinks * steps @ (kinks[1:-1] > 0)
    parabola = -0.5 * (extent.narrowing * u) ** 2
    noise = np.hstack([roughness[0] * bends, roughness[1] * kinks]) * np.sqrt(np.tile(steps, 2))
    columns = np.column_stack([2 * u, parabola, noise])
    directions, sizes, _ = np.linalg.svd(columns - columns.mean(axis=0), full_matrices=False)
    kept = min(int((sizes > 0.05).sum()), _MOST_COEFFICIENTS, len(means) - 1)
    basis = directions[:, :kept] * sizes[:kept] * np.where(directions[0, :kept] < 0, -1, 1)
    width = _WIDTH_OVER_SPACING * float(means[1] - means[0])
    return ParentShape(means, width, parabola, basis, np.zeros(kept))


def _binned(galaxies: Galaxies) -> Galaxies:
    """Like galaxies merged into weighted cells, so that choosing a comb takes constant time."""
    if len(galaxies) <= _CELLS:
        return galaxies

    def rank(values: Floats, count: int) -> Floats:
        edges = np.quantile(values[:: 1 + len(values) // 20_000], np.arange(1, count) / count, method="lower")
        return np.asarray(np.searchsorted(edges, values, side="right"))

    key = np.floor((galaxies.x - galaxies.x.min()) / (0.04 * galaxies.spread()))
    for values, count in ((galaxies.x_err, 3), (galaxies.x_min, 6), (galaxies.x_max, 3)):
        key = key * count + rank(values, count)
    _, first, cell = np.unique(key, return_index=True, return_inverse=True)
    weight = np.bincount(cell, galaxies.weight)
    means = {
        name: np.bincount(cell, galaxies.weight * getattr(galaxies, name)) / weight
        for name in ("x", "x_err", "x_min", "x_max", "x_limit_err")
    }
    return replace(galaxies[first], weight=weight, **means)


def _fit(shape: ParentShape, cells: Galaxies) -> tuple[float, ParentShape]:
    """Laplace's estimate of ln Z for x alone, and the shape with its best coefficients."""
    sd = np.hypot(shape.width, cells.x_err)[:, None]
    density = np.exp(-0.5 * ((cells.x[:, None] - shape.means) / sd) ** 2) / sd + 1e-200
    passes = shape.passes(cells) + 1e-200

    def log_posterior(coefficients: Floats) -> float:
        weights = shape.weights(coefficients)
        each = np.log(density @ weights) - np.log(passes @ weights)
        return float(cells.weight @ each - coefficients @ coefficients / 2)

    def moments(table: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Gradient and Hessian of sum ln(table @ weights) with respect to the log weights."""
        shares = table * weights / (table @ weights)[:, None]
        total = cells.weight @ shares
        return total, np.diag(total) - shares.T @ (shares * cells.weight[:, None])

    best = shape.best
    height = log_posterior(best)
    for _ in range(60):
        weights = shape.weights(best)
        (up, up_curve), (down, down_curve) = moments(density, weights), moments(passes, weights)
        gradient = shape.basis.T @ (up - down) - best
        values, vectors = np.linalg.eigh(shape.basis.T @ (down_curve - up_curve) @ shape.basis)
        values = 1 + np.abs(values)
        step = vectors @ (vectors.T @ gradient / values)
        if step @ gradient < 1e-3:
            break
        for _ in range(20):
            if (trial := log_posterior(best + step)) > height:
                best, height = best + step, trial
                break
            step = step / 2
        else:
            break
    return height - 0.5 * float(np.log(values).sum()), replace(shape, best=best)
