import numpy as np
import pytest
import xarray as xr

import galscale
from galscale.testing import ModelContract
from galscale_plugins.models.relation import comb as combs
from galscale_plugins.models.relation.model import Relation
from reference import likelihood as plain

PIVOT = 11.321
LINE = {"intercept": 2.29, "slope": 0.18, "scatter": 0.07, "zeta": 0.4, "eta": -0.3, "xi": 0.1}


def two_surveys(**truth):
    """An anchored one, and a distant one whose masses and limit rise with redshift."""
    data = galscale.mock("relation", n=300, mock=truth)
    distant = np.arange(300) >= 150
    epoch = np.random.default_rng(1).uniform(0, 1, 300) * np.where(distant, 0.3, 0.05)
    extra = {"epoch": epoch, "anchored": ~distant, "population": 1 * distant}
    data = data.assign({name: ("galaxy", values) for name, values in extra.items()})
    return data.assign({name: data[name] + 2 * data["epoch"] for name in ("x", "x_min")})


def row_and_line(model, index, offset=0.0, anchor_zeta=0.0):
    galaxy = {name: each[index] for name, each in vars(model.galaxies).items()}
    t = 0 if galaxy["anchored"] else galaxy["epoch"]
    slope = LINE["slope"] + LINE["eta"] * t
    intercept = LINE["intercept"] + LINE["zeta"] * t - slope * offset
    intercept += anchor_zeta * galaxy["epoch"] * galaxy["anchored"]
    return galaxy, (intercept, slope, LINE["scatter"] + LINE["xi"] * t)


@pytest.mark.parametrize("truth", [{}, {"log_y": True, "y_err": 30}])
def test_parent_form_equals_quadrature(truth):
    log_y = truth.get("log_y", False)
    model = Relation(two_surveys(**truth), PIVOT, log_y).variant(LINE, offsets=True)
    shapes = 0.4 * np.random.default_rng(0).normal(size=len(model.nuisance) - 1)
    fast = model.pointwise(np.array([[*LINE.values(), 0.05, -0.7, *shapes]]))[0]
    assert model.treatments[1].drift.rate > 0
    owns = np.split(shapes, [len(model.treatments[0].priors)])
    for index in (0, 1, 150, 151, 152):
        treatment, own = model.treatments[index >= 150], owns[index >= 150]
        galaxy, line = row_and_line(model, index, 0.05 * (index >= 150), -0.7)
        shape, drift = treatment.shape, treatment.drift
        age = (galaxy["epoch"] - drift.centre) / drift.spread
        tilt = 0.5 * own[-1] * age / drift.removed(treatment.galaxies).spread()
        weights = shape.weights(own[:-1]) * np.exp(tilt * (shape.means - PIVOT))
        comb = shape.means + drift.rate * age, shape.width, weights / weights.sum()
        expected = plain.parent(galaxy, line, PIVOT, *comb, log_y)
        assert fast[index] == pytest.approx(expected, abs=1e-5)


def test_published_form_equals_quadrature():
    model = Relation(two_surveys(), PIVOT, treatment="published")
    fast = model.pointwise(np.array([[*LINE.values(), 11.0, 2.0, 0.4, -0.3, 3.0]]))[0]
    for index in (0, 1, 150, 151, 152):
        galaxy, line = row_and_line(model, index)
        skew = 11.0 + 2.0 * galaxy["epoch"], 0.4 - 0.3 * galaxy["epoch"], 3.0
        assert fast[index] == pytest.approx(plain.published(galaxy, line, PIVOT, *skew), abs=1e-5)


def test_evidence_leaves_out_negative_scatter():
    """With x exact and its distribution fixed, Z is a sum over a grid of scatter and xi."""
    rng = np.random.default_rng(0)
    epoch, x = rng.uniform(0, 0.3, 40), rng.normal(11, 0.3, 40)
    y = rng.normal(0, np.hypot(0.1 - 0.2 * epoch, 0.05))
    columns = {"x": x, "y": y, "y_err": np.full(40, 0.05), "epoch": epoch}
    model = Relation(xr.Dataset({k: ("galaxy", v) for k, v in columns.items()}), 11).variant(["xi"])
    fixed = dict.fromkeys(["intercept", "slope", *model.nuisance], 0)

    def evidence(**priors):
        config = galscale.FitConfig(priors=fixed | priors)
        auto = galscale.load_registry().load("sampler", "auto")()
        found = galscale.fit_model(model, auto, config, galscale.TaskContext())
        return galscale.Fit(found, model.data).summary["log_evidence"]

    def of_y(scatter, xi):
        variance = (scatter[..., None] + xi[..., None] * epoch) ** 2 + 0.05**2
        return -0.5 * (y**2 / variance + np.log(variance)).sum(axis=-1)

    scatter, xi = np.meshgrid(np.linspace(0, 0.3, 500), np.linspace(-2, 2, 500))
    allowed = scatter + xi * epoch.max() >= 0
    known = model.log_likelihood(np.array([[0, 0, 0.1, 0, *[0] * len(model.nuisance)]]))[0]
    relative = of_y(scatter, xi)[allowed] - of_y(np.array(0.1), np.array(0.0))
    found = evidence(scatter=[0, 0.3], xi=[-2, 2])
    assert allowed.mean() < 0.7
    expected = known + np.log(np.exp(relative).mean())
    assert found["value"] == pytest.approx(expected, abs=4 * found["error"])
    assert found["error"] < 0.03


class TestEvolvingContract(ModelContract):
    @pytest.fixture(params=["parent", "published"])
    def model(self, request):
        return Relation(two_surveys(x_err=0.15), PIVOT, treatment=request.param)

    @pytest.fixture
    def theta(self, model):
        shapes = model.guesses()[0, 6:]
        return np.array([*LINE.values(), *shapes + 0.5 * (len(model.treatments) > 1)])

    @pytest.fixture
    def refit(self, model, monkeypatch):
        if len(model.treatments) == 1:
            return lambda data: Relation(data, PIVOT, treatment="published")

        def held(galaxies):
            return model.treatments[galaxies.population[0]]

        spreads = [t.drift.removed(t.galaxies).spread() for t in model.treatments]
        monkeypatch.setattr(combs, "choose_shape", lambda galaxies, _: held(galaxies).shape)
        monkeypatch.setattr(combs.Drift, "of", lambda galaxies: held(galaxies).drift)
        monkeypatch.setattr(combs.Galaxies, "spread", lambda self: spreads[self.population[0]])
        return lambda data: Relation(data, PIVOT)
