"""A flux limit, turned into a mass limit against redshift.

A galaxy of mass M and magnitude m would reach the survey's limit at the mass
log M + 0.4 (m - m_limit), which is its mass-to-flux ratio times the limiting flux.
"""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np
import xarray as xr
from pydantic import Field
from scipy.special import log_ndtr, ndtri

from galscale import Config, Floats, InputError, LowerLimit, SelectionFunction, Term

Curve: TypeAlias = Callable[[Floats], Floats]
FEWEST_GALAXIES = 100
_MOST_FITTED = 20_000


class CompletenessConfig(Config):
    recipe: Literal["truncated", "published", "none"] = Field(
        "truncated", description='"truncated" allows for the flux limit; or "published", or "none".'
    )
    level: float | None = Field(
        None, ge=0.5, lt=1, description="The completeness at the limit.", examples=[0.95]
    )
    paper: Literal["cannarozzo2020", "liu2025"] | None = Field(
        None,
        description="Whose recipe and default level. Default: the survey's.",
        examples=["liu2025"],
    )


class Completeness(SelectionFunction):
    """The mass above which a flux-limited sample is complete, at each redshift."""

    def __init__(
        self,
        catalog: xr.Dataset,
        magnitude: str,
        faintest: float,
        config: CompletenessConfig,
        mass: str = "log_mstar",
    ) -> None:
        self.mass = mass
        z, log_mass, depth = (catalog[name].values for name in ("z", mass, magnitude))
        depth = depth - faintest
        usable = (z > 0) & np.isfinite(log_mass) & (depth <= 0)
        if usable.sum() < FEWEST_GALAXIES or not np.ptp(z[usable]):
            raise InputError(
                f"A mass limit needs {FEWEST_GALAXIES} galaxies over a range of redshift, with "
                f"{mass} and {magnitude}; there are {usable.sum()}."
            )
        self.z, self.log_mass, self.depth = z[usable], log_mass[usable], depth[usable]
        self.mass_at_limit = self.log_mass + 0.4 * self.depth
        empirical = config.paper == "liu2025"
        self.level = config.level or (0.95 if empirical else 0.99)
        if config.recipe == "published":
            self.curve = _published(self.z, self.mass_at_limit, self.level, empirical)
        else:
            some = slice(None, None, 1 + (len(self.z) - 1) // _MOST_FITTED)
            self.curve = _truncated(self.z[some], self.log_mass[some], self.depth[some], self.level)

    @property
    def terms(self) -> tuple[Term, ...]:
        return (LowerLimit(self.mass, f"{self.mass}_min"),)

    def limits(self, z: Floats) -> Floats:
        return self.curve(np.where(z > 0, z, np.nan))


def _published(z: Floats, mass_at_limit: Floats, level: float, empirical: bool) -> Curve:
    """A percentile of the flux-limited sample's own ratios in narrow bins, and a curve through it.

    Cannarozzo et al. (2020, 2.1.4) take a Gaussian's percentile and a quadratic in z; Liu et al.
    (2025, 2.3) the empirical percentile and a line in ln z.
    """
    count = int(np.clip(len(z) // 100, 5, 20))
    cell = np.digitize(z, np.linspace(z.min(), z.max(), count + 1)[1:-1])
    centres, limits = [], []
    for index in np.flatnonzero(np.bincount(cell) >= 10):
        ratios = 10 ** mass_at_limit[cell == index]
        gaussian = ratios.mean() + ndtri(level) * ratios.std()
        limits.append(np.log10(np.quantile(ratios, level) if empirical else gaussian))
        centres.append(z[cell == index].mean())
    if len(centres) < 3:
        raise InputError("A mass limit needs ten galaxies in each of three redshift bins.")
    axis: Curve = np.log if empirical else np.asarray
    fitted = np.polyfit(axis(np.array(centres)), limits, 1 if empirical else 2)
    return lambda at: np.asarray(np.polyval(fitted, axis(at)))


def _truncated(z: Floats, log_mass: Floats, depth: Floats, level: float) -> Curve:
    """The mass at which that share of *all* galaxies, seen or not, is brighter than the limit.

    Magnitude is regressed on mass and redshift with a likelihood that knows the faint ones are
    missing. The tail of the residuals is then read off without assuming its shape.
    """
    centre, spread, pivot = z.mean(), z.std(), np.median(log_mass)

    def basis(at: Floats) -> tuple[Floats, Floats]:
        """The dimming with distance, roughly, and the terms that correct it."""
        dimming = 5 * np.log10(at * (1 + at) / (centre * (1 + centre)))
        return dimming, np.vander((at - centre) / spread, 3, increasing=True)

    dimming, powers = basis(z)
    design = np.column_stack([powers, log_mass - pivot])
    mean, log_sd, skew = _regress(design, depth - dimming, -dimming)
    sd = np.exp(powers[:, :2] @ log_sd)
    room = -(dimming + design @ mean) / sd
    if mean[-1] > -0.5:
        raise InputError(
            "A mass limit needs massive galaxies to be brighter, and here they are not."
        )
    tail = _upper_quantile(depth / sd + room, room, skew, level)

    def curve(at: Floats) -> Floats:
        dimming, powers = basis(at)
        faint = dimming + powers @ mean[:-1] + tail * np.exp(powers[:, :2] @ log_sd)
        return np.asarray(pivot - faint / mean[-1])

    return curve


def _regress(design: Floats, values: Floats, cut: Floats) -> tuple[Floats, Floats, float]:
    """Fit `values` that are seen only below `cut`, with residuals r that may be skewed.

    Returns the coefficients of their location, those of ln(scale) on the first two columns, and
    the skew e for which sinh(asinh(r) - e) is a standard normal.
    """
    from scipy.optimize import minimize

    def cost(theta: Floats) -> tuple[float, Floats]:
        log_sd, skew = (design[:, :2] @ theta[-3:-1]).clip(-10, 10), theta[-1].clip(-2, 2)
        sd = np.exp(log_sd)
        r = (np.array([values, cut]) - design @ theta[:-3]) / sd
        w = np.sinh(np.arcsinh(r) - skew)
        hw, hr, seen = 1 + w * w, 1 + r * r, log_ndtr(w[1])
        each = 0.5 * (w[0] ** 2 - np.log(hw[0] / hr[0])) + log_sd + seen
        by_w = np.array([w[0] - w[0] / hw[0], np.exp(-0.5 * w[1] ** 2 - seen) / np.sqrt(2 * np.pi)])
        by_r = by_w * np.sqrt(hw / hr)
        by_r[0] += r[0] / hr[0]
        # A small sample cannot fix the skew, so it has the prior N(0, 0.3).
        by_skew = skew / 0.09 - (by_w * np.sqrt(hw)).sum()
        by_scale = (1 - (by_r * r).sum(axis=0)) @ design[:, :2]
        gradient = np.array([*(-by_r.sum(axis=0) / sd) @ design, *by_scale, by_skew])
        return float(each.sum() + skew**2 / 0.18) / len(sd), gradient / len(sd)

    start = np.linalg.lstsq(design, values)[0]
    log_sd = np.log((values - design @ start).std() + 1e-4)
    best = minimize(cost, [*start, log_sd, 0, 0], jac=True, method="BFGS", tol=1e-4).x
    return best[:-3], best[-3:-1], float(best[-1])


def _upper_quantile(residuals: Floats, cuts: Floats, skew: float, level: float) -> float:
    """By Lynden-Bell's product-limit estimator, where enough galaxies could have shown the tail."""
    fitted, far = np.sinh(np.arcsinh(ndtri(level) + np.array([0, 1])) + skew)
    if (cuts > far).sum() < 10 / (1 - level):
        return float(fitted)
    ordered = np.sort(residuals)
    at_risk = np.arange(1, len(ordered) + 1) - np.searchsorted(np.sort(cuts), ordered)
    below = np.exp(-np.cumsum(1 / np.maximum(at_risk, 5)[::-1]))
    return float(ordered[::-1][np.argmax(below <= level)])
