"""Where a mock's truth comes from: an analysis's settings, or a fit to real galaxies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray as xr

import galscale
from galscale.config import AnalysisConfig, merged, validate
from galscale.errors import InputError, suggestion
from galscale.interfaces import Analysis
from galscale.mocks import Like, MockRecipe, draw_surveys
from galscale.results import Fit, Result
from galscale.tasks import TaskContext


def mock_rng(config: AnalysisConfig) -> np.random.Generator:
    return TaskContext("mock", config.seed).rng()


@dataclass(frozen=True)
class FromSettings:
    name: str
    analysis: Analysis[Any]
    config: AnalysisConfig
    settings: Mapping[str, Any]

    def recipes(self) -> Sequence[MockRecipe]:
        if (recipe := self.analysis.mock_recipe(self.config)) is None:
            raise InputError(
                f"The analysis {self.name!r} has no mock catalogue of its own. If it fits a table, "
                "make mocks like a finished run of it, with --like DIR."
            )
        return [recipe] if isinstance(recipe, MockRecipe) else recipe

    def chosen(self, rng: np.random.Generator) -> Self:
        return self

    def draw(self, n: int | None, rng: np.random.Generator) -> xr.Dataset:
        """Its attributes give the `truth`, and the `settings` with which to fit it."""
        recipes, shown = self.recipes(), self.analysis.demo_settings(self.config)
        settings = merged(shown, self.settings, recipes[0].settings)
        return draw_surveys(recipes, n, rng).assign_attrs(truth=recipes[0].truth, settings=settings)


@dataclass(frozen=True)
class FromFit:
    analysis: Analysis[Any]
    like: Like
    overrides: Mapping[str, Any]
    """Settings for fitting the mocks, in place of the real fit's."""

    @classmethod
    def of(
        cls, analysis: Analysis[Any], result: Result, name: str | None, settings: Mapping[str, Any]
    ) -> Self:
        if not result.fits:
            raise InputError(f"A run of {result.analysis} has no fit for a mock to imitate.")
        if name is not None and name not in result.fits:
            raise InputError(f"The run has no fit {name!r}. {suggestion(name, result.fits)}")
        fit = result.fits[name] if name else result.fit
        if result.provenance["versions"].get("galscale") != galscale.__version__:
            # Another version may mean something else by the same nuisance parameter.
            fit = replace(fit, posterior=fit.posterior[list(fit.parameters)])
        config = validate(analysis.config_type, merged(result.provenance["config"], settings))
        return cls.around(analysis, config, fit, settings)

    @classmethod
    def around(
        cls, analysis: Analysis[Any], config: Any, fit: Fit, overrides: Mapping[str, Any]
    ) -> Self:
        if not fit.converged:
            raise InputError("The real fit did not converge, so it cannot stand for the truth.")
        return cls(analysis, Like(config, fit), overrides)

    def varied(self, deeper: float, errors: float) -> Self:
        return replace(self, like=replace(self.like, deeper=deeper, errors=errors))

    def chosen(self, rng: np.random.Generator) -> Self:
        """With one draw from the posterior, which is then the truth."""
        fit = self.like.fit
        draw = {axis: [rng.integers(size)] for axis, size in fit.posterior.sizes.items()}
        one = replace(fit, posterior=fit.posterior.isel(draw), groups={})
        return replace(self, like=replace(self.like, fit=one))

    def draw(self, n: int | None, rng: np.random.Generator) -> xr.Dataset:
        like = self.chosen(rng).like
        recipe = self.analysis.mock_like(like)
        truth = {name: like.truth[name] for name in like.fit.parameters}
        settings = merged(recipe.settings, self.overrides)
        return draw_surveys([recipe], n, rng).assign_attrs(truth=truth, settings=settings)
