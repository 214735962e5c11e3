"""The galaxies of one relation, as plain arrays."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import xarray as xr

from galscale import Floats, per_galaxy, weighted_sd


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
    weight: Floats
    log_y: bool
    """Whether the relation describes log10 of y. The values and errors here stay linear."""

    @classmethod
    def of(cls, data: xr.Dataset, log_y: bool) -> Self:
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
            weight=column("weight", 1),
            log_y=log_y,
        )

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Any) -> Self:
        arrays = {f.name: getattr(self, f.name)[rows] for f in fields(self) if f.name != "log_y"}
        return replace(self, **arrays)

    @property
    def limited(self) -> bool:
        return bool(np.isfinite(self.x_min).any() or np.isfinite(self.x_max).any())

    @property
    def y_is_gaussian(self) -> bool:
        """Whether the likelihood of y is a Gaussian on the relation's own scale."""
        if self.log_y:
            return not (self.y_err_lo.any() or self.y_err_hi.any())
        return bool(np.array_equal(self.y_err_lo, self.y_err_hi))

    def rough_y(self) -> tuple[Floats, Floats]:
        """y and one error on the relation's scale. Biased: for scales and plots, not for fits."""
        error = (self.y_err_lo + self.y_err_hi) / 2
        if not self.log_y:
            return self.y, error
        y = np.maximum(self.y, error / 2)
        return np.log10(y), error / y / math.log(10)

    def spread(self) -> float:
        """The sd of true x that the moments imply, but at least a third of the observed one."""
        observed = weighted_sd(self.x, self.weight)
        return math.sqrt(max(observed**2 - float(np.median(self.x_err)) ** 2, observed**2 / 9))
