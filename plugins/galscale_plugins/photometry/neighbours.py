"""Finding the galaxy and its neighbours, and fitting it among them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import sep
from scipy import ndimage

from galscale import Floats, InputError, Mask
from galscale_plugins.photometry.config import FitSettings
from galscale_plugins.photometry.cutouts import Cutout
from galscale_plugins.photometry.render import Shape, radii
from galscale_plugins.photometry.scene import Scene, Solution, Source

_THRESHOLD, _FEWEST_PIXELS = 4.0, 3
"""Of a detection, in sd of the smoothed image."""
_BRIGHT, _MOST_FITTED = 0.03, 6
"""A neighbour with this share of the galaxy's light has wings that no mask would cover."""
_STRUCTURE = 0.5
"""A residual under this share of the model is the galaxy's own structure."""
_ROUNDS = 4


def robust_sd(values: Floats) -> float:
    """From the lower side, which sources do not reach."""
    low, middle = np.quantile(values, [0.1587, 0.5])
    return float(middle - low)


def _significance(images: Floats, weights: Mask | float, fwhm: float) -> Floats:
    """All bands together, smoothed for point sources."""
    return np.asarray(ndimage.gaussian_filter((images * weights).sum(axis=0), max(fwhm / 3, 1)))


def _extract(image: Floats) -> tuple[np.ndarray, np.ndarray]:
    sep.set_extract_pixstack(max(image.size, 300_000))
    found: tuple[np.ndarray, np.ndarray] = sep.extract(
        image, _THRESHOLD, minarea=_FEWEST_PIXELS, filter_kernel=None, deblend_cont=0.01,
        clean=False, segmentation_map=True,
    )  # fmt: skip
    return found


def _grown(footprints: Mask, pixels: float) -> Mask:
    if not footprints.any():
        return footprints
    return np.asarray(ndimage.distance_transform_edt(~footprints) <= pixels)


def _guess(found: np.void, footprint: Mask, images: Floats, fwhm: float) -> Source:
    light = images.sum(axis=0)[footprint].clip(0)
    half = np.searchsorted(np.cumsum(np.sort(light)[::-1]), light.sum() / 2) + 1
    size = math.sqrt(max(half / math.pi - (fwhm / 2) ** 2, 0.5))
    e, angle = min(math.log(found["a"] / max(found["b"], 0.1)), 1.5), 2 * float(found["theta"])
    centre = float(found["xpeak"]), float(found["ypeak"])
    if math.dist(centre, (found["x"], found["y"])) < 3 or not images[0][footprint].all():
        centre = float(found["x"]), float(found["y"])
    shape = Shape(*centre, math.log(size), math.log(2), e * math.cos(angle), e * math.sin(angle))
    return Source(shape, 1.1 * images[:, footprint].sum(axis=1))


class Fitted(NamedTuple):
    solution: Solution
    masked: Mask
    """The pixels that were left out for being a neighbour's."""
    crowded: bool
    """Whether a bright neighbour could only be masked."""


def fit_among_neighbours(cutouts: Sequence[Cutout], settings: FitSettings) -> Fitted:
    scene, fwhm = Scene(cutouts, settings), max(each.fwhm for each in cutouts)
    good, frames = scene.inverse_sds > 0, np.zeros((len(cutouts), 3))
    if settings.fit_sky:
        frames[:, 0] = [np.median(each.image[each.inverse_sd > 0]) for each in cutouts]
    light = (scene.images - frames[:, :1, None]) * good
    smooth = _significance(_filled(light, good), 1.0, fwhm)
    smooth = (smooth - np.median(smooth)) / max(robust_sd(smooth[good.all(axis=0)]), 1e-3)
    found, segments = _extract(smooth)
    guesses = [_guess(each, segments == i, light, fwhm) for i, each in enumerate(found, 1)]
    target, label = _target(guesses, segments, smooth, light, cutouts[0].position, fwhm)
    if settings.neighbours == "none":
        return Fitted(scene.fit([target], frames, segments < 0), segments < 0, False)
    most, least = 1 + _MOST_FITTED * (settings.neighbours == "fit"), _BRIGHT * target.fluxes.sum()
    centre = radii(target.shape._replace(e1=0, e2=0), segments.shape) < 1.5 * fwhm
    sources, masked, crowded = [target], segments < 0, False
    others = [(each, segments == i) for i, each in enumerate(guesses, 1) if i != label]
    for _ in range(_ROUNDS):
        for guess, footprint in sorted(others, key=lambda pair: -pair[0].fluxes.sum()):
            if (bright := guess.fluxes.sum() > least) and len(sources) < most:
                sources.append(guess)
            else:
                masked, crowded = masked | _grown(footprint, fwhm) & ~centre, crowded or bright
        solution = scene.fit(sources, frames, masked)
        sources, frames[:] = list(solution.sources), solution.frames
        if not (others := _left_over(scene, solution, good & ~masked, centre, fwhm)):
            break
    return Fitted(solution, masked, bool(crowded))


def _left_over(
    scene: Scene, solution: Solution, used: Mask, centre: Mask, fwhm: float
) -> list[tuple[Source, Mask]]:
    """The sources that stand out in the residuals, with their footprints."""
    residuals = (scene.images - solution.total) * used
    left, own = (
        _significance(each, used, fwhm) for each in (residuals, solution.models.sum(axis=0))
    )
    noise = max(robust_sd(left[used.all(axis=0)]), 1e-3)
    found, segments = _extract(left / np.hypot(noise, _STRUCTURE * own / _THRESHOLD) * ~centre)
    footprints = (segments == label for label in range(1, len(found) + 1))
    return [(_guess(k, f, residuals, fwhm), f) for k, f in zip(found, footprints, strict=True)]


def _filled(images: Floats, good: Mask) -> Floats:
    """Each masked pixel takes the nearest good one's value, so that no mask splits a source."""
    if good.all():
        return images
    nearest = (
        ndimage.distance_transform_edt(~each, return_distances=False, return_indices=True)
        for each in good
    )
    return np.array([image[tuple(index)] for image, index in zip(images, nearest, strict=True)])


def _target(
    guesses: Sequence[Source], segments: np.ndarray, smooth: Floats, light: Floats,
    place: tuple[float, float], fwhm: float,
) -> tuple[Source, int]:  # fmt: skip
    """The source at that place, and its label; which is 0 if it lies in a brighter one's wings."""
    (x, y), label = place, int(segments[round(place[1]), round(place[0])])
    distances = [math.dist(each.shape[:2], place) for each in guesses]
    if not label and min(distances, default=math.inf) > 3 * fwhm:
        raise InputError(f"no source is detected at pixel {x:g}, {y:g}; give its place as x and y")
    label = label or 1 + int(np.argmin(distances))
    if distances[label - 1] > 1.5 * fwhm:
        sharp = smooth - ndimage.gaussian_filter(smooth, fwhm / 2)
        near = radii(Shape(x, y, 0, 0, 0, 0), smooth.shape) < fwhm
        peaks = near & (sharp == ndimage.maximum_filter(sharp, 3))
        if (height := sharp[peaks].max(initial=0)) > 2 * _THRESHOLD:
            row, column = np.argwhere(peaks & (sharp == height))[0]
            shape = Shape(column, row, math.log(fwhm), math.log(2), 0, 0)
            share = min(3 * height / smooth[row, column], 1)
            return Source(shape, 3 * share * light[:, near].sum(axis=1)), 0
    return guesses[label - 1], label
