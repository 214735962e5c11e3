"""The galaxies of one relation, as plain arrays."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from galscale import Floats, Mask, per_galaxy, weighted_sd


def epoch_of(z: ArrayLike, z_pivot: float) -> Floats:
    """log10((1 + z) / (1 + z_pivot)), in which the relation evolves linearly."""
    return np.asarray(np.log10((1 + np.asarray(z)) / (1 + z_pivot)))


@dataclass(frozen=True)
class Galaxies:
    x: Floats
    x_err: Floats
    x_min: Floats
    x_max: Floats
    x_limit_err: Floats
    """The error that x would have at the limit. It differs from `x_err` only for `log_x`."""
    y: Floats
    y_err_lo: Floats
    y_err_hi: Floats
    log_y: Mask
    """Whether the relation describes log10 of y. The values and errors here stay linear."""
    weight: Floats
    epoch: Floats
    anchored: Mask
    """Whether the galaxy counts as being at the pivot redshift, and says nothing of evolution."""
    population: NDArray[np.intp]
    """Galaxies with the same number share a distribution of true x."""

    @classmethod
    def of(cls, data: xr.Dataset, log_y: bool = False) -> Self:
        def column(name: str, default: str | float) -> Floats:
            return np.ascontiguousarray(per_galaxy(data, name if name in data else default))

        return cls(
            x=column("x", "x"),
            x_err=column("x_err", 0),
            x_min=column("x_min", -math.inf),
            x_max=column("x_max", math.inf),
            x_limit_err=column("x_limit_err", "x_err" if "x_err" in data else 0),
            y=column("y", "y"),
            y_err_lo=column("y_err_lo", "y_err" if "y_err" in data else 0),
            y_err_hi=column("y_err_hi", "y_err" if "y_err" in data else 0),
            log_y=column("log_y", log_y).astype(bool),
            weight=column("weight", 1),
            epoch=column("epoch", 0),
            anchored=column("anchored", 0).astype(bool),
            population=column("population", 0).astype(np.intp),
        )

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[rows] for f in fields(self)})

    @property
    def limited(self) -> bool:
        return bool(np.isfinite(self.x_min).any() or np.isfinite(self.x_max).any())

    @property
    def line_epoch(self) -> Floats:
        return np.where(self.anchored, 0.0, self.epoch)

    @property
    def y_is_gaussian(self) -> Mask:
        """Whether the likelihood of y is a Gaussian on the relation's own scale."""
        return np.asarray((self.y_err_lo == self.y_err_hi) & ~(self.log_y & (self.y_err_lo > 0)))

    def rough_y(self) -> tuple[Floats, Floats]:
        """y and one error on the relation's scale. Biased: for scales and plots, not for fits."""
        y, error, linear = self.y.copy(), (self.y_err_lo + self.y_err_hi) / 2, self.log_y
        held = np.maximum(y[linear], error[linear] / 2)
        y[linear], error[linear] = np.log10(held), error[linear] / held / math.log(10)
        return y, error

    def design(self) -> Floats:
        """The columns of a rough regression: 1, and x and any epoch in units of their sd."""
        varied = [each for each in (self.x, self.line_epoch) if np.ptp(each)]
        return np.column_stack([np.ones(len(self)), *((v - v.mean()) / v.std() for v in varied)])

    def spread(self) -> float:
        """The sd of true x that the moments imply, but at least a third of the observed one."""
        observed = weighted_sd(self.x, self.weight)
        return math.sqrt(max(observed**2 - float(np.median(self.x_err)) ** 2, observed**2 / 9))
