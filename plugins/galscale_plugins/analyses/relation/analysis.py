"""The steps from tables to one fitted relation."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from galscale import (
    Analysis,
    Findings,
    Fit,
    InputError,
    MockRecipe,
    Plan,
    Registry,
    Result,
    Sampler,
    Section,
    TaskContext,
    TaskRunner,
    fit_model,
    resolve_priors,
)
from galscale_plugins.analyses.relation import checks, mock, refusals, report
from galscale_plugins.analyses.relation.adjustments import RelationSample
from galscale_plugins.analyses.relation.config import RelationConfig
from galscale_plugins.analyses.relation.sample import choose_pivot, select
from galscale_plugins.analyses.relation.sources import candidate_columns
from galscale_plugins.analyses.relation.surveys import by_survey, combined, with_z_pivot
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.model import Relation


class RelationAnalysis(Analysis[RelationConfig]):
    """A linear relation with intrinsic scatter. This is what `fit` runs."""

    config_type = RelationConfig

    def columns(self, config: RelationConfig) -> Iterable[str]:
        return candidate_columns(config)

    def plan(
        self, config: RelationConfig, catalogs: Sequence[xr.Dataset], registry: Registry
    ) -> Plan:
        if not catalogs:
            raise InputError("The relation analysis needs a table. Give --catalog, or try --demo.")
        sampler = registry.load("sampler", config.sampler)()
        tables = {f"Table {number}": each for number, each in enumerate(catalogs, 1)}
        tables = by_survey(catalogs) if config.z else tables
        sample = combined({k: select(config, each, len(tables) == 1) for k, each in tables.items()})
        refusals.check_exactness(Galaxies.of(sample.data), config)
        pivots = {"pivot": choose_pivot(config.pivot, sample, config.log_x)}
        if config.z:
            pivots["z_pivot"] = _z_pivot(config, sample)
            sample = with_z_pivot(sample, pivots["z_pivot"])
        model = Relation(sample.data, pivots["pivot"], treatment=config.treatment)
        resolve_priors(model, config.priors)
        return _RelationPlan(config, sample, model, sampler, pivots)

    def sections(self, result: Result) -> Iterable[Section]:
        return report.sections(result.fit)

    def mock_recipe(self, config: RelationConfig) -> MockRecipe:
        return mock.recipe(config.mock)

    def demo_settings(self, config: RelationConfig) -> Mapping[str, Any]:
        return {"log_y": config.mock.log_y, "pivot": config.mock.pivot}


def _z_pivot(config: RelationConfig, sample: RelationSample) -> float:
    z = sample.data["z"].values
    if not np.ptp(z):
        raise InputError(f"{config.z} is constant ({z[0]:g}), so nothing can evolve. Leave out z.")
    return float(f"{np.median(z):.3g}") if config.z_pivot is None else config.z_pivot


@dataclass(frozen=True)
class _RelationPlan(Plan):
    config: RelationConfig
    sample: RelationSample
    model: Relation
    sampler: Sampler
    pivots: Mapping[str, float]

    def describe(self) -> Iterator[str]:
        yield self._caption()
        yield f"{len(self.model.galaxies):,} galaxies, with the sampler {self.config.sampler!r}."
        yield from (f"Left out: {n:,} {reason}" for reason, n in self.sample.left_out.items())
        for name, prior in resolve_priors(self.model, self.config.priors).items():
            yield f"Prior on {name}: {prior}"
        yield from (f"Warning: {note}" for note in self.sample.notes)

    def execute(self, runner: TaskRunner) -> Findings:
        config, model = self.config, self.model
        task = partial(
            fit_model, model, self.sampler, config, sandwich=config.treatment == "parent"
        )
        posterior = runner.run({"relation": task})["relation"]
        check = checks.predictive_check(model, posterior, TaskContext("check", config.seed).rng())
        notes = list(self.sample.notes)
        galaxies = model.galaxies
        if not galaxies.limited and np.median(galaxies.x_err) > 0.9 * galaxies.x.std():
            notes.append(
                "The errors on x account for nearly all of its spread, so the slope is barely "
                "measured and its error is unreliable. Check the errors' units."
            )
        notes += checks.warnings(check)
        details = {**self.pivots, "x_label": self._label("x"), "y_label": self._label("y")}
        fit = Fit(
            posterior,
            model.data,
            caption=self._caption(),
            left_out=self.sample.left_out,
            notes=tuple(notes),
            details=details,
            groups={"predictive_check": check},
        )
        return Findings({"relation": fit})

    def _label(self, axis: str) -> str:
        column = self.sample.sources[axis]
        return f"log10({column})" if getattr(self.config, f"log_{axis}") else str(column)

    def _caption(self) -> str:
        sources, pivot = self.sample.sources, self.model.pivot
        offset = f"{self._label('x')} {'+' if pivot < 0 else '-'} {abs(pivot):.12g}"
        limits = [
            f"{sources['x']} {sign} {bound if isinstance(bound, str) else f'{bound:.6g}'}"
            for part, sign in (("x_min", ">="), ("x_max", "<="))
            if (bound := sources.get(part)) is not None
        ]
        cut = f"observed {' and '.join(limits)}" if limits else "no limit on x"
        weights = f"; weighted by {sources['weight']}" if "weight" in sources else ""
        line = f"intercept + slope * ({offset}), with intrinsic scatter"
        if "z_pivot" in self.pivots:
            line = (
                f"intercept + zeta t + (slope + eta t) * ({offset}), with intrinsic scatter + xi "
                f"t, where t = log10((1 + {sources['z']}) / {1 + self.pivots['z_pivot']:g})"
            )
        return f"{self._label('y')} = {line}; {cut}{weights}; {self.config.treatment} treatment."
