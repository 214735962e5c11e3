"""The population model of section 5.1."""

import math
from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import xarray as xr

from galscale import (
    Curve,
    Floats,
    InputError,
    LowerLimit,
    Mask,
    Normal,
    PopulationModel,
    Prior,
    SelectionFunction,
    Uniform,
    UpperLimit,
    per_galaxy,
)
from galscale_plugins.models.deconvolution.components import Component
from galscale_plugins.models.deconvolution.curves import Curves, gaussian_curves
from galscale_plugins.models.deconvolution.kernel import add_galaxies
from galscale_plugins.models.deconvolution.membership import Membership, ranks
from galscale_plugins.models.vector_math import padded

LINE = ("c1", "c2", "scatter")
_TREND_SDS = (1.0, 0.5, 5.0, 2.5)
"""In log odds, for the shapes in `_membership`."""
_WIDE = 0.025
"""Across more redshift than this, the trends change too."""
_RAREST = 1e-4


@dataclass(frozen=True)
class Form:
    """Component k's observable is normal about zero + c1_k + c2_k (m - pivot): eqs. 22 and 23."""

    log: bool = True
    """Whether that describes log10 of the quantity on the curves' grid."""
    zero: float = 2.5
    pivot: float = 19.0
    spread: float = 0.1
    """Roughly the observable's sd, which sets the scale of the priors."""
    z_ref: float = 0.55
    """Where the components' `Linear` values hold."""
    z_pivot: float = 0.55
    """Where the parameters hold."""
    evolving: Collection[str] = ()
    """Those of c1, c2, scatter and fraction that are linear in redshift."""
    membership: Literal["photometry", "constant"] = "photometry"
    order: Literal["scatter", "mean", "none"] = "scatter"
    """Labels cannot swap: each component is broader than the one before, or has a lower mean."""


def check_selection(selection: SelectionFunction, observable: Collection[str]) -> None:
    """Cuts on photometry cancel from the likelihood. One on these columns would not."""
    for term in selection.terms:
        if isinstance(term, LowerLimit | UpperLimit | Curve) and term.column in observable:
            raise InputError(f"The deconvolution cannot allow for the cut {term}. Remove it.")


class Deconvolution(PopulationModel):
    """A spectroscopic observable against magnitude, in a mixture of photometric components.

    `data` has `curve`, ln L along the coordinate `grid`; `photometry`, a magnitude and then any
    colours; its `covariance`; and `z`. It may have `weight`, and `slice`, which numbers from 0 the
    redshift slices within which fractions hold. `selection` may cut on anything but `curve`.
    """

    def __init__(
        self,
        data: xr.Dataset,
        components: Mapping[str, Component],
        form: Form | None = None,
        selection: SelectionFunction | None = None,
    ) -> None:
        if selection:
            check_selection(selection, ["curve"])
        self.data, self.components, self.form = data, components, (form := form or Form())
        self.curves = curves = Curves.of(data["grid"].values, data["curve"].values, form.log)
        z, self._weight = data["z"].values, per_galaxy(data, "weight" if "weight" in data else 1)
        self._dz, self._slices = z - form.z_pivot, np.zeros(len(z), np.intp)
        if "slice" in data:
            self._slices = data["slice"].values.astype(np.intp)
        self._slice_dz = np.bincount(self._slices, self._dz) / np.bincount(self._slices)
        photometry = data["photometry"].values, data["covariance"].values, z - form.z_ref
        true = [each.true_magnitudes(*photometry) for each in components.values()]
        means, variances, shares, densities = map(np.array, zip(*true, strict=True))
        self._magnitudes = means - form.pivot, variances, shares
        self._mean_magnitude = float(self._magnitudes[0].mean())
        self.membership = self._membership(densities)
        scaled, best = self._scaled(curves.grid), self._scaled(curves.best)
        self._curves = curves.grid, scaled, curves.heights, curves.slopes, best, curves.sharpness
        self._name_parameters()

    def _scaled(self, values: Floats) -> Floats:
        least = 1e-3 * self.curves.grid[1]
        return np.log10(np.maximum(values, least)) if self.form.log else values

    def _membership(self, densities: Floats) -> Membership:
        base, shapes = (densities[1:] - densities[0]).T, np.empty((len(self._dz), 0))
        photometry = self.data["photometry"].values
        if self.form.membership == "constant":
            base = np.zeros(base.shape)
        elif photometry.shape[1] == 1 and base.size:
            # Cuts in unseen colours thin each component differently towards the faint end.
            place = 2 * ranks(photometry[:, 0], self._slices) - 1
            shapes = np.column_stack([place, 1.5 * place**2 - 0.5])
            if np.ptp(self._slice_dz) > _WIDE:
                shapes = np.hstack([shapes, shapes * self._dz[:, None]])
        return Membership(np.ascontiguousarray(base), shapes, self._slices, self._weight)

    def _name_parameters(self) -> None:
        first, *others = self.components
        width, evolving = self.form.spread, self.form.evolving
        ranges = {"c1": (-7 * width, 7 * width), "c2": (-5 * width, 5 * width)}
        ranges |= {"scatter": (0, 4 * width)}
        priors: dict[str, Prior] = {}
        for name, component in self.components.items():
            fitted = name != first and component.fraction is None
            for key, (low, high) in (ranges | {"fraction": (0, 1)} if fitted else ranges).items():
                priors[f"{key}_{name}"] = Uniform(round(low, 9), round(high, 9))
                if key in evolving:
                    rate = round(2 * (high - low), 9)
                    priors[f"{key}_{name}_z"] = Uniform(-rate, rate)
        sds = list(enumerate(_TREND_SDS[: self.membership.shapes.shape[1]], 1))
        trends = {f"trend{r}_{name}": Normal(0, sd) for r, sd in sds for name in others}
        drifts = [key for key in priors if key.endswith("_z") and not key.endswith(f"_{first}_z")]
        self.priors, self.nuisance = priors | trends, (*drifts, *trends)
        self.support = {f"scatter_{name}": (0.0, math.inf) for name in self.components}
        self.support |= {f"fraction_{name}": (0.0, 1.0) for name in others}
        self._columns = {name: index for index, name in enumerate(self.priors)}
        self._first_trend = len(priors)

    def _column(self, theta: Floats, name: str) -> Floats:
        return theta[:, self._columns[name]] if name in self._columns else np.zeros(len(theta))

    def _lines(self, theta: Floats) -> Floats:
        names = (f"{key}_{k}{end}" for k in self.components for end in ("", "_z") for key in LINE)
        lines = np.array([self._column(theta, name) for name in names]).reshape(-1, 6, len(theta))
        lines[:, 0] += self.form.zero
        return lines

    def _fractions(self, theta: Floats) -> Floats:
        """Shape (vector, slice, component after the first)."""
        fractions = np.empty((len(theta), len(self._slice_dz), len(self.components) - 1))
        for k, (name, component) in enumerate(list(self.components.items())[1:]):
            if component.fraction is None:
                level, rate = (self._column(theta, f"fraction_{name}{end}") for end in ("", "_z"))
                fractions[..., k] = level[:, None] + rate[:, None] * self._slice_dz
            else:
                dz = self._slice_dz + self.form.z_pivot - self.form.z_ref
                fractions[..., k] = component.fraction.at(dz).clip(0.01, 0.99)
        return fractions

    def _odds(self, theta: Floats) -> tuple[Floats, Floats]:
        """The offsets and the trends."""
        shape = len(theta), self.membership.shapes.shape[1], len(self.components) - 1
        trends, fractions = theta[:, self._first_trend :].reshape(shape), self._fractions(theta)
        fractions = fractions.clip(_RAREST)
        fractions /= np.maximum(fractions.sum(axis=-1, keepdims=True) + _RAREST, 1)
        return self.membership.offsets(fractions, trends), trends

    def _evaluate(self, theta: Floats, weight: Floats, rows: int) -> Floats:
        batch, membership = padded(theta), self.membership
        offsets, trends = (np.ascontiguousarray(np.moveaxis(a, 0, -1)) for a in self._odds(batch))
        out = np.zeros((rows, len(batch)))
        add_galaxies(
            *self._curves, self.form.log, *self._magnitudes, self._dz, membership.base,
            membership.shapes, self._slices, self._lines(batch), offsets, trends, weight, out,
        )  # fmt: skip
        return out[:, : len(theta)]

    def pointwise(self, theta: Floats) -> Floats:
        return self._evaluate(theta, np.ones(len(self._dz)), len(self._dz)).T + self.curves.top

    def log_likelihood(self, theta: Floats) -> Floats:
        total = self._evaluate(theta, self._weight, 1)[0]
        return np.asarray(total + self._weight @ self.curves.top)

    def reweighted(self, factors: np.ndarray) -> Self:
        """With each galaxy counted that many times, as in a bootstrap."""
        other = copy(self)
        other._weight = self._weight * factors
        return other

    def allowed(self, theta: Floats) -> Mask:
        fractions, lines = self._fractions(theta), self._lines(theta)
        allowed = (fractions >= 0).all(axis=(1, 2)) & (fractions.sum(axis=2) <= 1).all(axis=1)
        for dz in (self._dz.min(), self._dz.max()):
            level, slope, scatter = (lines[:, :3] + dz * lines[:, 3:]).swapaxes(0, 1)
            rising = {"scatter": scatter, "mean": -level - slope * self._mean_magnitude}
            allowed &= (scatter >= 0).all(axis=0)
            if self.form.order != "none":
                allowed &= (np.diff(rising[self.form.order], axis=0) >= 0).all(axis=0)
        return np.asarray(allowed)

    def chances(self, theta: Floats) -> Floats:
        """Each galaxy's membership of each component, from its photometry alone."""
        offsets, trends = self._odds(theta[None])
        return self.membership.chances(offsets[0, self._slices], trends[0])

    def true_values(
        self, theta: Floats, rows: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, Floats]:
        """The component and the observable of new galaxies with the photometry of these rows."""
        means, variances, shares = self._magnitudes
        below = self.chances(theta).cumsum(axis=1)[rows, :-1]
        k = (below < rng.random((len(rows), 1))).sum(axis=1)
        part = (rng.random(len(rows)) < shares[k, rows, 1]).astype(int)
        magnitude = rng.normal(means[k, rows, part], np.sqrt(variances[k, rows]))
        lines = self._lines(theta[None])[k, :, 0].T
        level, slope, scatter = lines[:3] + self._dz[rows] * lines[3:]
        true = rng.normal(level + slope * magnitude, np.abs(scatter))
        return k, 10**true if self.form.log else true

    def simulate(self, theta: Floats, rng: np.random.Generator) -> xr.Dataset:
        """The new curves are Gaussian, with the widths of the old ones."""
        true = self.true_values(theta, np.arange(len(self._dz)), rng)[1]
        measured = rng.normal(true, self.curves.error)
        curves = gaussian_curves(measured, self.curves.error, self.curves.grid)
        return self.data.assign(curve=(("galaxy", "grid"), curves))

    def guesses(self) -> Floats:
        """The line through the curves' peaks, with the components fanned out about it."""
        best, width, evolving = self._curves[4], self.form.spread, "c1" in self.form.evolving
        best = best.clip(*(np.median(best) + np.array([-3, 3]) * width)) - self.form.zero
        design = np.column_stack([np.ones(len(best)), self._magnitudes[0][0, :, 0], self._dz])
        line = np.linalg.lstsq(design * [1, 1, evolving], best)[0]
        count, residuals = len(self.components), best - design @ line
        k = np.arange(count)
        # One within another, or side by side.
        fans = [(width * (0.3 * (count - 1) - 0.6 * k), width * (0.5 + 0.6 * k))]
        if self.form.order != "scatter" and count > 1:
            fans.append(
                (np.quantile(residuals, 1 - (k + 0.5) / count), np.full(count, width / count))
            )
        guesses = np.zeros((len(fans), len(self.priors)))
        for guess, (levels, scatters) in zip(guesses, fans, strict=True):
            for name, level, scatter in zip(self.components, levels, scatters, strict=True):
                values = {
                    f"c1_{name}": line[0] + level,
                    f"c2_{name}": line[1],
                    f"c1_{name}_z": line[2],
                    f"scatter_{name}": scatter,
                    f"fraction_{name}": 0.9 / count,
                }
                guess += [values.get(key, 0.0) for key in self.priors]
        return guesses
