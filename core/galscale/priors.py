"""Normalised priors on one parameter.

Each maps a standard normal variable to its own distribution. Samplers work in those *normal
coordinates*, where every prior is N(0, 1) and no parameter has an edge.
"""

import math
import re
from abc import ABC, abstractmethod
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from galscale.arrays import Floats
from galscale.errors import InputError


@dataclass(frozen=True)
class Prior(ABC):
    @abstractmethod
    def from_normal(self, z: Floats) -> Floats:
        """The value whose prior quantile equals that of z under N(0, 1)."""

    @abstractmethod
    def to_normal(self, value: Floats) -> Floats:
        """The inverse of `from_normal`; infinite at and beyond an edge."""

    @property
    @abstractmethod
    def bounds(self) -> tuple[float, float]: ...

    def from_unit(self, unit: Floats) -> Floats:
        """The unit-cube transform: the value at prior quantile `unit`."""
        return self.from_normal(ndtri(unit))

    def within(self, low: float, high: float) -> "Prior":
        """This prior for a parameter that only exists between `low` and `high`."""
        if self.bounds[0] < low or self.bounds[1] > high:
            raise InputError(f"{self} reaches outside the possible range, {low:g} to {high:g}")
        return self

    def __str__(self) -> str:
        numbers = ", ".join(f"{number:.15g}" for number in astuple(self))
        return f"{type(self).__name__.lower()}({numbers.removesuffix(', -inf, inf')})"


@dataclass(frozen=True)
class Uniform(Prior):
    low: float
    high: float

    def __post_init__(self) -> None:
        if not -math.inf < self.low < self.high < math.inf:
            raise InputError(f"{self} needs finite bounds, the lower one first")

    @property
    def bounds(self) -> tuple[float, float]:
        return self.low, self.high

    def from_normal(self, z: Floats) -> Floats:
        return np.asarray(self.low + (self.high - self.low) * ndtr(z))

    def to_normal(self, value: Floats) -> Floats:
        return np.asarray(ndtri(np.clip((value - self.low) / (self.high - self.low), 0, 1)))


@dataclass(frozen=True)
class LogUniform(Prior):
    low: float
    high: float

    def __post_init__(self) -> None:
        if not 0 < self.low < self.high < math.inf:
            raise InputError(f"{self} needs positive, finite bounds, the lower one first")

    @property
    def bounds(self) -> tuple[float, float]:
        return self.low, self.high

    def from_normal(self, z: Floats) -> Floats:
        return np.asarray(self.low * (self.high / self.low) ** ndtr(z))

    def to_normal(self, value: Floats) -> Floats:
        above = np.log(np.clip(value, self.low, self.high) / self.low)
        return np.asarray(ndtri(np.minimum(above / math.log(self.high / self.low), 1)))


@dataclass(frozen=True)
class Normal(Prior):
    """A normal distribution, truncated to `low` and `high` where they are given."""

    mean: float
    sd: float
    low: float = -math.inf
    high: float = math.inf

    def __post_init__(self) -> None:
        if not (math.isfinite(self.mean) and 0 < self.sd < math.inf and self._cut()[1] > 1e-9):
            raise InputError(f"{self} needs a positive sd, and probability between its bounds")

    @property
    def bounds(self) -> tuple[float, float]:
        return self.low, self.high

    def _cut(self) -> tuple[float, float]:
        """The probability cut off below, and that which remains."""
        below, up_to = ndtr((np.array(self.bounds) - self.mean) / self.sd)
        return below, up_to - below

    def from_normal(self, z: Floats) -> Floats:
        below, kept = self._cut()
        if kept < 1:
            z = ndtri(np.clip(below + kept * ndtr(z), 1e-300, 1 - 1e-16))
        return np.clip(self.mean + self.sd * z, self.low, self.high)

    def to_normal(self, value: Floats) -> Floats:
        below, kept = self._cut()
        z = (value - self.mean) / self.sd
        return z if kept == 1 else np.asarray(ndtri(np.clip((ndtr(z) - below) / kept, 0, 1)))

    def within(self, low: float, high: float) -> Prior:
        return replace(self, low=max(low, self.low), high=min(high, self.high))


@dataclass(frozen=True)
class Fixed(Prior):
    """A parameter that is not fitted."""

    value: float

    def __post_init__(self) -> None:
        if not math.isfinite(self.value):
            raise InputError(f"{self} needs a finite value")

    @property
    def bounds(self) -> tuple[float, float]:
        return self.value, self.value

    def from_normal(self, z: Floats) -> Floats:
        return np.full(np.shape(z), self.value)

    def to_normal(self, value: Floats) -> Floats:
        return np.zeros(np.shape(value))


_KINDS = {kind.__name__.lower(): kind for kind in (Uniform, LogUniform, Normal, Fixed)}


def parse_prior(spec: Any) -> Prior:
    """A prior from `"normal(0.2, 0.05)"` and the like, a pair (uniform) or a number (fixed)."""
    try:
        match spec:
            case Prior():
                return spec
            case int() | float():
                return Fixed(float(spec))
            case [low, high]:
                return Uniform(float(low), float(high))
            case str() if call := re.fullmatch(r"\s*(\w+)\s*\((.*)\)\s*", spec):
                return _KINDS[call[1].lower()](*map(float, call[2].split(",")))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError):
        pass
    raise InputError(
        f"{spec!r} is not a prior. Write uniform(LOW, HIGH), loguniform(LOW, HIGH), "
        "normal(MEAN, SD), normal(MEAN, SD, LOW, HIGH) or fixed(VALUE)"
    )
