"""The relation: true y = intercept + slope (true x - pivot) + N(0, scatter), and its evolution."""

import math
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import xarray as xr

from galscale import Floats, Mask, Normal, PopulationModel
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.line import (
    EVOLUTION,
    LINE,
    ROWS,
    default_priors,
    line_of_each,
    rough_lines,
)
from galscale_plugins.models.relation.parent import ParentTreatment
from galscale_plugins.models.relation.published import published_treatment
from galscale_plugins.models.relation.treatment import Treatment
from galscale_plugins.models.vector_math import padded

TreatmentName: TypeAlias = Literal["parent", "published"]
_ANCHOR_ZETA = Normal(0, 1)
_GALAXIES_WORTH_APPROXIMATING = 300


class Relation(PopulationModel):
    """A line with intrinsic scatter, errors on both axes, limits on observed x, and evolution.

    `data` needs `x` and `y`. It may have `y_err`, and a column for any field of `Galaxies`. With
    `epoch` the line evolves. Under the parent treatment, each `population` has its own true x.

    With `log_y` the line describes log10 of y, while the errors stay Gaussian in y itself.
    """

    _only: Treatment | None = None
    """In one of `parts`, the population whose likelihood it has."""

    def __init__(
        self,
        data: xr.Dataset,
        pivot: float,
        log_y: bool = False,
        treatment: TreatmentName = "parent",
    ) -> None:
        self.data, self.pivot, self._treatment_name = data, pivot, treatment
        self.galaxies = galaxies = Galaxies.of(data, log_y)
        numbers = np.unique(galaxies.population).tolist()
        self._members: list[list[int]] = [[number] for number in numbers]
        if treatment == "published":
            self._members = [numbers]
        self._rows = [self._rows_of(members, galaxies) for members in self._members]
        kind = ParentTreatment if treatment == "parent" else published_treatment
        self.treatments: list[Treatment] = [kind(galaxies[rows], pivot) for rows in self._rows]
        self._line_priors = default_priors(galaxies, pivot)
        self._choose(EVOLUTION, offsets=False)

    def variant(self, evolution: Collection[str], offsets: bool = False) -> Self:
        """The model with only these of zeta, eta and xi, sharing all of this one's set-up.

        With `offsets`, unanchored galaxies of population N have x too high by `x_offset_N`.
        """
        other = copy(self)
        other._choose(evolution, offsets)
        return other

    def _choose(self, evolution: Collection[str], offsets: bool) -> None:
        self.priors = priors = {
            name: each for name, each in self._line_priors.items() if name in (*LINE, *evolution)
        }
        self._offsets: dict[int, int] = {}
        for index, rows in enumerate(self._rows):
            if offsets and not self.galaxies.anchored[rows].all():
                self._offsets[index] = len(priors)
                priors[f"x_offset_{self._members[index][0] + 1}"] = Normal(0, 0.1)
        reported, self._columns = len(priors), []
        inside = self.galaxies.epoch[self.galaxies.anchored]
        if self._treatment_name == "parent" and len(np.unique(inside)) > 1:
            priors["anchor_zeta"] = _ANCHOR_ZETA
        support = {"scatter": (0.0, math.inf)}
        for members, treatment in zip(self._members, self.treatments, strict=True):
            tag = f"{members[0] + 1}_" if len(self.treatments) > 1 else "_"
            self._columns.append(slice(len(priors), len(priors) + len(treatment.priors)))
            priors |= {name.replace("_", tag, 1): p for name, p in treatment.priors.items()}
            support |= treatment.support
        self.nuisance, self.support = tuple(priors)[reported:], support

    def _rows_of(self, members: Sequence[int], galaxies: Galaxies) -> Any:
        return slice(None) if len(self._members) == 1 else galaxies.population == members[0]

    def _parts(self, theta: Floats) -> Iterator[tuple[Treatment, Floats, Floats]]:
        """Each treatment, with the line as its galaxies see it, and its own parameters."""
        shared = self.lines(theta)
        for index, treatment in enumerate(self.treatments):
            line = shared.copy()
            if index in self._offsets:
                line[[7, 3]] -= line[[1, 4]] * theta[:, self._offsets[index]]
            yield treatment, line, theta[:, self._columns[index]]

    def lines(self, theta: Floats) -> Floats:
        """A row for each of `ROWS`, and a column for each parameter vector."""
        lines = np.zeros((len(ROWS), len(theta)))
        for column, name in enumerate(self.priors):
            if name in ROWS:
                lines[ROWS.index(name)] = theta[:, column]
        return lines

    def pointwise(self, theta: Floats) -> Floats:
        values = np.empty((len(theta), len(self.galaxies)))
        for rows, (treatment, *own) in zip(self._rows, self._parts(padded(theta)), strict=True):
            out = np.zeros((len(treatment.offset), len(own[1])))
            treatment.add(own[0], own[1], np.ones(len(out)), out)
            values[:, rows] = out[:, : len(theta)].T + treatment.offset
        return values

    def log_likelihood(self, theta: Floats) -> Floats:
        batch = padded(theta)
        out = np.zeros((1, len(batch)))
        for treatment, line, shape in self._parts(batch):
            if self._only in (None, treatment):
                treatment.add(line, shape, treatment.galaxies.weight, out)
                out += treatment.galaxies.weight @ treatment.offset
        return out[0, : len(theta)]

    def allowed(self, theta: Floats) -> Mask:
        """Where the scatter, and any width of true x, is positive at every galaxy's epoch."""
        allowed = np.ones(len(theta), bool)
        for treatment, line, shape in self._parts(theta):
            for epoch in treatment.line_epochs:
                allowed &= line[2] + epoch * line[5] >= 0
            allowed &= treatment.allowed(shape)
        return allowed

    def basis(self) -> dict[str, str]:
        return super().basis() | {"treatment": self._treatment_name, "pivot": f"{self.pivot:.9g}"}

    def parts(self) -> dict[tuple[str, ...], PopulationModel]:
        found: dict[tuple[str, ...], PopulationModel] = {}
        for treatment, columns in zip(self.treatments, self._columns, strict=True):
            found[tuple(self.priors)[columns]] = part = copy(self)
            part._only = treatment
        return found

    def approximation(self) -> PopulationModel | None:
        costly = np.count_nonzero(~self.galaxies.y_is_gaussian)
        if costly < _GALAXIES_WORTH_APPROXIMATING:
            return None
        cheap = copy(self)
        cheap.treatments = [treatment.approximation() for treatment in self.treatments]
        return None if cheap.treatments == self.treatments else cheap

    def simulate(self, theta: Floats, rng: np.random.Generator) -> xr.Dataset:
        drawn = self.redraw(theta, self.galaxies, rng)
        return self.data.assign({name: ("galaxy", values) for name, values in drawn.items()})

    def redraw(
        self, theta: Floats, galaxies: Galaxies, rng: np.random.Generator
    ) -> dict[str, Floats]:
        """New true and observed values for galaxies with these errors, limits and epochs."""
        true_x, x, true_y = np.empty((3, len(galaxies)))
        for members, part in zip(self._members, self._parts(theta[None]), strict=True):
            treatment, line, shape = part
            rows = self._rows_of(members, galaxies)
            some = galaxies[rows]
            intercept, slope, scatter = line_of_each(line, some)
            true_x[rows], x[rows] = treatment.draw_x(shape[0], some, rng)
            true_y[rows] = rng.normal(intercept + slope * (true_x[rows] - self.pivot), abs(scatter))
        y = observe_y(true_y, galaxies.y_err_lo, galaxies.y_err_hi, galaxies.log_y, rng)
        return {"x": x, "y": y, "true_x": true_x, "true_y": true_y}

    def guesses(self) -> Floats:
        shared = list(self.priors)[: self._columns[0].start]
        starts = max(len(treatment.guesses) for treatment in self.treatments)
        shapes = np.hstack([np.resize(t.guesses, (starts, len(t.priors))) for t in self.treatments])
        return np.array(
            [
                [*(line.get(name, 0.0) for name in shared), *shape]
                for line in rough_lines(self.galaxies, self.pivot)
                for shape in shapes
            ]
        )


def observe_y(
    true_y: Floats, lo: Floats, hi: Floats, log_y: bool | Mask, rng: np.random.Generator
) -> Floats:
    """Add split normal noise: the truth lies `hi` above the measurement, or `lo` below it."""
    above = rng.random(len(true_y)) * (lo + hi) < hi
    miss = np.abs(rng.normal(size=len(true_y))) * np.where(above, hi, -lo)
    return np.asarray(np.power(10, true_y, out=true_y.copy(), where=log_y) - miss)
