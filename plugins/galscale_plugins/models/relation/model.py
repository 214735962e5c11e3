"""The relation: true y is a function of true x, such as a line, plus intrinsic scatter."""

import math
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import xarray as xr

from galscale import Floats, InputError, Mask, Normal, PopulationModel
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.form import Form
from galscale_plugins.models.relation.general import GeneralTreatment
from galscale_plugins.models.relation.line import EVOLUTION
from galscale_plugins.models.relation.parent import ParentTreatment
from galscale_plugins.models.relation.published import published_treatment
from galscale_plugins.models.relation.start import priors_and_guesses
from galscale_plugins.models.relation.steps import Selection
from galscale_plugins.models.relation.treatment import Treatment
from galscale_plugins.models.vector_math import padded

TreatmentName: TypeAlias = Literal["parent", "published"]
_ANCHOR_ZETA = Normal(0, 1)
_GALAXIES_WORTH_APPROXIMATING = 300


class Relation(PopulationModel):
    """A relation with intrinsic scatter, errors on every axis, selection and evolution.

    `data` needs `x` and `y`. It may have `y_err`, and a column for any field of `Galaxies`. With
    `epoch` the line evolves. Under the parent treatment, each `population` has its own true x.

    With `log_y` the line describes log10 of y, while the errors stay Gaussian in y itself.
    `form` makes it more than a straight line, and `selection` adds to the limits in `data`.
    """

    _only: Treatment | None = None
    """In one of `parts`, the population whose likelihood it has."""

    def __init__(
        self,
        data: xr.Dataset,
        pivot: float,
        log_y: bool = False,
        treatment: TreatmentName = "parent",
        form: Form | None = None,
        selection: Selection | None = None,
    ) -> None:
        self.data, self.pivot, self._treatment_name = data, pivot, treatment
        self.galaxies = galaxies = Galaxies.of(data, log_y)
        self.form, self.selection = form or Form(), selection or Selection()
        self.extras = [*self.form.extras(), *self.selection.extras(galaxies), *galaxies.extras()]
        """In words, all that goes beyond a straight line cut in x."""
        numbers = np.unique(galaxies.population).tolist()
        self._members: list[list[int]] = [[number] for number in numbers]
        if treatment == "published":
            self._members = [numbers]
        self._rows = [self._rows_of(members, galaxies) for members in self._members]
        self._line_priors, self._guesses = priors_and_guesses(self.form, galaxies, pivot)
        self.treatments = [self._treatment(galaxies[rows]) for rows in self._rows]
        self._choose(EVOLUTION, offsets=False)

    def _treatment(self, galaxies: Galaxies) -> Treatment:
        if self._treatment_name == "published":
            if self.extras:
                raise InputError(
                    f"The published treatment cannot allow for {self.extras[0]}. "
                    "Use treatment = 'parent'."
                )
            return published_treatment(galaxies, self.pivot)
        if self.extras:
            return GeneralTreatment(galaxies, self.pivot, self.form, self.selection)
        return ParentTreatment(galaxies, self.pivot)

    def variant(self, evolution: Collection[str], offsets: bool = False) -> Self:
        """The model with only these of zeta, eta and xi, sharing all of this one's set-up.

        With `offsets`, unanchored galaxies of population N have x too high by `x_offset_N`.
        """
        other = copy(self)
        other._choose(evolution, offsets)
        return other

    def _choose(self, evolution: Collection[str], offsets: bool) -> None:
        held = set(EVOLUTION) - set(evolution)
        self.priors = priors = {k: each for k, each in self._line_priors.items() if k not in held}
        self._offsets: dict[int, int] = {}
        for index, rows in enumerate(self._rows):
            if offsets and not self.galaxies.anchored[rows].all():
                self._offsets[index] = len(priors)
                priors[f"x_offset_{self._members[index][0] + 1}"] = Normal(0, 0.1)
        reported, self._columns = len(priors), []
        inside = self.galaxies.epoch[self.galaxies.anchored]
        if self._treatment_name == "parent" and len(np.unique(inside)) > 1:
            priors["anchor_zeta"] = _ANCHOR_ZETA
        support = {"scatter": (0.0, math.inf), "outlier_scatter": (0.0, math.inf)}
        support["outlier_fraction"] = (0.0, 1.0)
        for members, treatment in zip(self._members, self.treatments, strict=True):
            tag = f"{members[0] + 1}_" if len(self.treatments) > 1 else "_"
            self._columns.append(slice(len(priors), len(priors) + len(treatment.priors)))
            priors |= {name.replace("_", tag, 1): p for name, p in treatment.priors.items()}
            support |= treatment.support
        self.nuisance, self.support = tuple(priors)[reported:], support

    def _rows_of(self, members: Sequence[int], galaxies: Galaxies) -> Any:
        return slice(None) if len(self._members) == 1 else galaxies.population == members[0]

    def split(self, theta: Floats) -> Iterator[tuple[Treatment, Floats, Floats]]:
        """Each treatment, with the line as its galaxies see it, and its own parameters."""
        shared = self.lines(theta)
        for index, treatment in enumerate(self.treatments):
            line = shared.copy()
            if index in self._offsets:
                line[[7, 3]] -= line[[1, 4]] * theta[:, self._offsets[index]]
            yield treatment, line, theta[:, self._columns[index]]

    def lines(self, theta: Floats) -> Floats:
        """A row for each of the form's `rows`, and a column for each parameter vector."""
        rows = self.form.rows
        lines = np.zeros((len(rows), len(theta)))
        for column, name in enumerate(self.priors):
            if name in rows:
                lines[rows.index(name)] = theta[:, column]
        return lines

    def draws_in(self, posterior: xr.Dataset) -> Floats:
        return np.column_stack([posterior[name].values.ravel() for name in self.priors])

    def pointwise(self, theta: Floats) -> Floats:
        values = np.empty((len(theta), len(self.galaxies)))
        for rows, (treatment, *own) in zip(self._rows, self.split(padded(theta)), strict=True):
            out = np.zeros((len(treatment.offset), len(own[1])))
            treatment.add(own[0], own[1], np.ones(len(out)), out)
            values[:, rows] = out[:, : len(theta)].T + treatment.offset
        return values

    def log_likelihood(self, theta: Floats) -> Floats:
        batch = padded(theta)
        out = np.zeros((1, len(batch)))
        for treatment, line, shape in self.split(batch):
            if self._only in (None, treatment):
                treatment.add(line, shape, treatment.galaxies.weight, out)
                out += treatment.galaxies.weight @ treatment.offset
        return out[0, : len(theta)]

    def allowed(self, theta: Floats) -> Mask:
        """Where the scatter, and any width of true x, is positive at every galaxy's epoch."""
        allowed = np.ones(len(theta), bool)
        for treatment, line, shape in self.split(theta):
            for epoch in treatment.line_epochs:
                allowed &= line[2] + epoch * line[5] >= 0
            allowed &= treatment.allowed(shape)
        return allowed

    def basis(self) -> dict[str, str]:
        pivots = ", ".join(f"{each:.9g}" for each in (self.pivot, *self.form.pivots))
        basis = super().basis() | {"treatment": self._treatment_name, "pivot": pivots}
        return basis | self.selection.basis()

    def parts(self) -> dict[tuple[str, ...], PopulationModel]:
        found: dict[tuple[str, ...], PopulationModel] = {}
        for treatment, columns in zip(self.treatments, self._columns, strict=True):
            found[tuple(self.priors)[columns]] = part = copy(self)
            part._only = treatment
        return found

    def approximation(self) -> PopulationModel | None:
        if sum(each.costly for each in self.treatments) < _GALAXIES_WORTH_APPROXIMATING:
            return None
        cheap = copy(self)
        cheap.treatments = [treatment.approximation() for treatment in self.treatments]
        return None if cheap.treatments == self.treatments else cheap

    def simulate(self, theta: Floats, rng: np.random.Generator) -> xr.Dataset:
        drawn = self.simulated(theta, self.galaxies, rng)
        return self.data.assign({name: ("galaxy", values) for name, values in drawn.items()})

    def simulated(
        self, theta: Floats, galaxies: Galaxies, rng: np.random.Generator
    ) -> dict[str, Floats]:
        """As `redraw`, but every galaxy is selected, and some are censored."""
        drawn = self.redraw(theta, galaxies, rng)
        if np.isnan(drawn["x"]).any():
            raise InputError("With these parameters almost no galaxy passes the cuts.")
        return galaxies.censoring(drawn)

    def redraw(
        self, theta: Floats, galaxies: Galaxies, rng: np.random.Generator
    ) -> dict[str, Floats]:
        """New true and observed values for galaxies with these errors, limits and epochs."""
        drawn: dict[str, Floats] = {}
        for members, part in zip(self._members, self.split(theta[None]), strict=True):
            treatment, line, shape = part
            rows = self._rows_of(members, galaxies)
            for name, values in treatment.draw(line, shape[0], galaxies[rows], rng).items():
                drawn.setdefault(name, np.zeros(len(galaxies)))[rows] = values
        return drawn

    def guesses(self) -> Floats:
        shared = list(self.priors)[: self._columns[0].start]
        starts = max(len(treatment.guesses) for treatment in self.treatments)
        shapes = np.hstack([np.resize(t.guesses, (starts, len(t.priors))) for t in self.treatments])
        return np.array(
            [
                [*(line.get(name, 0.0) for name in shared), *shape]
                for line in self._guesses
                for shape in shapes
            ]
        )
