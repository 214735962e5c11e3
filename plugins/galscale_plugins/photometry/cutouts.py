"""One galaxy's images, read and checked."""

import math
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from astropy.io import fits
from scipy import ndimage

from galscale import Floats, InputError

NOISE_KINDS = {"noise": -1.0, "variance": -0.5, "weight": 0.5}
"""The power of each kind of map that gives 1 / sd."""
_SIDES = (15, 1500)


class Listing(NamedTuple):
    """One row of the user's table. Each file may end in [HDU]."""

    band: str
    image: str
    psf: str
    mask: str
    noise_kind: str
    noise: str
    """A file, or one number for all pixels."""
    pixel_scale: float
    zero_point: float
    saturation: float
    x: float
    y: float


def split_hdu(name: str) -> tuple[Path, str]:
    match = re.fullmatch(r"(.+)\[(\w+)\]", name)
    return (Path(match[1]), match[2]) if match else (Path(name), "")


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text))


def _pixels(name: str, role: str, size: tuple[int, ...] = ()) -> tuple[Floats, fits.Header]:
    if not name:
        raise InputError(f"no {role} is given")
    path, hdu = split_hdu(name)
    try:
        with warnings.catch_warnings(action="ignore"), fits.open(path) as file:
            planes = [file[int(hdu) if hdu.isdigit() else hdu]] if hdu else file
            plane = next(each for each in planes if each.is_image and each.shape)
            sides = [length for length in plane.shape if length > 1]
            if len(sides) != 2 or max(sides) > _SIDES[1]:
                raise ValueError(
                    f"it is {plane.shape}, not an image of up to {_SIDES[1]} pixels a side"
                )
            values = np.array(plane.data, float).reshape(sides)
    except StopIteration:
        raise InputError(f"the {role} {name} holds no image") from None
    except Exception as error:  # astropy has many kinds for a damaged file
        reason = getattr(error, "strerror", None) or str(error).partition(". ")[0].rstrip(".")
        raise InputError(f"the {role} {name} cannot be read: {reason}") from error
    if size and values.shape != size:
        raise InputError(f"the {role} is {values.shape} pixels, but the image is {size}")
    return values, plane.header


@dataclass(frozen=True)
class Cutout:
    listing: Listing
    image: Floats
    """In `unit`s, and zero where it is unusable."""
    inverse_sd: Floats
    """Zero where the pixel is masked, saturated or blank."""
    psf: Floats
    unit: float
    """The typical noise, which keeps every number near 1."""

    @classmethod
    def read(cls, listing: Listing) -> Self:
        for name in ("pixel_scale", "zero_point"):
            if math.isnan(getattr(listing, name)):
                raise InputError(f"{name} is blank")
        if not 0.005 < listing.pixel_scale < 20:
            raise InputError(f"a pixel_scale of {listing.pixel_scale:g} is not in arcsec")
        image, header = _pixels(listing.image, "image")
        if min(image.shape) < _SIDES[0]:
            raise InputError(f"the image is only {image.shape} pixels")
        noise = np.full(image.shape, float(listing.noise)) if is_number(listing.noise) else None
        if noise is None:
            noise = _pixels(listing.noise, f"{listing.noise_kind} map", image.shape)[0]
        if np.array_equal(noise, image, equal_nan=True):
            raise InputError(f"the {listing.noise_kind} map is the image; name its HDU, as FILE[2]")
        good = np.isfinite(image) & np.isfinite(noise) & (noise > 0)
        if (image != image.round()).any():  # in a resampled image, a patch of zeros is a gap
            good &= ~ndimage.binary_opening(image == 0, np.ones((3, 3)))
        if listing.mask:
            good &= _pixels(listing.mask, "mask", image.shape)[0] == 0
        if good.mean() < 0.2:
            raise InputError(
                f"{1 - good.mean():.0%} of the pixels are blank or masked; in a mask, 0 means good"
            )
        level = header.get("SATURATE") if math.isnan(listing.saturation) else listing.saturation
        good &= ~_saturated(np.where(good, image, -np.inf), level)
        inverse = np.power(
            noise, NOISE_KINDS[listing.noise_kind], out=np.zeros(image.shape), where=good
        )
        unit = 1 / float(np.median(inverse[good])) if good.any() else math.nan
        if not np.ptp(image[good] if good.any() else 0):
            raise InputError("the image is blank")
        return cls(listing, np.where(good, image, 0) / unit, inverse * unit, _psf(listing), unit)

    @property
    def position(self) -> tuple[float, float]:
        """The galaxy's stated pixel, or else the centre."""
        (height, width), x, y = self.image.shape, self.listing.x, self.listing.y
        if math.isnan(x + y):
            return (width - 1) / 2, (height - 1) / 2
        if not (0 <= x <= width - 1 and 0 <= y <= height - 1):
            raise InputError(f"x, y = {x:g}, {y:g} is outside the image")
        return x, y

    @property
    def graininess(self) -> float:
        """The noise between neighbouring pixels, over what the map says."""
        steps = np.diff(self.image) * np.minimum(self.inverse_sd[:, 1:], self.inverse_sd[:, :-1])
        return float(np.median(np.abs(steps[steps != 0]))) / 0.954

    @property
    def psf_pedestal(self) -> float:
        """The share of the PSF's flux that lies in a level floor, as leftover sky does."""
        edge, within = (
            float(np.median([*each[[0, -1]].ravel(), *each[:, [0, -1]].ravel()]))
            for each in (
                self.psf,
                self.psf[tuple(slice(n // 6, n - n // 6) for n in self.psf.shape)],
            )
        )
        return edge * self.psf.size / float(self.psf.sum()) * (edge > 0.6 * within)

    @property
    def fwhm(self) -> float:
        """The PSF's in pixels, were it Gaussian."""
        return math.sqrt(4 * math.log(2) / math.pi * self.psf.sum() / self.psf.max())


def _saturated(image: Floats, level: object) -> np.ndarray:
    """With a pixel around. Several that share the highest value have been clipped at it."""
    full = image == image.max()
    full &= full.sum() >= 3 and image.max() > 10 * np.ptp(
        np.quantile(image[image > -np.inf], [0.1, 0.5])
    ) + np.median(image)
    if isinstance(level, int | float) and level > 0:
        full |= image >= level
    return np.asarray(ndimage.binary_dilation(full) if full.any() else full)


def _psf(listing: Listing) -> Floats:
    psf = _pixels(listing.psf, "psf")[0]
    if not (np.isfinite(psf).all() and psf.sum() > 0):
        raise InputError("the psf has blank pixels, or no flux")
    peak = np.array(np.unravel_index(psf.argmax(), psf.shape))
    if (np.abs(peak + 0.5 - np.array(psf.shape) / 2) > np.array(psf.shape) / 4).any():
        raise InputError("the psf does not peak near its centre")
    return psf
