"""One suite for each interface. Its docstring names the fixtures that it needs."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import xarray as xr

from galscale import api
from galscale.arrays import Floats, weighted_sd
from galscale.checkpoints import Checkpoint
from galscale.interfaces import Observable, PopulationModel, Sampler, SelectionFunction, Survey
from galscale.sample import Sample
from galscale.sampling import Draws, Goal
from galscale.storage import load
from galscale.surveys.build import Build
from galscale.tables.columns import numeric_sample
from galscale.target import Target
from galscale.tasks import TaskContext
from galscale.testing.scales import declared_unit, wrong_scales
from galscale.testing.toys import GaussianMean


class SurveyContract:
    """Fixtures: `survey`, and `files`, a small set of its files."""

    def test_ids_are_unique_text(self, survey: Survey[Any], files: Sequence[Path]) -> None:
        ids = Build(survey, "survey", files).run().catalog["id"].values
        assert ids.dtype.kind == "U"
        assert len(set(ids)) == len(ids) > 0

    def test_no_placeholder_is_left(self, survey: Survey[Any], files: Sequence[Path]) -> None:
        catalog = Build(survey, "survey", files).run(cuts=False).catalog
        for name, column in catalog.items():
            if column.ndim == 1 and column.dtype.kind in "fi":
                reasons = numeric_sample(catalog, [str(name)]).left_out
                assert not any("placeholder" in reason for reason in reasons)

    def test_units_are_standard(self, survey: Survey[Any], files: Sequence[Path]) -> None:
        assert wrong_scales(Build(survey, "survey", files).run().catalog) == []

    def test_counts_add_up(self, survey: Survey[Any], files: Sequence[Path]) -> None:
        sample = Build(survey, "survey", files).run()
        assert len(sample) == sample.steps[-1][1]
        assert len(sample) + sum(sample.left_out.values()) == sample.steps[0][1]


class ObservableContract:
    """Fixtures: `observable`, and a `catalog` that has what it needs."""

    def test_gives_what_it_declares(self, observable: Observable, catalog: xr.Dataset) -> None:
        needed = catalog[list(observable.needs)]
        derived = observable.derive(needed)
        assert set(derived) == {*observable.needs, *observable.gives}
        assert derived.sizes["galaxy"] == catalog.sizes["galaxy"]

    def test_units_are_standard(self, observable: Observable, catalog: xr.Dataset) -> None:
        for name, unit in {**observable.needs, **observable.gives}.items():
            assert not unit or declared_unit(name) in (unit, None)
        assert wrong_scales(observable.derive(catalog[list(observable.needs)])) == []

    def test_leaves_its_input_alone(self, observable: Observable, catalog: xr.Dataset) -> None:
        before = catalog.copy(deep=True)
        observable.derive(catalog)
        assert catalog.identical(before)


class SelectionContract:
    """Fixtures: `selection`, and a `catalog` of which it keeps a part."""

    def test_counts_add_up(self, selection: SelectionFunction, catalog: xr.Dataset) -> None:
        sample = selection.apply(Sample(catalog))
        assert 0 < len(sample) < catalog.sizes["galaxy"]
        assert len(sample) + sum(sample.left_out.values()) == catalog.sizes["galaxy"]

    def test_cuts_what_it_declares(self, selection: SelectionFunction, catalog: xr.Dataset) -> None:
        declared = np.all([term.passes(catalog) for term in selection.terms], axis=0)
        assert selection.apply(Sample(catalog)).catalog.equals(catalog.isel(galaxy=declared))


class ModelContract:
    """Fixtures: `model`, and `theta` (plausible values of its parameters). Unless the model is
    made from its data alone, also `refit`, which builds it with the same priors on other data."""

    @pytest.fixture
    def refit(self, model: PopulationModel) -> Callable[[xr.Dataset], PopulationModel]:
        return type(model)

    @staticmethod
    def _around(model: PopulationModel, theta: Floats, count: int) -> Floats:
        rng = np.random.default_rng(0)
        z = [
            prior.to_normal(np.array(v))
            for prior, v in zip(model.priors.values(), theta, strict=True)
        ]
        moved = (np.array(z) + 0.01 * rng.normal(size=(count, len(z)))).T
        return np.array(
            [p.from_normal(v) for p, v in zip(model.priors.values(), moved, strict=True)]
        ).T

    def test_batch_equals_single(self, model: PopulationModel, theta: Floats) -> None:
        batch = self._around(model, theta, 11)
        single = np.concatenate([model.pointwise(row[None]) for row in batch])
        assert single.shape == (11, model.data.sizes["galaxy"])
        np.testing.assert_allclose(model.pointwise(batch), single, rtol=0, atol=1e-5)

    def test_total_is_the_weighted_sum(self, model: PopulationModel, theta: Floats) -> None:
        batch = self._around(model, theta, 11)
        plain = PopulationModel.log_likelihood(model, batch)
        np.testing.assert_allclose(model.log_likelihood(batch), plain, rtol=1e-9)

    def test_defined_over_the_whole_prior(self, model: PopulationModel) -> None:
        target = Target(model)
        z = np.random.default_rng(0).normal(size=(512, target.dimension))
        assert (target.log_posterior(z) < np.inf).all()

    def test_simulate_follows_the_likelihood(
        self, model: PopulationModel, theta: Floats, refit: Callable[[xr.Dataset], PopulationModel]
    ) -> None:
        """For a normalised likelihood, its own data make the mean likelihood ratio equal 1."""
        rng, batch = np.random.default_rng(0), np.vstack([theta, self._around(model, theta, 8)])
        each = np.hstack([refit(model.simulate(theta, rng)).pointwise(batch) for _ in range(40)])
        ratios = np.exp(each[1:] - each[0])
        error = ratios.std(axis=1) / np.sqrt(ratios.shape[1])
        assert (np.abs(ratios.mean(axis=1) - 1) <= 4.5 * error).all()


class SamplerContract:
    """Fixture: `sampler`."""

    GOAL = Goal(ess=2000)

    def _sample(self, sampler: Sampler, context: TaskContext) -> Draws:
        return sampler.sample(Target(GaussianMean()), self.GOAL, context)

    def test_known_posterior_and_evidence(self, sampler: Sampler) -> None:
        model, draws = GaussianMean(), self._sample(sampler, TaskContext())
        values, weights = draws.flat()
        assert draws.converged
        assert draws.ess.min() >= self.GOAL.ess
        error = 4 * model.posterior_sd / np.sqrt(self.GOAL.ess)
        mean = np.average(values, axis=0, weights=weights)
        assert mean == pytest.approx(model.posterior_mean, abs=error)
        assert weighted_sd(values[:, 0], weights) == pytest.approx(model.posterior_sd, abs=error)
        if draws.log_evidence is not None:
            value, uncertainty = draws.log_evidence
            assert value == pytest.approx(model.log_evidence, abs=4 * uncertainty)

    def test_the_seed_alone_sets_the_draws(self, sampler: Sampler) -> None:
        first, again, other = (self._sample(sampler, TaskContext(seed=s)) for s in (1, 1, 2))
        assert np.array_equal(first.values, again.values)
        assert not np.array_equal(first.values, other.values)

    def test_resumes_where_it_stopped(self, sampler: Sampler, tmp_path: Path) -> None:
        unbroken = Target(GaussianMean())
        expected = sampler.sample(unbroken, self.GOAL, TaskContext())

        class Failing(GaussianMean):
            calls = 0

            def pointwise(self, theta: Floats) -> Floats:
                self.calls += len(theta)
                if self.calls > unbroken.calls - 100:
                    raise KeyboardInterrupt
                return super().pointwise(theta)

        context = TaskContext(checkpoint=Checkpoint(tmp_path / "state", interval=0))
        with pytest.raises(KeyboardInterrupt):
            sampler.sample(Target(Failing()), self.GOAL, context)
        second = Failing()
        resumed = sampler.sample(Target(second), self.GOAL, context)
        assert np.array_equal(resumed.values, expected.values)
        assert second.calls < unbroken.calls / 2

    def test_admits_running_out_of_calls(self, sampler: Sampler) -> None:
        goal = Goal(ess=10**7, max_calls=20_000)
        assert not sampler.sample(Target(GaussianMean()), goal, TaskContext()).converged


class AnalysisContract:
    """Fixture: `analysis`, the registered name of one that has a mock."""

    def test_demo_is_stored_whole_and_reported(self, analysis: str, tmp_path: Path) -> None:
        result = api.run(analysis, demo=True, out=tmp_path, report=False, progress=False)
        assert result.converged
        stored = load(tmp_path)
        assert stored.summary == json.loads((tmp_path / "summary.json").read_text())
        assert all(stored.fits[k].posterior.identical(f.posterior) for k, f in result.fits.items())
        assert "MOCK" in api.report(tmp_path).read_text(encoding="utf-8")

    def test_its_template_is_a_valid_config(self, analysis: str, tmp_path: Path) -> None:
        (config := tmp_path / "config.toml").write_text(api.init(analysis))
        assert api.dry_run(analysis, config, demo=True)
