"""Finding the galaxy and its neighbours, and fitting it among them."""

import math
from collections.abc import Sequence

import numpy as np
import sep
from scipy import ndimage

from galscale import Floats, InputError, Mask
from galscale_plugins.photometry.config import FitSettings
from galscale_plugins.photometry.cutouts import Cutout
from galscale_plugins.photometry.render import Shape
from galscale_plugins.photometry.scene import Scene, Solution, Source

_THRESHOLD, _FEWEST_PIXELS = 4.0, 3
"""Of a detection, in sd of the smoothed image."""
_BRIGHT, _MOST_FITTED = 0.03, 3
"""A neighbour with this share of the galaxy's light has wings that no mask would cover."""
_STRUCTURE = 0.5
"""A residual under this share of the model is the galaxy's own structure."""
_ROUNDS = 3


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


def fit_among_neighbours(cutouts: Sequence[Cutout], settings: FitSettings) -> tuple[Solution, Mask]:
    """With the pixels that were masked for being a neighbour's."""
    scene, fwhm = Scene(cutouts, settings), max(each.fwhm for each in cutouts)
    good, frames = scene.inverse_sds > 0, np.zeros((len(cutouts), 3))
    if settings.fit_sky:
        frames[:, 0] = [np.median(each.image[each.inverse_sd > 0]) for each in cutouts]
    light = (scene.images - frames[:, :1, None]) * good
    smooth = _significance(_filled(light, good), 1.0, fwhm)
    noise = max(robust_sd(smooth[good.all(axis=0)]), 1e-3)
    found, segments = _extract((smooth - np.median(smooth)) / noise)
    target = _target(found, segments, cutouts[0], fwhm)
    others = [i for i in np.argsort(-found["flux"]) if i != target]
    fitted = [i for i in others if found["flux"][i] > _BRIGHT * found["flux"][target]]
    fitted = fitted[: _MOST_FITTED * (settings.neighbours == "fit")]
    sources = [_guess(found[i], segments == i + 1, light, fwhm) for i in (target, *fitted)]
    if settings.neighbours == "none":
        return scene.fit(sources, frames, segments < 0), segments < 0
    rows, columns = np.indices(segments.shape)
    centre = np.hypot(columns - sources[0].shape.x, rows - sources[0].shape.y) < 1.5 * fwhm
    masked = _grown(np.isin(segments - 1, list({*others} - {*fitted})), fwhm) & ~centre
    solution = scene.fit(sources, frames, masked)
    for _ in range(_ROUNDS):
        left = _significance(scene.images - solution.total, good, fwhm)
        own = _significance(solution.models.sum(axis=0), good, fwhm)
        noise = max(robust_sd(left[good.all(axis=0)]), 1e-3)
        excess = _extract(left / np.hypot(noise, _STRUCTURE * own / _THRESHOLD))[1] > 0
        if not (excess & ~masked & ~centre).any():
            break
        masked |= _grown(excess, fwhm) & ~centre
        solution = scene.fit(solution.sources, solution.frames, masked)
    return solution, masked


def _filled(images: Floats, good: Mask) -> Floats:
    """Each masked pixel takes the nearest good one's value, so that no mask splits a source."""
    if good.all():
        return images
    nearest = (
        ndimage.distance_transform_edt(~each, return_distances=False, return_indices=True)
        for each in good
    )
    return np.array([image[tuple(index)] for image, index in zip(images, nearest, strict=True)])


def _target(found: np.ndarray, segments: np.ndarray, cutout: Cutout, fwhm: float) -> int:
    """The source at the stated position, or else at the centre."""
    height, width = segments.shape
    x, y = cutout.listing.x, cutout.listing.y
    x, y = ((width - 1) / 2, (height - 1) / 2) if math.isnan(x + y) else (x, y)
    if not (0 <= x <= width - 1 and 0 <= y <= height - 1):
        raise InputError(f"x, y = {x:g}, {y:g} is outside the image")
    if label := segments[round(y), round(x)]:
        return int(label) - 1
    distances = np.hypot(found["x"] - x, found["y"] - y)
    if distances.min(initial=np.inf) > 3 * fwhm:
        raise InputError(f"no source is detected at pixel {x:g}, {y:g}; give its place as x and y")
    return int(distances.argmin())
