"""How well a fit describes its image: Figure 1 of Liu et al. (2025), in numbers."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from galscale import Floats, Mask
from galscale_plugins.photometry.cutouts import Cutout
from galscale_plugins.photometry.neighbours import robust_sd
from galscale_plugins.photometry.render import radii
from galscale_plugins.photometry.scene import Solution

_LAGS = [(y, x) for y in range(3) for x in range(-2, 3) if (y, x) > (0, 0)]


@dataclass(frozen=True)
class Check:
    """One band of one galaxy, less the sky and any fitted neighbours."""

    cutout: Cutout
    sky: float
    data: Floats
    model: Floats
    used: Mask
    radius: Floats
    """Circularised, in pixels."""
    aperture: float
    """10 kpc in pixels, or NaN."""

    @classmethod
    def of(cls, cutout: Cutout, band: int, fit: Solution, masked: Mask, aperture: float) -> Self:
        model, shape, (sky, dx, dy) = fit.models[0, band], fit.sources[0].shape, fit.frames[band]
        radius = radii(shape._replace(x=shape.x + dx, y=shape.y + dy), model.shape)
        data, used = cutout.image - fit.total[band] + model, (cutout.inverse_sd > 0) & ~masked
        return cls(cutout, sky, data, model, used, radius, aperture)

    @cached_property
    def residuals(self) -> Floats:
        return np.asarray((self.data - self.model) * self.cutout.inverse_sd * self.used)

    @cached_property
    def _sky(self) -> Mask:
        """The fainter pixels, where a poor model leaves no mark."""
        return self.used & (self.model <= max(float(np.median(self.model[self.used])), 0.5))

    @cached_property
    def noise(self) -> float:
        """The scatter of the sky, over what the noise map says."""
        return robust_sd(self.residuals[self._sky])

    @cached_property
    def correlation(self) -> float:
        """How far resampling has raised the variance of a sum of pixels."""
        sky, (rows, columns) = self._sky, self.model.shape
        values = np.where(sky, self.residuals - self.residuals[sky].mean(), 0)
        total = 0.0
        for y, x in _LAGS:
            first, second = np.s_[: rows - y, 2 : columns - 2], np.s_[y:, 2 + x : columns - 2 + x]
            total += (values[first] * values[second]).sum() / (1 + (sky[first] & sky[second]).sum())
        return max(1 + 2 * total / (np.mean(values[sky] ** 2) + 1e-300), 1)

    @cached_property
    def misfit(self) -> tuple[float, float, float]:
        """Where the galaxy outshines the noise: reduced chi-squared, the rms share of the light
        that the model gets wrong, and the significance of that.
        """
        signal = self.model * self.cutout.inverse_sd
        bright = self.used & (signal >= min(2, np.sort(signal[self.used])[-30]))
        chi2, count = float(np.mean(self.residuals[bright] ** 2)), int(bright.sum())
        excess = max(chi2 - max(self.noise, 1) ** 2, 0)
        doubt = max(self.noise, 1) ** 2 * math.sqrt(2 * self.correlation / count)
        return chi2, math.sqrt(excess / np.mean(signal[bright] ** 2)), excess / doubt

    @property
    def inflation(self) -> float:
        """What multiplies the fit's covariance, for extra noise and for misfit."""
        chi2, _, significance = self.misfit
        return max(self.noise**2, chi2 * (significance > 3), 1) * self.correlation

    def rings(self, edges: Floats) -> Floats:
        """For the used pixels of each: mean radius, data and model, and the error of that mean."""
        ring, used = np.digitize(self.radius[self.used], edges), self.used
        columns = (
            self.radius[used],
            self.data[used],
            self.model[used],
            self.cutout.inverse_sd[used] ** -2,
        )
        count, *sums = (np.bincount(ring, w, len(edges) + 1)[1:-1] for w in (None, *columns))
        means = np.array(sums) / np.where(count, count, np.nan)
        means[3] = np.sqrt(means[3] * self.correlation / count.clip(1)) * max(self.noise, 1)
        return np.asarray(means)

    @cached_property
    def at_aperture(self) -> dict[str, float]:
        """Model less data, as a share of the model: at 10 kpc, and within it."""
        if math.isnan(self.aperture):
            return {}
        half = max(0.1 * self.aperture, 0.75)
        _, data, model, _ = self.rings(self.aperture + np.array([-half, half]))[:, 0]
        inside = self.radius < max(self.aperture, 1)
        missed = (self.model - self.data)[inside & self.used].sum()
        return {
            "residual_at_10kpc": (model - data) / (model + 1e-300),
            "residual_within_10kpc": missed / (self.model[inside].sum() + 1e-300),
            "snr_at_10kpc": model / max(self.noise, 1),
        }

    @property
    def reach(self) -> float:
        """The largest radius that lies wholly inside the image."""
        return float(min(self.radius[[0, -1]].min(), self.radius[:, [0, -1]].min()))
