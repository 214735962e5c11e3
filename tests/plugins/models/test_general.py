from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import galscale
from galscale.job import prepare
from galscale.testing import ModelContract
from galscale_plugins.models.relation import comb, each_galaxy, general
from galscale_plugins.models.relation.model import Relation
from reference.any_relation import Brute
from reference.features import CASES, COMBINATIONS, FEATURES, PIVOT, TAILS, TWO, Y_SIDES, Case

HARDER = {
    "tight, cut on both": Case(
        {"scatter": 0.02}, {"x_min": 10.9, "y_min": 2.26}, x_err=(0.04, 0.04), y_err=(0.01, 0.01)
    ),
    "tight and curved": Case(
        {"scatter": 0.01, "curvature": -0.4}, {"mean": "quadratic"}, y_err=(0.02, 0.02)
    ),
    "curves and limits": Case(
        {"outlier_mean": 2.5, **TAILS},
        {"x_completeness": "erf(10.9, 0.1)", "x_min": 10.8, "x_max": 11.4, "outliers": "background"}
        | {"y_completeness": "erf(2.2, 0.1)", "y_max": 2.7},
    ),
    "asymmetric y, cut on y": Case({}, {**Y_SIDES, "y_min": 2.2}, y_err=(0.03, 0.09)),
    "asymmetric limits": Case(
        {}, {**Y_SIDES, "y_upper": "limit"}, y_err=(0.03, 0.06), detected_above=2.2
    ),
    "plane with outliers": Case({"slope_x2": -0.7, **TAILS}, {**TWO, "outliers": "tails"}),
}
EVERY = CASES | HARDER


def built(case, table, **options):
    settings = case.options() | options
    model = prepare("relation", None, table, False, settings, galscale.load_registry()).plan.model
    model = each_galaxy.GeneralRelation(
        model.data, PIVOT, form=model.form, selection=model.selection
    )
    theta = model.guesses()[0]
    for index, name in enumerate(model.priors):
        jitter = 0.2 * (-1) ** index * (name in model.nuisance and "x2" not in name)
        theta[index] = case.truth.get(name, theta[index] + jitter)
    return model, theta


def brute(case, model, theta, table, index, **options):
    values, treatment = dict(zip(model.priors, theta, strict=True)), model.treatments[0]
    shape, age = treatment.shape, treatment.drift.age(model.galaxies)[index]
    weights = shape.weights(
        np.array([v for k, v in values.items() if k.removeprefix("parent_").isdigit()])
    )
    teeth = np.arange(len(weights))
    weights *= np.exp(values.get("parent_tilt", 0) * treatment._tilt * age * teeth)
    means = shape.means + treatment.drift.rate * age

    def density(x):
        return stats.norm.pdf(x[..., None], means, shape.width) @ weights / weights.sum()

    mean, slope, sd = (values.get(f"parent_x2_{name}", 1) for name in ("mean", "slope", "sd"))
    galaxy, centre = {name: each[index] for name, each in table.items()}, table["x"].mean()
    return Brute(case, galaxy, density, lambda x: mean + slope * (x - centre), sd, **options)


def telling(table):
    ends = [f(table[name]) for f in (np.argmin, np.argmax) for name in "xy"]
    return sorted({0, *ends[::3], np.argmax(table["stray"]), np.argmax(table["limit"])})


@pytest.mark.parametrize("name", EVERY)
def test_likelihood_and_true_values_equal_brute_force(name):
    case, table = EVERY[name], EVERY[name].table(300, 0)
    model, theta = built(case, table)
    fast = model.pointwise(theta[None])[0]
    mean, sd, stray = each_galaxy.posterior_values(model, theta[None])
    # Only an atom's straight line, or a skewed error's quadrature, is not exact.
    exact = model.form.is_straight and not model.galaxies.x_is_lopsided
    tolerance = 0.002 if exact and model.galaxies.y_is_gaussian.all() else 0.02
    for index in telling(table):
        plain = brute(case, model, theta, table, index)
        grid, parts = plain.joint()
        total = sum(parts)
        ratio = case.completeness(plain.galaxy) / plain.selected(case.completeness)
        assert fast[index] == pytest.approx(np.log(total.sum() * ratio), abs=tolerance)
        assert stray[index] == pytest.approx(1 - parts[0].sum() / total.sum(), abs=tolerance / 2)
        for column, true in enumerate(grid if plain.several else grid[::2]):
            first = (total * true).sum() / total.sum()
            width = np.sqrt((total * (true - first) ** 2).sum() / total.sum())
            assert mean[index, column] == pytest.approx(first, abs=0.03 * width)
            assert sd[index, column] == pytest.approx(width, rel=0.03)


def test_linear_errors_on_y_with_a_cut_and_outliers():
    case = Case(TAILS, {"outliers": "tails", "log_y": True})
    table = case.table(300, 0)
    table["y_err"] = table["y_lo"] = table["y_hi"] = np.full(300, 25.0)
    table["y"] = np.random.default_rng(0).normal(10 ** table["true_y"], 25)
    table = {name: values[table["y"] >= 120] for name, values in table.items()}
    case = replace(case, settings=case.settings | {"y_min": 120})
    model, theta = built(case, table)
    for index in (0, 1, np.argmin(table["y"]), np.argmax(table["x"])):
        plain = brute(case, model, theta, table, index, linear_y=True)
        expected = np.log(sum(plain.joint()[1]).sum() / plain.selected(case.completeness))
        assert model.pointwise(theta[None])[0, index] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("name", ["two predictors", "heavy tails", "broken line", "scatter trend"])
def test_predictions_equal_brute_force(name):
    case, table = FEATURES[name], FEATURES[name].table(300, 0)
    model, theta = built(case, table)
    found = each_galaxy.predicted_quantiles(model, theta[None], model.galaxies)
    for index in (0, 1, np.argmax(table["x"])):
        (*_, y), parts = brute(case, model, theta, table, index).joint(with_y=False)
        density = sum(parts).sum(axis=(0, 1))
        below = (np.cumsum(density) - density / 2) / density.sum()
        expected = np.interp(stats.norm.cdf([-1, 0, 1]), below, y.ravel())
        assert found[index] == pytest.approx(expected, abs=0.015 * np.ptp(expected))


def test_a_straight_line_has_the_same_likelihood_by_either_route():
    case = Case({"zeta": 0.4}, {"z": "z", "x_min": 10.8, "x_max": 11.5})
    model, theta = built(case, case.table(300, 0))
    batch = theta + 0.02 * np.random.default_rng(0).normal(size=(8, len(theta)))
    closed_form = Relation(model.data, PIVOT)
    assert model.pointwise(batch) == pytest.approx(closed_form.pointwise(batch), abs=1e-5)


class TestContract(ModelContract):
    @pytest.fixture(params=[*COMBINATIONS, "curves and limits"])
    def both(self, request):
        return built(EVERY[request.param], EVERY[request.param].table(200, 0))

    @pytest.fixture
    def model(self, both):
        return both[0]

    @pytest.fixture
    def theta(self, both):
        return both[1]

    @pytest.fixture
    def refit(self, model, monkeypatch):
        """Whatever the set-up takes from the observed values is held."""
        [own] = model.treatments
        monkeypatch.setattr(comb, "choose_shape", lambda *_: own.shape)
        monkeypatch.setattr(comb.Drift, "of", lambda _: own.drift)
        monkeypatch.setattr(general.Others, "of", lambda *_: own._others)
        monkeypatch.setattr(general.Selection, "thinning", lambda *_: None)

        def again(data):
            other = Relation(data, PIVOT, form=model.form, selection=model.selection)
            other.treatments[0]._tilt = own._tilt
            return other

        return again
