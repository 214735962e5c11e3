"""The typed terms in which a selection function says who is in a sample."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import TypeAlias

import numpy as np
import xarray as xr

from galscale.arrays import Floats, Mask


def per_galaxy(catalog: xr.Dataset, source: str | float) -> Floats:
    """A column's values, or one number repeated for every galaxy."""
    if isinstance(source, str):
        return np.asarray(catalog[source].values, dtype=float)
    return np.full(catalog.sizes["galaxy"], float(source))


@dataclass(frozen=True)
class LowerLimit:
    """Observed `column` >= `bound`, which is a number or the name of a column."""

    column: str
    bound: float | str

    def passes(self, catalog: xr.Dataset) -> Mask:
        return per_galaxy(catalog, self.column) >= per_galaxy(catalog, self.bound)

    def __str__(self) -> str:
        return f"{self.column} >= {self.bound}"


@dataclass(frozen=True)
class UpperLimit:
    """Observed `column` <= `bound`, which is a number or the name of a column."""

    column: str
    bound: float | str

    def passes(self, catalog: xr.Dataset) -> Mask:
        return per_galaxy(catalog, self.column) <= per_galaxy(catalog, self.bound)

    def __str__(self) -> str:
        return f"{self.column} <= {self.bound}"


@dataclass(frozen=True)
class Weight:
    """Each galaxy stands for `column` galaxies: the inverse of its chance of being targeted."""

    column: str

    def passes(self, catalog: xr.Dataset) -> Mask:
        return per_galaxy(catalog, self.column) > 0

    def __str__(self) -> str:
        return f"weight {self.column} > 0"


Term: TypeAlias = LowerLimit | UpperLimit | Weight
_KINDS = {kind.__name__: kind for kind in (LowerLimit, UpperLimit, Weight)}


def terms_to_json(terms: Iterable[Term]) -> str:
    return json.dumps([{"kind": type(term).__name__, **asdict(term)} for term in terms])


def carried_terms(catalog: xr.Dataset) -> tuple[Term, ...]:
    """The selection that a catalogue's file carries in its metadata."""
    stored = json.loads(catalog.attrs.get("selection", "[]"))
    return tuple(_KINDS[entry.pop("kind")](**entry) for entry in stored)
