from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from scipy import optimize, special, stats

import galscale
from galscale import Cuts
from galscale.testing import ModelContract
from galscale_plugins.models.deconvolution.components import Component, Linear
from galscale_plugins.models.deconvolution.model import Deconvolution, Form
from reference import deconvolution as plain

GRID = 25.0 * np.arange(35)
COMPONENTS = {"rs": Component(Linear(20.37)), "bc": Component(Linear(20.73), fraction=Linear(0.38))}
TRUTH = [-0.055, -0.07, 0.047, -0.14, -0.07, 0.12]


def dataset(curves, magnitude, error, grid=GRID, z=0.55):
    count = len(magnitude)
    return xr.Dataset(
        {
            "curve": (("galaxy", "grid"), curves),
            "photometry": (("galaxy", "axis"), np.reshape(magnitude, (count, 1))),
            "covariance": (("galaxy", "axis", "other"), (np.ones(count) * error**2)[:, None, None]),
            "z": ("galaxy", np.ones(count) * z),
        },
        {"grid": grid},
    )


def fit(model):
    auto, config = galscale.load_registry().load("sampler", "auto")(), galscale.FitConfig(ess=400)
    found = galscale.Fit(
        galscale.fit_model(model, auto, config, galscale.TaskContext()), model.data
    )
    assert found.converged
    return found


def chi2_curves(best, error, grid=GRID):
    """Gaussian in the broadened width, as a spectrum's is. `best` below 70 peaks at zero."""
    return -0.5 * ((np.hypot(grid, 70) - np.array(best)[:, None]) / np.array(error)[:, None]) ** 2


@pytest.mark.parametrize("grid", [GRID, np.geomspace(20, 900, 50)], ids=["boss", "logarithmic"])
@pytest.mark.parametrize("mag_err", [0.001, 0.05, 0.15, 0.3])
def test_likelihood_equals_a_double_integral(mag_err, grid):
    sharp, broad = [(262, 2), (231, 8), (120, 6), (480, 12)], [(230, 30), (260, 150), (600, 90)]
    best, error = np.transpose([*sharp, *broad, (20, 40), (-60, 90), (70, 15)])
    curves, magnitude = chi2_curves(best, error, grid), np.linspace(19.9, 18, len(best))
    model = Deconvolution(
        dataset(curves, magnitude, mag_err, grid), COMPONENTS, Form(membership="constant")
    )
    thetas = np.array([TRUTH, [-0.1, 0.02, 0.012, -0.3, -0.12, 0.2]])
    together = model.pointwise(thetas)
    for theta, in_a_batch in zip(thetas, together, strict=True):
        lines = [(20.37, *theta[:3]), (20.73, *theta[3:])]
        expected = [
            plain.log_probability(grid, curve, m, mag_err, lines, [0.62, 0.38])
            for curve, m in zip(curves, magnitude, strict=True)
        ]
        assert model.pointwise(theta[None])[0] == pytest.approx(expected, abs=1e-4)
        assert in_a_batch == pytest.approx(expected, abs=1e-4)


def test_membership_is_bayes_rule_on_the_colours():
    """Against numerical integrals over true magnitude, with the odds scaled to give 38% blue."""
    rng = np.random.default_rng(0)
    observed = rng.normal([19.4, 1.6, 1.0], [0.3, 0.2, 0.1], (300, 3))
    noise = np.array([[16, 0, -16], [0, 200, -25], [-16, -25, 41]]) * 1e-4
    cloud = np.array([[0.06, 0.01], [0.01, 0.02]])
    colours = {"rs": (1.7, 1.05), "bc": (1.45, 0.9)}
    components = {
        "rs": replace(COMPONENTS["rs"], colour_slopes=(-0.05, 0)),
        "bc": replace(COMPONENTS["bc"], colour_covariance=cloud),
    }
    components = {
        k: replace(each, colours=tuple(map(Linear, colours[k]))) for k, each in components.items()
    }
    data = dataset(chi2_curves([230] * 300, [30] * 300), observed[:, 0], 0).drop_dims("axis")
    data["photometry"] = ("galaxy", "axis"), observed
    data["covariance"] = ("galaxy", "axis", "other"), np.tile(noise, (300, 1, 1))
    m, densities = np.linspace(17.5, 21.5, 801), []
    for name, slope, extra in (("rs", -0.05, 0), ("bc", 0, np.pad(cloud, (1, 0)))):
        m_star, (g_r, r_i) = components[name].m_star.value, colours[name]
        true = np.column_stack([m, g_r + slope * (m - m_star), 0 * m + r_i])
        seen = stats.multivariate_normal(cov=noise + extra).pdf(observed[:, None] - true)
        densities.append(seen @ plain.schechter(m, m_star))
    odds = np.log(densities[1] / densities[0])
    scale = optimize.brentq(lambda shift: special.expit(odds + shift).mean() - 0.38, -20, 20)
    found = Deconvolution(data, components).chances(np.array(TRUTH))[:, 1]
    assert found == pytest.approx(special.expit(odds + scale), abs=1e-3)


def test_another_observable_with_three_components_and_fitted_fractions():
    """Dn4000, on a linear scale, with skewed curves."""
    rng, count = np.random.default_rng(0), 6000
    k = rng.choice(3, count, p=[0.5, 0.2, 0.3])
    magnitude = rng.uniform(18, 20, count)
    level, slope, scatter = np.array([[0.3, -0.05, 0.05], [0, 0, 0.06], [-0.35, 0.04, 0.07]])[k].T
    true = rng.normal(1.6 + level + slope * (magnitude - 19), scatter)
    grid, ratio = np.linspace(0.6, 2.6, 30), rng.lognormal(np.log(true), 0.04)
    curves = -0.5 * (np.log(ratio[:, None] / grid) / 0.04) ** 2
    form = Form(log=False, zero=1.6, spread=0.3, membership="constant", order="mean")
    components = dict.fromkeys(["old", "green", "young"], Component(Linear(20.5)))
    model = Deconvolution(dataset(curves, magnitude, 0.01, grid), components, form)
    parameters = fit(model).parameters
    truth = {"c1_old": 0.3, "c2_old": -0.05, "scatter_old": 0.05, "c2_young": 0.04}
    for name, value in (truth | {"fraction_green": 0.2, "fraction_young": 0.3}).items():
        found = parameters[name]
        assert found.median == pytest.approx(value, abs=3.5 * found.sd)
        assert found.sd < 0.01


def test_constant_fractions_bias_the_blue_slope():
    """On two plain Schechter functions, whose ratio changes with magnitude."""
    rng, m = np.random.default_rng(0), np.linspace(17.5, 19.9, 2000)
    blue = rng.random(20_000) < 0.38
    red_m, blue_m = (plain.schechter(m, each) for each in (20.37, 20.73))
    red_m, blue_m = (rng.choice(m, len(blue), p=p / p.sum()) for p in (red_m, blue_m))
    magnitude, (c1, c2, scatter) = (
        np.where(blue, blue_m, red_m),
        np.reshape(TRUTH, (2, 3))[1 * blue].T,
    )
    sigma = rng.normal(10 ** rng.normal(2.5 + c1 + c2 * (magnitude - 19), scatter), 30)
    data, pulls = dataset(-0.5 * ((GRID - sigma[:, None]) / 30) ** 2, magnitude, 0.001), []
    for membership in ("photometry", "constant"):
        found = fit(Deconvolution(data, COMPONENTS, Form(membership=membership))).parameters[
            "c2_bc"
        ]
        pulls.append((found.median + 0.07) / found.sd)
    assert abs(pulls[0]) < 3 < -pulls[1]


def test_labels_cannot_swap_and_cuts_on_the_observable_are_refused():
    data = dataset(chi2_curves([230] * 5, [30] * 5), np.linspace(19, 20, 5), 0.05)
    swapped = np.array([[*TRUTH, 0, 0], [*TRUTH[3:], *TRUTH[:3], 0, 0]])
    assert Deconvolution(data, COMPONENTS).allowed(swapped).tolist() == [True, False]
    with pytest.raises(galscale.InputError, match="cannot allow for the cut"):
        Deconvolution(data, COMPONENTS, selection=Cuts(galscale.LowerLimit("curve", 70)))


class TestDeconvolutionContract(ModelContract):
    FORM = Form(evolving=("c1", "scatter"))

    @pytest.fixture
    def model(self):
        rng = np.random.default_rng(0)
        curves = chi2_curves(rng.normal(230, 50, 200), rng.uniform(10, 60, 200))
        data = dataset(curves, rng.uniform(18.5, 19.9, 200), 0.12, z=np.linspace(0.5, 0.6, 200))
        extra = {"slice": np.arange(200) // 100, "weight": np.linspace(0.5, 1.5, 200)}
        data = data.assign({name: ("galaxy", each) for name, each in extra.items()})
        return Deconvolution(data, COMPONENTS, self.FORM)

    @pytest.fixture
    def theta(self, model):
        return model.guesses()[0] + 0.5 * np.char.startswith(list(model.priors), "trend")

    @pytest.fixture
    def refit(self):
        return lambda data: Deconvolution(data, COMPONENTS, self.FORM)
