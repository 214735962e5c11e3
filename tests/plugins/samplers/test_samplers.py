import numpy as np
import pytest
import xarray as xr
from arviz_stats.base import array_stats
from scipy import stats

import galscale
from galscale import Goal, Target, TaskContext, Uniform
from galscale.testing import GaussianMean, SamplerContract
from galscale_plugins.models.relation.line import LINE
from galscale_plugins.samplers import auto as auto_module
from galscale_plugins.samplers import importance
from galscale_plugins.samplers.pareto import TRUSTED_K, pareto_smoothed
from reference.calibration import mostly_slow

NAMES = ["auto", "emcee", "nested"]


def named(name):
    return galscale.load_registry().load("sampler", name)()


class TestContract(SamplerContract):
    @pytest.fixture(params=mostly_slow(NAMES, ["auto", "emcee"]))
    def sampler(self, request):
        return named(request.param)


def test_nested_finds_a_known_posterior_and_evidence():
    SamplerContract().test_known_posterior_and_evidence(named("nested"))


class Surface(galscale.PopulationModel):
    """Any likelihood of (a, b) on a 20 x 20 square, with its exact summaries from a grid."""

    def __init__(self, function):
        self.function = function
        self.data = xr.Dataset({"id": ("galaxy", ["only"])})
        self.priors = dict.fromkeys("ab", Uniform(-10, 10))

    def pointwise(self, theta):
        return self.function(*theta.T)[:, None]

    def simulate(self, theta, rng):
        return self.data

    def on_grid(self):
        axis = np.linspace(-9.995, 9.995, 2000)
        points = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
        return points, np.exp(self.function(*points.T))


def curved(a, b):
    return stats.norm.logpdf(a) + stats.norm.logpdf(b, a**2 - 3, 0.3)


def two_peaked(a, b):
    wide = np.log(0.7) + stats.norm.logpdf(a, -4, 0.6) + stats.norm.logpdf(b, 0, 0.6)
    narrow = np.log(0.3) + stats.norm.logpdf(a, 5, 0.2) + stats.norm.logpdf(b, 3, 0.3)
    return np.logaddexp(wide, narrow)


def assert_matches_grid(draws, model):
    points, density = model.on_grid()
    values, weights = draws.flat()
    assert draws.converged
    for statistic in (lambda p: p[:, 0], lambda p: p[:, 1], lambda p: p[:, 0] ** 2):
        exact = np.average(statistic(points), weights=density)
        error = galscale.weighted_sd(statistic(points), density) / np.sqrt(4000)
        assert np.average(statistic(values), weights=weights) == pytest.approx(exact, abs=4 * error)
    if draws.log_evidence:
        value, error = draws.log_evidence
        assert value == pytest.approx(np.log(density.mean()), abs=4 * error)


@pytest.mark.parametrize(
    "name", ["auto", *(pytest.param(n, marks=pytest.mark.slow) for n in NAMES[1:])]
)
@pytest.mark.parametrize("function", [curved, two_peaked])
def test_hard_posteriors_match_a_grid(name, function):
    model = Surface(function)
    assert_matches_grid(named(name).sample(Target(model), Goal(), TaskContext()), model)


def test_auto_moves_on_to_emcee_and_still_gives_the_evidence(monkeypatch):
    monkeypatch.setattr(importance, "_MOST_COMPONENTS", 1)
    monkeypatch.setattr(importance, "_POOR_EFFICIENCY", (0.5,))
    model = Surface(curved)
    draws = named("auto").sample(Target(model), Goal(), TaskContext())
    assert draws.method == "emcee"
    assert draws.log_evidence
    assert_matches_grid(draws, model)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n", "truth"), [(400, {}), (30, {}), (200, {"scatter": 0.0})], ids=["usual", "few", "tight"]
)
def test_the_three_agree_on_the_relation(n, truth):
    catalog = galscale.mock("relation", n=n, mock=truth)
    auto, emcee, nested = (galscale.fit(catalog, sampler=each, progress=False) for each in NAMES)
    for other in (emcee, nested):
        assert auto.converged
        assert other.converged
        for name in LINE:
            ours, theirs = auto.parameters[name], other.parameters[name]
            # With 4,000 draws each, two percentiles differ by 0.034 sd.
            assert ours[:4] == pytest.approx(theirs[:4], abs=0.14 * ours.sd)
    first, second = (each.fit.summary["log_evidence"] for each in (auto, nested))
    error = np.hypot(first["error"], second["error"])
    assert first["value"] == pytest.approx(second["value"], abs=4 * error)


@pytest.mark.parametrize("name", NAMES)
def test_one_free_parameter(name):
    model = GaussianMean()
    draws = named(name).sample(Target(model, {"a": galscale.Fixed(1)}), Goal(1000), TaskContext())
    values, weights = draws.flat()
    mean = np.average(values[:, 0], weights=weights)
    assert mean == pytest.approx(model.posterior_mean[1], abs=4 * model.posterior_sd / 1000**0.5)


def test_pareto_smoothing_equals_arviz():
    z = np.random.default_rng(0).normal(size=5000)
    log_weights = stats.norm.logpdf(z, 0, 1.25) - stats.norm.logpdf(z)
    smoothed, k = pareto_smoothed(np.exp(log_weights))
    expected, expected_k = array_stats.psislw(-log_weights)  # it negates its input
    assert k == pytest.approx(float(expected_k), abs=0.01)
    assert smoothed / smoothed.sum() == pytest.approx(np.exp(expected), rel=0.02)


def test_a_bad_proposal_gives_a_bad_k():
    """A proposal 20 times too narrow, on exponentials, gives weights with k = 0.95 exactly."""
    z = np.random.default_rng(0).exponential(size=100_000)
    k = pareto_smoothed(stats.expon.pdf(z, scale=20) / stats.expon.pdf(z))[1]
    assert k == pytest.approx(0.95, abs=0.2)
    assert k > TRUSTED_K


@pytest.mark.parametrize("y_err", [8.7, 42])
def test_the_surrogate_gives_the_exact_posterior(y_err, monkeypatch):
    catalog = galscale.mock("relation", n=2500, mock={"log_y": True, "y_err": y_err})
    quick = galscale.fit(catalog, log_y=True, progress=False)
    monkeypatch.setattr(auto_module, "TOLERANCE", 0)
    exact = galscale.fit(catalog, log_y=True, progress=False)
    assert "surrogate_error" not in exact.fit.summary["sampling"]
    assert y_err > 10 or "surrogate_error" in quick.fit.summary["sampling"]
    for name in LINE:  # the same proposal and seed, so no sampling noise comes between them
        ours, theirs = quick.parameters[name], exact.parameters[name]
        assert ours[:4] == pytest.approx(theirs[:4], abs=0.02 * ours.sd)
    evidence = (each.fit.summary["log_evidence"]["value"] for each in (quick, exact))
    assert next(evidence) == pytest.approx(next(evidence), abs=0.01)


def test_a_wrong_approximation_is_not_used():
    model = Surface(curved)
    model.approximation = lambda: Surface(lambda a, b: curved(a, b) + 0.3 * np.sin(5 * a))
    draws = named("auto").sample(Target(model), Goal(), TaskContext())
    assert "surrogate_error" not in draws.diagnostics
    assert_matches_grid(draws, model)
