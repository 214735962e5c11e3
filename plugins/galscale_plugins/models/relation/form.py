"""The form of a relation: its mean, its scatter, its outliers and the names of their parameters.

With u = true x - pivot, at epoch t, true y is normal with

    mean = f(true x) + (zeta + eta u) t + sum_j (slope_j + eta_j t) (true x_j - pivot_j)
    sd = (scatter + xi t) exp(scatter_slope u)
"""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from galscale import Floats, InputError, Prior
from galscale_plugins.models.relation.line import ROWS

Mean: TypeAlias = Literal["line", "quadratic", "broken"] | Callable[..., Any]
Outliers: TypeAlias = Literal["none", "tails", "background"]
_SHAPES = {"line": (), "quadratic": ("curvature",), "broken": ("x_break", "slope_above")}
_SCATTERS = ("scatter_slope", "outlier_fraction", "outlier_scatter", "outlier_mean")


class Component(NamedTuple):
    """The galaxies that follow the relation, or the outliers. Its numbers are `Floats`."""

    share: Any
    level: Any
    """Added to the mean."""
    follows: bool
    """Whether it has the relation's mean and scatter."""
    variance: Any
    """Added to that of the scatter."""


@dataclass(frozen=True)
class Form:
    """Its methods take `line`, which has a row for each of `rows` and a column for each vector."""

    mean: Mean = "line"
    """f: a name, or a function of true x and then of its parameters."""
    scatter_trend: bool = False
    outliers: Outliers = "none"
    predictors: tuple[str, ...] = ()
    """Their names, if there are several."""
    pivots: tuple[float, ...] = ()
    """Of each predictor after the first."""
    priors: Mapping[str, Prior] = field(default_factory=dict)
    """On the parameters of a function."""

    def extras(self) -> list[str]:
        present = {
            "several predictors": bool(self.pivots),
            "a mean that is not a straight line": self.mean != "line",
            "scatter that varies with x": self.scatter_trend,
            "outliers": self.outliers != "none",
        }
        return [words for words, found in present.items() if found]

    @property
    def is_straight(self) -> bool:
        return self.mean == "line" and not self.scatter_trend

    def named(self, kind: str) -> list[str]:
        """The `slope` or `eta` of each predictor."""
        names = [f"{kind}_" + re.sub(r"[^\w.+-]", "_", each) for each in self.predictors]
        return names or [kind, *(f"{kind}_x{j + 2}" for j in range(len(self.pivots)))]

    @cached_property
    def mean_parameters(self) -> tuple[str, ...]:
        if isinstance(self.mean, str):
            return "intercept", self.named("slope")[0], *_SHAPES[self.mean]
        return tuple(inspect.signature(self.mean).parameters)[1:]

    @cached_property
    def rows(self) -> list[str]:
        """`line.ROWS`, under this form's names, and then its other parameters."""
        (slope, *slopes), (eta, *etas) = self.named("slope"), self.named("eta")
        rows = [{"slope": slope, "eta": eta}.get(name, name) for name in ROWS]
        rows += [name for name in self.mean_parameters if name not in rows[:2]]
        rows += [*slopes, *etas, *_SCATTERS]
        if twice := [name for name in rows if rows.count(name) > 1]:
            raise InputError(
                f"Two parameters would be called {twice[0]!r}. Rename the column or the argument."
            )
        return rows

    def row(self, line: Floats, name: str) -> Floats:
        return np.asarray(line[self.rows.index(name)])

    def others(self, line: Floats, kind: str) -> Floats:
        """A row for the `slope` or `eta` of each predictor after the first."""
        return line[[self.rows.index(name) for name in self.named(kind)[1:]]]

    def curve(self, line: Floats, x: Floats, pivot: float) -> Floats:
        """f, which broadcasts `x` against the columns of `line`."""
        values = [self.row(line, name) for name in self.mean_parameters]
        if callable(self.mean):
            with np.errstate(all="ignore"):
                found = self.mean(x, **dict(zip(self.mean_parameters, values, strict=True)))
            return np.asarray(found + 0 * x + 0 * line[0])
        intercept, slope, *shape = values
        found = intercept + slope * (x - pivot)
        if self.mean == "quadratic":  # eq. 35 of Cannarozzo et al. (2020)
            found += shape[0] * (x - pivot) ** 2
        if self.mean == "broken":
            found += (shape[1] - slope) * (np.maximum(x, shape[0]) - np.maximum(pivot, shape[0]))
        return np.asarray(found)

    def expected(
        self, line: Floats, x: Floats, others: Floats, epoch: Floats, pivot: float
    ) -> tuple[Floats, Floats]:
        """The mean and sd of true y for galaxies with these true predictors, for one vector."""
        slopes = self.others(line, "slope").T + self.others(line, "eta").T * epoch[:, None]
        mean = self.curve(line, x, pivot) + (line[3] + line[4] * (x - pivot)) * epoch
        trend = np.exp(self.row(line, "scatter_slope") * (x - pivot))
        sd = np.abs(line[2] + line[5] * epoch) * trend
        return mean + (slopes * (others - self.pivots)).sum(axis=1), sd

    def components(self, line: Floats) -> Iterator[Component]:
        fraction, scatter, mean = (self.row(line, name) for name in _SCATTERS[1:])
        zero = np.zeros(line.shape[1])
        yield Component(1 - fraction, zero, True, zero)
        if self.outliers != "none":
            yield Component(fraction, mean, self.outliers == "tails", scatter**2)
