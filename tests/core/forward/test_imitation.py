import shlex

import numpy as np
import pytest

import galscale
from galscale import InputError
from reference.calibration import mostly_slow
from reference.features import CASES

QUICK = {"jobs": 1, "progress": False, "ess": 200}


def assert_recovers(result, truth):
    fitted = {name: each for name, each in result.parameters.items() if name in truth and each.sd}
    assert len(fitted) >= 3
    assert {k: v for k, v in fitted.items() if abs(v.median - truth[k]) > 4 * v.sd} == {}


def refit(analysis, mock):
    return galscale.run(analysis, mock.attrs["settings"], catalog=mock, **QUICK)


@pytest.mark.parametrize("name", mostly_slow(CASES, ["censored y", *list(CASES)[-3:-2]]))
def test_a_mock_of_any_fit_is_fitted_the_same_way(name):
    case = CASES[name]
    real = galscale.fit(case.table(500, 0), **case.options(), **QUICK)
    mock = galscale.mock("relation", like=real, n=2000, mean=case.settings.get("mean", "line"))
    again = refit("relation", mock)
    assert again.fit.details.get("form") == real.fit.details.get("form")
    assert list(again.parameters) == list(real.parameters)
    assert again.fit.summary["n_used"] == 2000
    assert_recovers(again, mock.attrs["truth"])


@pytest.mark.slow
def test_linear_columns_stay_linear_and_the_printed_command_works(cli, tmp_path):
    table = galscale.mock("relation", n=500)
    linear = {"L": 10 ** (table["x"].values - 11), "v": 10 ** table["y"].values}
    linear |= {"dL": 0.15 * linear["L"], "dv": 0.2 * linear["v"]}
    named = {"x": "L", "x_err": "dL", "y": "v", "y_err": "dv", "log_x": True, "log_y": True}
    real = galscale.fit(linear, **named, x_min=1, out=tmp_path / "real", report=False, **QUICK)
    printed = cli("mock", "relation", "--like", "real", "--n", 5000, "--out", "m.csv").stdout
    done = cli(*shlex.split(printed.splitlines()[-1])[1:], "--no-report", "--out", "again")
    assert done.returncode == 0, done.stderr
    mock = galscale.mock("relation", like=real, n=5000)
    assert float(mock["v"].median()) == pytest.approx(np.median(linear["v"]), rel=0.05)
    assert_recovers(galscale.load(tmp_path / "again"), mock.attrs["truth"])


def test_each_real_galaxy_lends_its_errors_once():
    table = galscale.mock("relation", n=300, mock={"x_min_spread": 0.2})
    mock = galscale.mock("relation", like=galscale.fit(table, **QUICK))
    for name in ("x_err", "y_err", "x_min"):
        assert sorted(mock[name].values) == pytest.approx(sorted(table[name].values))
    assert (mock["x"] >= mock["x_min"]).all()


OWN = {
    "collar": {"bins": 1},
    "mass-sigma": {"models": "const_nes", "size_evolution": [-0.8, 0.1]},
    "luminosity-sigma": {"slice_width": 0.3},
}


@pytest.mark.parametrize("analysis", OWN)
def test_from_downloads_to_a_result_and_on_to_its_mocks(analysis, tmp_path):
    n = 3000 if analysis == "luminosity-sigma" else 1200
    truth = galscale.mock(analysis, n=n, native=True, out=tmp_path)
    folders = sorted(each for each in tmp_path.iterdir() if each.is_dir() and each.name != "high-z")
    catalogs = [galscale.catalog(each.name, sorted(each.iterdir())).catalog for each in folders]
    for each in catalogs:
        own = truth.isel(galaxy=truth["survey"].values == each["survey"].values[0])
        for name in (
            each.keys()
            & own.keys()
            & {"z", "log_mstar", "sigma_e", "sigma_e_err", "re_kpc", "mag_i"}
        ):
            assert each[name].values == pytest.approx(own[name].values, rel=1e-6)
    recipe = galscale.mock(analysis, n=9).attrs
    real = galscale.run(analysis, recipe["settings"], catalog=catalogs, **OWN[analysis], **QUICK)
    assert real.provenance["mock"]
    assert_recovers(real, recipe["truth"])
    mock = galscale.mock(analysis, like=real)
    assert mock.sizes["galaxy"] == real.fit.summary["n_used"]
    assert_recovers(galscale.observe(truth, real, **QUICK), recipe["truth"])


def test_what_would_fake_a_difference_is_refused():
    mock = galscale.mock("mass-sigma")
    distant = mock.isel(galaxy=mock["survey"].values == "mock-legac")
    real = galscale.run(
        "mass-sigma", catalog=distant, local={"paper": True}, **OWN["mass-sigma"], **QUICK
    )
    with pytest.raises(InputError, match="would pass for evolution"):
        galscale.observe(mock, real)
    local = galscale.fit(mock, x="log_mstar", y="sigma_e", log_y=True, **QUICK)
    with pytest.raises(InputError, match="the real fit has no redshifts"):
        galscale.observe(mock, local)


def test_a_simulation_is_observed_and_set_against_the_real_fit(cli, tmp_path):
    table = galscale.mock("relation", n=600, mock={"x_err": 0.2, "x_min": 11.3})
    galscale.fit(table, pivot=11.5, out=tmp_path / "real", report=False, **QUICK)
    rng = np.random.default_rng(0)
    mass = rng.normal(11, 0.4, 8000)
    rows = np.column_stack([10**mass, rng.normal(2.4 + 0.5 * (mass - 11.5), 0.05)])
    np.savetxt(tmp_path / "sim.csv", rows, delimiter=",", header="Mstar,y", comments="")
    wrong = cli("observe", "sim.csv", "--like", "real", "--set", "columns.x=Mstar")
    assert (wrong.returncode, "far from the real galaxies" in wrong.stderr) == (2, True)
    mapped = 'columns.x={column="Mstar", log=true}'
    done = cli("observe", "sim.csv", "--like", "real", "--set", mapped, "--out", "seen")
    assert done.returncode == 0, done.stderr
    result = galscale.load(tmp_path / "seen")
    assert_recovers(result, {"intercept": 2.4, "slope": 0.5, "scatter": 0.05})
    assert result.derived["slope_difference"]["value"] == pytest.approx(0.5 - 0.176, abs=0.08)
    seen = galscale.read_catalog(tmp_path / "seen/observed.ecsv")
    assert seen["x"].min() >= 11.3 > seen["true_x"].min()
    assert seen.sizes["galaxy"] == pytest.approx(8000 * 0.251, rel=0.08)  # 1 - Phi(0.3 / 0.447)
    assert (tmp_path / "seen/figures/overlay.pdf").exists()
    with pytest.raises(InputError, match="run of relation, not of collar"):
        galscale.mock("collar", like=tmp_path / "real")
