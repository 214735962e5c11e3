"""Mocks with a fitted relation, and the errors and limits of the galaxies that it was fitted to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import xarray as xr

from galscale import Cuts, Floats, InputError, Like, MockRecipe, Sample, in_rounds
from galscale_plugins.analyses.relation import lending, stored
from galscale_plugins.analyses.relation.mock_table import MockTable
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.general import observed_values
from galscale_plugins.models.relation.model import Relation
from galscale_plugins.models.relation.steps import Selection
from galscale_plugins.models.relation.treatment import split_normal

_ERRORS = ("x_err", "x_err_lo", "x_err_hi", "x_limit_err", "y_err_lo", "y_err_hi", "others_err")
_PILOT = 50_000


@dataclass(frozen=True)
class Imitation:
    """Each mock galaxy borrows the errors, limits, weight and redshift of a real one."""

    model: Relation
    theta: Floats
    table: MockTable
    real: Galaxies
    deeper: float

    @classmethod
    def of(cls, like: Like, **naming: Any) -> Self:
        model = stored.rebuilt(like.fit, getattr(like.config, "mean", None))
        real = model.galaxies
        if like.deeper and (model.selection != Selection() or real.cut or not _bounded(real)):
            raise InputError(
                "deeper lowers a sharp limit on x. Every galaxy needs one, and no other cut."
            )
        changed = {name: getattr(real, name) * like.errors for name in _ERRORS}
        real = replace(real, x_min=real.x_min - like.deeper, **changed)
        table = MockTable.of(like, model, real, **naming)
        return cls(model, stored.draws(model, like.fit.posterior)[0], table, real, like.deeper)

    def recipe(self, settings: dict[str, Any]) -> MockRecipe:
        size = round(len(self.real) * (self._growth if self.deeper else 1))
        cuts = Cuts(*self.table.terms())
        return MockRecipe(
            self._population, None, cuts, size, settings=settings, observe=self.observe
        )

    def _population(self, n: int, rng: np.random.Generator) -> xr.Dataset:
        rows = in_rounds(len(self.real), n, rng)
        if self.deeper:
            true = self._extended(self.real[rows], rng)
            seen, kept = self._measured(true, self.real[rows], rng)
            return self.table.of_galaxies(seen[kept], true[kept], rows[kept], rng)
        drawn = self.model.simulated(self.theta, lenders := self.real[rows], rng)
        true = np.column_stack([drawn[f"true_{name}"] for name in lenders.variables])
        return self.table.of_galaxies(lenders.remeasured(drawn), true, rows, rng)

    def _measured(
        self, true: Floats, lenders: Galaxies, rng: np.random.Generator
    ) -> tuple[Galaxies, np.ndarray]:
        """With noise; and which of them the sample's selection keeps."""
        on_x = -split_normal(lenders.x_err_lo, lenders.x_err_hi, rng)
        values = observed_values(true, on_x, lenders, rng).T
        drawn = lenders.censoring(dict(zip(lenders.variables, values, strict=True)))
        seen = lenders.remeasured(drawn)
        return seen, rng.random(len(seen)) < self.model.selection.completeness(seen)

    def _extended(self, lenders: Galaxies, rng: np.random.Generator) -> Floats:
        """True values. Those above the real limit are the fit's; below it the counts are level."""
        limit, none = lenders.x_min + self.deeper, np.zeros(len(lenders))
        exact = replace(
            lenders, x_min=limit, x_err=none, x_err_lo=none, x_err_hi=none, x_limit_err=none
        )
        drawn = self.model.redraw(self.theta, exact, rng)
        true = np.column_stack([drawn[f"true_{name}"] for name in lenders.variables])
        width, near = self.deeper + 4 * np.median(lenders.x_err), 0.3 * lenders.spread()
        odds = np.mean(true[:, 0] < limit + near) * width / near
        below = rng.random(len(true)) < odds / (1 + odds)
        x = np.where(below, limit - rng.uniform(0, width, len(true)), true[:, 0])
        rates = np.polyfit(true[:, 0], true, 1)[0][:-1]
        moved = true[:, :-1] + (x - true[:, 0])[:, None] * rates
        line, epoch = self.model.lines(self.theta[None]), lenders.line_epoch
        (was, spread), (now, sd) = (
            self.model.form.expected(line, each[:, 0], each[:, 1:], epoch, self.model.pivot)
            for each in (true[:, :-1], moved)
        )
        return np.column_stack([moved, now + (true[:, -1] - was) * sd / (spread + 1e-300)])

    @cached_property
    def _growth(self) -> float:
        """How many more galaxies the deeper sample has, in the same area of sky."""
        rng = np.random.default_rng(0)
        lenders = self.real[in_rounds(len(self.real), _PILOT, rng)]
        seen, kept = self._measured(self._extended(lenders, rng), lenders, rng)
        return float(kept.sum() / (kept & (seen.x >= seen.x_min + self.deeper)).sum())

    def observe(self, table: Sample, rng: np.random.Generator) -> Sample:
        naming = self.table.names, self.table.logged
        table = lending.true_columns(
            table, *naming, self.model.galaxies.values(), self.table.z or "z"
        )
        if not len(table := lending.with_lenders(table, self.model.data, rng)):
            return table
        true, rows, z = (table.catalog[name].values for name in ("true", "lender", "z"))
        seen, kept = self._measured(true, self.real[rows], rng)
        if not len(table := table.keep(kept, "not selected")):
            return table
        catalog = self.table.of_galaxies(seen[kept], true[kept], rows[kept], rng)
        table = replace(table, catalog=catalog)
        return table.assign(**{self.table.z: z[kept]}) if self.table.z else table


def _bounded(galaxies: Galaxies) -> bool:
    return bool(np.isfinite(galaxies.x_min).all())
