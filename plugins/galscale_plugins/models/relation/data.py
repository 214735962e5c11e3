"""The galaxies of one relation, as plain arrays."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import combinations, count, takewhile
from typing import Any, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from galscale import Floats, Mask, per_galaxy, weighted_sd


def epoch_of(z: ArrayLike, z_pivot: float) -> Floats:
    """log10((1 + z) / (1 + z_pivot)), in which the relation evolves linearly."""
    return np.asarray(np.log10((1 + np.asarray(z)) / (1 + z_pivot)))


def split_normal_moments(lo: Floats, hi: Floats) -> tuple[Floats, Floats]:
    """The mean and sd of true less measured, if the truth lies `hi` above or `lo` below."""
    mean = math.sqrt(2 / math.pi) * (hi - lo)
    return mean, np.sqrt((hi - lo) ** 2 + hi * lo - mean**2)


def variables_in(data: Container[Any]) -> list[str]:
    """The predictors `x`, `x2`, `x3` and so on, and then `y`."""
    return ["x", *takewhile(data.__contains__, (f"x{number}" for number in count(2))), "y"]


@dataclass(frozen=True)
class Galaxies:
    x: Floats
    """The first predictor."""
    x_err: Floats
    """The sd of its error, which `x_err_lo` and `x_err_hi` describe in full."""
    x_err_lo: Floats
    x_err_hi: Floats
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
    censored: Floats
    """-1 where y is only an upper limit, +1 where it is a lower one, and otherwise 0."""
    cut_min: Floats
    cut_max: Floats
    """Limits on one more observed quantity, which is y unless the model says otherwise."""
    others: Floats
    others_err: Floats
    """A column for each further predictor: `x2` and `x2_err` in a Dataset, and so on."""
    correlations: Floats
    """Of the errors, for each pair of variables: `corr_x_x2`, `corr_x_y` and so on."""

    @classmethod
    def of(cls, data: xr.Dataset, log_y: bool = False) -> Self:
        def column(name: str, default: str | float) -> Floats:
            return np.ascontiguousarray(per_galaxy(data, name if name in data else default))

        def rare(name: str, default: float) -> Floats:
            return column(name, name) if name in data else np.broadcast_to(default, x_err.shape)

        def stacked(names: list[str]) -> Floats:
            return np.array([rare(name, 0.0) for name in names]).reshape(-1, len(x_err)).T

        variables, x_err = variables_in(data), column("x_err", 0)
        sides = [column(name, name) for name in ("x_err_lo", "x_err_hi") if name in data]
        lo, hi = sides or (x_err, x_err)
        x_err = split_normal_moments(lo, hi)[1] if sides else x_err
        return cls(
            x=column("x", "x"),
            x_err=x_err,
            x_err_lo=lo,
            x_err_hi=hi,
            x_min=column("x_min", -math.inf),
            x_max=column("x_max", math.inf),
            x_limit_err=column("x_limit_err", "x_err") if "x_limit_err" in data else x_err,
            y=column("y", "y"),
            y_err_lo=column("y_err_lo", "y_err" if "y_err" in data else 0),
            y_err_hi=column("y_err_hi", "y_err" if "y_err" in data else 0),
            log_y=column("log_y", log_y).astype(bool),
            weight=column("weight", 1),
            epoch=column("epoch", 0),
            anchored=column("anchored", 0).astype(bool),
            population=column("population", 0).astype(np.intp),
            censored=rare("censored", 0.0),
            cut_min=rare("cut_min", -math.inf),
            cut_max=rare("cut_max", math.inf),
            others=stacked(variables[1:-1]),
            others_err=stacked([f"{name}_err" for name in variables[1:-1]]),
            correlations=stacked([f"corr_{a}_{b}" for a, b in combinations(variables, 2)]),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(g, f.name) for g in parts]) for f in fields(cls)))

    def columns(self) -> dict[str, NDArray[Any]]:
        """As `of` reads them, less those that few fits have and this one does not."""
        found, variables = dict(vars(self)), self.variables
        for name, values in zip(variables[1:-1], found.pop("others").T, strict=True):
            found[name] = values
        for name, values in zip(variables[1:-1], found.pop("others_err").T, strict=True):
            found[f"{name}_err"] = values
        pairs = zip(combinations(variables, 2), found.pop("correlations").T, strict=True)
        found |= {f"corr_{a}_{b}": values for (a, b), values in pairs if values.any()}
        unused = ["x_err_lo", "x_err_hi"] * (not self.x_is_lopsided)
        unused += ["censored"] * (not self.censored.any()) + ["cut_min", "cut_max"] * (not self.cut)
        return {name: values for name, values in found.items() if name not in unused}

    def censoring(self, drawn: dict[str, Floats]) -> dict[str, Floats]:
        """A censored galaxy keeps its limit, and is detected if its new y is inside that."""
        if not self.censored.any():
            return drawn
        beyond = self.censored * (drawn["y"] - self.y) > 0
        return drawn | {
            "censored": self.censored * beyond,
            "y": np.where(beyond, self.y, drawn["y"]),
        }

    def remeasured(self, drawn: Mapping[str, Floats]) -> Self:
        """With these observed values, none of them censored unless they say so."""
        x, *others, y = (drawn[name] for name in self.variables)
        stacked, censored = np.reshape(others, (-1, len(x))).T, drawn.get("censored", 0 * x)
        return replace(self, x=x, others=stacked, y=y, censored=censored)

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[rows] for f in fields(self)})

    @property
    def variables(self) -> list[str]:
        return ["x", *(f"x{j + 2}" for j in range(self.others.shape[1])), "y"]

    @property
    def limited(self) -> bool:
        return bool(np.isfinite(self.x_min).any() or np.isfinite(self.x_max).any())

    @property
    def cut(self) -> bool:
        return bool(np.isfinite(self.cut_min).any() or np.isfinite(self.cut_max).any())

    @property
    def x_is_lopsided(self) -> bool:
        return bool((self.x_err_lo != self.x_err_hi).any())

    @property
    def line_epoch(self) -> Floats:
        return np.where(self.anchored, 0.0, self.epoch)

    @property
    def y_is_gaussian(self) -> Mask:
        """Whether the likelihood of y is a Gaussian on the relation's own scale."""
        return np.asarray((self.y_err_lo == self.y_err_hi) & ~(self.log_y & (self.y_err_lo > 0)))

    def extras(self) -> list[str]:
        """In words, what the closed form for a straight line cannot take."""
        present = {
            "asymmetric errors on x": self.x_is_lopsided,
            "correlated errors": self.correlations.any(),
            "censored values of y": self.censored.any(),
        }
        return [words for words, found in present.items() if found]

    def rough_y(self) -> tuple[Floats, Floats]:
        """y and one error on the relation's scale. Biased: for scales and plots, not for fits."""
        y, error, linear = self.y.copy(), (self.y_err_lo + self.y_err_hi) / 2, self.log_y
        held = np.maximum(y[linear], error[linear] / 2)
        y[linear], error[linear] = np.log10(held), error[linear] / held / math.log(10)
        return y, error

    def positive_y_errors(self) -> tuple[Floats, Floats]:
        """An exact y is the limit of a very precise one, and likewise one side of an error."""
        least = 1e-5 * np.where(self.log_y, np.abs(self.y), self.rough_y()[0].std())
        least = np.maximum(least, 0.02 * np.maximum(self.y_err_lo, self.y_err_hi))
        return np.maximum(self.y_err_lo, least), np.maximum(self.y_err_hi, least)

    def values(self) -> Floats:
        """A column for each predictor, and then the rough y."""
        return np.column_stack([self.x, self.others, self.rough_y()[0]])

    def covariance(self, y_err: Floats) -> Floats:
        """For each galaxy, that of the errors on its `values`, given this error on y."""
        errors = np.column_stack([self.x_err, self.others_err, y_err])
        first, second = np.triu_indices(errors.shape[1], 1)
        matrix = np.tile(np.eye(errors.shape[1]), (len(self), 1, 1))
        matrix[:, first, second] = matrix[:, second, first] = self.correlations
        return np.asarray(matrix * errors[:, :, None] * errors[:, None])

    def design(self) -> Floats:
        """The columns of a rough regression: 1, and each predictor and any epoch over its sd."""
        varied = [each for each in (self.x, *self.others.T, self.line_epoch) if np.ptp(each)]
        return np.column_stack([np.ones(len(self)), *((v - v.mean()) / v.std() for v in varied)])

    def spread(self) -> float:
        """The sd of true x that the moments imply, but at least a third of the observed one."""
        observed = weighted_sd(self.x, self.weight)
        return math.sqrt(max(observed**2 - float(np.median(self.x_err)) ** 2, observed**2 / 9))
