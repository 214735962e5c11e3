import numpy as np
import pytest
import xarray as xr
from scipy import special, stats

import galscale
from galscale.testing import ModelContract
from galscale_plugins.models import vector_math
from galscale_plugins.models.relation import comb as combs
from galscale_plugins.models.relation.model import Relation
from reference import likelihood as plain

PIVOT = 11.321


def catalog(n=300, **truth):
    """A mock whose first galaxy sits on its limit, and whose second is a 5 sd outlier."""
    data = galscale.mock("relation", n=n, mock=truth).copy(deep=True)
    data["x"][0] = data["x_min"][0]
    data["y"][1] = data["y"][1] * 2.4 if truth.get("log_y") else data["y"][1] + 0.4
    return data


def row(model, index):
    return {name: each[index] for name, each in vars(model.galaxies).items()}


def centred(location, scale, shape):
    return [*(f(shape, location, scale) for f in (stats.skewnorm.mean, stats.skewnorm.std)), shape]


@pytest.mark.parametrize(
    ("truth", "line"),
    [
        ({}, (2.287, 0.176, 0.075)),
        ({}, (2.3, 0.0, 0.1)),
        ({"x_err": 0.2, "parent": "two-humped", "slope": 1.4}, (2.29, 1.4, 0.0)),
        ({"x_err": 0.2, "parent": "schechter", "x_min_spread": 0.3}, (2.287, -0.3, 0.05)),
        ({"log_y": True, "y_err": 8.7}, (2.287, 0.176, 0.075)),
        ({"log_y": True, "y_err": 42}, (2.287, 0.176, 0.0)),
        ({"log_y": True, "y_err": 84}, (2.287, 0.176, 0.075)),
        ({"log_y": True, "y_err": 84}, (2.2, 0.3, 0.3)),
        ({"log_y": True, "y_err": 30, "x_err": 0.2, "parent": "two-humped"}, (2.287, 0.8, 0.03)),
        ({"log_y": True, "y_err": 30, "y_err_ratio": 2}, (2.287, 0.176, 0.075)),
        ({"log_y": True, "y_err": 60, "y_err_ratio": 0.4}, (2.287, 0.176, 0.15)),
        ({"y_err": 0.05, "y_err_ratio": 3}, (2.287, 0.176, 0.075)),
    ],
)
def test_parent_form_equals_quadrature(truth, line):
    model = Relation(catalog(**truth), PIVOT, log_y=truth.get("log_y", False))
    shape = model.treatments[0].shape
    coefficients = 0.3 * np.random.default_rng(0).normal(size=len(model.nuisance))
    fast = model.pointwise(np.array([[*line, *coefficients]]))[0]
    comb = shape.means, shape.width, shape.weights(coefficients)
    extremes = [f(model.data[name].values) for f in (np.argmin, np.argmax) for name in "xy"]
    for index in {0, 1, 2, 3, *extremes}:
        expected = plain.parent(row(model, index), line, PIVOT, *comb, model.galaxies.log_y[0])
        assert fast[index] == pytest.approx(expected, abs=1e-5)


def test_parent_form_with_both_limits_or_none():
    whole = catalog()
    inside = whole.isel(galaxy=whole["x"].values <= 11.7)
    for data in (inside.assign(x_max=0 * inside["x"] + 11.7), whole.drop_vars("x_min")):
        model = Relation(data, PIVOT)
        theta, shape = model.guesses()[:1], model.treatments[0].shape
        comb = shape.means, shape.width, shape.weights(theta[0, 3:])
        expected = [plain.parent(row(model, i), theta[0, :3], PIVOT, *comb) for i in range(5)]
        assert model.pointwise(theta)[0, :5] == pytest.approx(expected, abs=1e-5)


def test_published_form_gives_the_reference_values():
    columns = {
        "x": [11.40, 11.00, 11.31, 12.10],
        "x_err": [0.076, 0.076, 0.13, 0.20],
        "y": [2.30, 2.20, 2.35, 2.10],
        "y_err": [0.02, 0.02, 0.05, 0.01],
        "x_min": [10.5, 11.0, 11.3, 10.5],
    }
    data = xr.Dataset({name: ("galaxy", values) for name, values in columns.items()})
    theta = np.array([[2.287, 0.176, 0.075, *centred(10.99, 0.356, 2.5)]])
    values = Relation(data, PIVOT, treatment="published").pointwise(theta)[0]
    assert values == pytest.approx([1.765884, 2.949818, 3.035383, -7.204891], abs=2e-6)


@pytest.mark.parametrize("skew", [(11.0, 0.4, 12), (11.6, 0.3, -3), (11.3, 0.6, 0)])
@pytest.mark.parametrize("line", [(2.287, 0.176, 0.075), (2.3, 0.0, 0.1), (2.3, 1.0, 0.0)])
def test_published_form_equals_quadrature(line, skew):
    model = Relation(catalog(n=12, x_err=0.2), PIVOT, treatment="published")
    expected = [plain.published(row(model, i), line, PIVOT, *skew) for i in range(12)]
    assert model.pointwise(np.array([[*line, *centred(*skew)]]))[0] == pytest.approx(
        expected, abs=1e-5
    )


def test_published_form_keeps_linear_errors_a_density_in_y():
    model = Relation(catalog(log_y=True, y_err=30), PIVOT, log_y=True, treatment="published")
    line, skew = (2.287, 0.176, 0.075), (11.2, 0.35, 2)
    expected = [plain.published(row(model, i), line, PIVOT, *skew, log_y=True) for i in range(2, 8)]
    fast = model.pointwise(np.array([[*line, *centred(*skew)]]))[0, 2:8]
    assert fast == pytest.approx(expected, abs=0.03)  # a Gaussian stands in for each error


def test_exact_y_is_the_limit_of_small_errors():
    data = catalog(log_y=True, y_err=1e-3)
    precise = Relation(data, PIVOT, log_y=True)
    exact = Relation(data.drop_vars("y_err"), PIVOT, log_y=True)
    theta = exact.guesses()[:1]
    assert exact.pointwise(theta) == pytest.approx(precise.pointwise(theta), abs=1e-3)


def test_vector_math_matches_scipy():
    for x in np.linspace(-690, 690, 1001):
        assert vector_math.exp(x) == pytest.approx(np.exp(x), rel=1e-10, abs=0)
        assert vector_math.log(np.exp(x)) == pytest.approx(x, abs=1e-11)
    for u in np.linspace(-60, 10, 701):
        factor, power = vector_math.normal_cdf(u)
        assert np.log(factor) + power == pytest.approx(special.log_ndtr(u), abs=1e-7)


class TestRelationContract(ModelContract):
    @pytest.fixture(
        params=[
            ("parent", {"x_err": 0.2, "x_min_spread": 0.3}),
            ("parent", {"log_y": True, "y_err": 40, "y_err_ratio": 2}),
            ("published", {"x_err": 0.2, "x_min_spread": 0.3}),
        ]
    )
    def model(self, request):
        treatment, truth = request.param
        data = catalog(**truth).assign(weight=("galaxy", np.linspace(0.5, 1.5, 300)))
        return Relation(data, PIVOT, truth.get("log_y", False), treatment)

    @pytest.fixture
    def theta(self, model):
        return model.guesses()[0]

    @pytest.fixture
    def refit(self, model, monkeypatch):
        shape = getattr(model.treatments[0], "shape", None)
        monkeypatch.setattr(combs, "choose_shape", lambda *_: shape)
        treatment = "parent" if shape else "published"
        return lambda data: Relation(data, PIVOT, model.galaxies.log_y[0], treatment)
