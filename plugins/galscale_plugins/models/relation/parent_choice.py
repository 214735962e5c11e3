"""Choosing the comb for a sample: its spacing, and the shape on which its prior is centred.

A quick fit, free to be rough where the evidence asks for it, finds the outline. The real fit then
varies that outline smoothly, together with the relation. Leaving the fine detail free as well
changes the relation little, but makes the posterior far harder to sample.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from galscale import Floats, weighted_sd
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.parent_shape import Extent, ParentShape, Roughness

_SIZES = (6, 8, 11, 15, 20, 27, 36, 48, 64)
# Only for far outliers in x, which stretch the comb until its teeth are wider than the bulk.
_LONG_SIZES = (96, 144, 216, 324, 486)
_LARGEST_TABLE = 60_000_000
_ROUGHNESS = (Roughness(0.5), Roughness(2), Roughness(1, 2), Roughness(2, 6))
_CELLS = 300

Thinning: TypeAlias = Callable[[Floats], Floats] | None
"""Roughly, the share of galaxies within the limits that are in the sample, at each observed x."""


class _Outline(NamedTuple):
    log_evidence: float
    shape: ParentShape
    """With the best fit as its baseline."""
    roughness: Roughness


def choose_shape(galaxies: Galaxies, thinning: Thinning = None) -> ParentShape:
    extent = Extent.of(galaxies, thinned=thinning is not None)
    cells = _binned(galaxies)
    extent = replace(extent, narrowing=_narrowing(galaxies, cells, extent, thinning))
    best = _best_outline(galaxies, cells, extent, thinning)
    if not (thinning or galaxies.correlations.any()):
        sharp = _sharpened(galaxies, best.shape)
        best = _best_outline(sharp, _binned(sharp), extent, None)
    freedom = Roughness(1) if best.roughness == _ROUGHNESS[0] else Roughness(3, 1)
    # The sparse tails just follow the bulk: their own freedom would be one-sided, and idle.
    low, high = np.quantile(galaxies.x, [0.025, 0.975])
    bulk = replace(extent, observed=(low, high))
    return replace(bulk.comb(len(best.shape.means), freedom), baseline=best.shape.baseline)


def _narrowing(galaxies: Galaxies, cells: Galaxies, extent: Extent, thinning: Thinning) -> float:
    """By moments, or by the best single Gaussian where a cut makes them meaningless.

    Where errors make most of the spread, teeth as wide as the population would flatten the slope.
    """
    if not (thinning or galaxies.limited):
        return weighted_sd(galaxies.x, galaxies.weight) / galaxies.spread()
    means, nothing = extent.centre + extent.scale * np.linspace(-3, 3, 61), np.empty(0)

    def best(narrowing: float) -> float:
        shape = ParentShape(means, extent.scale / narrowing, nothing, nothing)
        density, passes = _tables(shape, cells, thinning)
        return float((cells.weight @ np.log(density / passes)).max())

    return float(max(np.geomspace(1, 3, 9), key=best))


def _best_outline(
    galaxies: Galaxies, cells: Galaxies, extent: Extent, thinning: Thinning
) -> _Outline:
    """The coarsest comb that the data give no reason to refine."""
    widest = 0.65 * extent.scale / extent.narrowing
    sizes = list(_SIZES)
    if extent.width(_SIZES[-1]) > widest and extent.error > 0.05 * extent.scale:
        sizes += [size for size in _LONG_SIZES if size * len(galaxies) <= _LARGEST_TABLE]
    coarsest, *finer = [size for size in sizes if extent.width(size) <= widest] or sizes[-1:]

    def fit(size: int) -> _Outline:
        fits = (_fit(extent.comb(size, each), each, cells, thinning) for each in _ROUGHNESS)
        return max(fits, key=lambda outline: outline.log_evidence)

    best, misses = fit(coarsest), 0
    for size in finer:
        # Detail much narrower than the errors cannot be seen, and much wider hardly matters.
        if misses == 2 or extent.width(size) < 0.35 * np.median(galaxies.x_err):
            break
        needed = 0.5 + (extent.width(size) / max(extent.error, 0.1 * extent.scale)) ** 2 / 4
        trial = fit(size)
        better = trial.log_evidence > best.log_evidence + needed
        best, misses = (trial, 0) if better else (best, misses + 1)
    return best


def _sharpened(galaxies: Galaxies, shape: ParentShape) -> Galaxies:
    """The galaxies with y's information on true x folded into x, through a rough line."""
    some = galaxies[:: 1 + len(galaxies) // 20_000]
    variance = shape.width**2 + some.x_err[:, None] ** 2
    shares = np.exp(-0.5 * (some.x[:, None] - shape.means) ** 2 / variance) + 1e-200
    shares *= shape.weights(np.zeros(shape.basis.shape[1]))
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


def _binned(galaxies: Galaxies) -> Galaxies:
    """Like galaxies merged into weighted cells, so that choosing a comb takes constant time."""
    if len(galaxies) <= _CELLS:
        return galaxies

    def rank(values: Floats, count: int) -> Floats:
        ordered = np.sort(values[:: 1 + len(values) // 20_000])
        edges = ordered[np.arange(1, count) * len(ordered) // count]
        return np.asarray(np.searchsorted(edges, values, side="right"))

    key = np.floor((galaxies.x - galaxies.x.min()) / (0.04 * galaxies.spread()))
    for values, count in ((galaxies.x_err, 3), (galaxies.x_min, 6), (galaxies.x_max, 3)):
        key = key * count + rank(values, count)
    _, first, cell = np.unique(key, return_index=True, return_inverse=True)
    weight = np.bincount(cell, galaxies.weight)
    means: dict[str, Any] = {
        name: np.bincount(cell, galaxies.weight * getattr(galaxies, name)) / weight
        for name in ("x", "x_err", "x_min", "x_max", "x_limit_err")
    }
    return replace(galaxies[first], weight=weight.astype(float), **means)


def _kept(shape: ParentShape, cells: Galaxies, thinning: Callable[[Floats], Floats]) -> Floats:
    """The mean `thinning` of each component's galaxies within each cell's limits."""
    sd = np.hypot(shape.width, np.median(cells.x_err))
    x = np.linspace(shape.means[0] - 4 * sd, shape.means[-1] + 4 * sd, 200)
    density = np.exp(-0.5 * ((x[:, None] - shape.means) / sd) ** 2) + 1e-200
    inside = ((x >= cells.x_min[:, None]) & (x <= cells.x_max[:, None])) + 1e-30
    return np.asarray((inside * thinning(x)) @ density / (inside @ density))


def _tables(shape: ParentShape, cells: Galaxies, thinning: Thinning) -> tuple[Floats, Floats]:
    """For each cell and component: the density of its x, and the chance of being in the sample."""
    sd = np.hypot(shape.width, cells.x_err)[:, None]
    density = np.exp(-0.5 * ((cells.x[:, None] - shape.means) / sd) ** 2) / sd + 1e-200
    kept = _kept(shape, cells, thinning) if thinning else 1
    return density, shape.passes(cells) * kept + 1e-200


def _fit(shape: ParentShape, roughness: Roughness, cells: Galaxies, thinning: Thinning) -> _Outline:
    """Fit the comb to x alone by Newton's method, with Laplace's estimate of the evidence."""
    density, passes = _tables(shape, cells, thinning)

    def log_posterior(coefficients: Floats) -> float:
        weights = shape.weights(coefficients)
        each = np.log(density @ weights) - np.log(passes @ weights)
        return float(cells.weight @ each - coefficients @ coefficients / 2)

    def moments(table: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Gradient and Hessian of sum ln(table @ weights) with respect to the log weights."""
        shares = table * weights / (table @ weights)[:, None]
        total = cells.weight @ shares
        return total, np.diag(total) - shares.T @ (shares * cells.weight[:, None])

    best = np.zeros(shape.basis.shape[1])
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
    fitted = replace(shape, baseline=shape.baseline + shape.basis @ best)
    return _Outline(height - 0.5 * float(np.log(values).sum()), fitted, roughness)
