import numpy as np
import pytest
from astropy.table import Table

import galscale
from galscale import InputError
from reference.calibration import mostly_slow
from reference.features import CASES, Case, saturating

QUICK = {"ess": 400, "progress": False, "jobs": 1}
NAMES = ["upper limit on x", "two predictors", "heavy tails", "own function", "cut on y"]


def assert_standard(errors):
    assert errors.mean() == pytest.approx(0, abs=0.15)
    assert np.mean(np.abs(errors) < 1) == pytest.approx(0.683, abs=0.05)


@pytest.mark.parametrize("name", mostly_slow([*NAMES, list(CASES)[-1]], NAMES[:2]))
def test_true_values_and_predictions_cover(name, tmp_path):
    case, table = CASES[name], CASES[name].table(3000, 0)
    galscale.fit(table, out=tmp_path, report=False, **QUICK, **case.options())
    own = {"mean": saturating} if name == "own function" else {}
    true = galscale.predict(tmp_path, **own)
    for column in ("x", "y", *["x2"] * ("x2_true" in true)):
        miss = true[f"{column}_true"].values - table[f"true_{column}"]
        assert_standard(miss / true[f"{column}_true_err"].values)
    new = case.everyone(4000, np.random.default_rng(1))
    new = {k: v[new["x"] < case.settings.get("x_max", 99)] for k, v in new.items()}
    found = galscale.predict(tmp_path, new, **own)
    assert_standard(((found["y_pred"] - new["true_y"]) / found["y_pred_err"]).values)


def test_with_exact_data_it_is_the_textbook_prediction_interval():
    table = Case({}).table(30, 0)
    result = galscale.fit(table, x_err=0, y_err=0, **QUICK | {"ess": 8000})
    x, new = table["x"], np.array([11.0, 12.0, 14.0])
    line, [squares], *_ = np.polyfit(x, table["y"], 1, full=True)
    leverage = 1 + 1 / 30 + (new - x.mean()) ** 2 / np.sum((x - x.mean()) ** 2)
    found = galscale.predict(result, {"x": new})
    # Under a flat prior on the scatter it is Student's t with 27 degrees of freedom.
    expected = 1.0189 * np.sqrt(squares / 27 * leverage)
    assert found["y_pred_err"].values == pytest.approx(expected, rel=0.04)
    assert found["y_pred"].values == pytest.approx(np.polyval(line, new), abs=0.06 * expected.max())
    assert list(found["extrapolated"].values) == [False, True, True]


def test_noisy_galaxies_beyond_the_sample_are_not_dragged_back_to_it():
    result = galscale.fit(Case({}).table(1000, 0), pivot=11, **QUICK)
    far = galscale.predict(result, {"x": [14.0, 15.0]}, x_err=0.1)["y_pred"].values
    assert far[1] - far[0] == pytest.approx(result.parameters["slope"].median, abs=0.003)


@pytest.mark.slow
def test_sigma_from_stellar_mass_through_the_command(cli, tmp_path):
    mock = galscale.mock("relation", n=1000, mock={"log_y": True, "y_err": 8.7})
    mock = mock.rename(x="log_mstar", x_err="log_mstar_err", y="sigma", y_err="sigma_err")
    galscale.fit(
        mock,
        x="log_mstar",
        y="sigma",
        log_y=True,
        x_min=11,
        out=tmp_path / "run",
        report=False,
        **QUICK,
    )
    (tmp_path / "new.csv").write_text("id,mass\n007,11.321\n008,\n009,13\n")
    done = cli("predict", "run", "new.csv", "--x", "mass", "--x-err", "0", "--out", "sigma.ecsv")
    assert done.stderr.count("Warning: 1 of the galaxies") == 2
    found = Table.read(tmp_path / "sigma.ecsv")
    assert list(found["id"]) == ["007", "008", "009"]
    assert found["log_sigma_pred"][0] == pytest.approx(2.287, abs=0.01)
    assert found["log_sigma_pred_err"][0] == pytest.approx(0.075, rel=0.1)
    assert np.isnan(found["log_sigma_pred"][1])
    assert set(found["survey"]) == {"mock"}
    assert cli("predict", "run").stdout.startswith("row,id,log_mstar_true,log_mstar_true_err,")


def test_a_bare_list_of_predictors(tmp_path):
    result = galscale.fit(Case({}).table(50, 0), **QUICK)
    (tmp_path / "list.txt").write_text("x\n11.2\n11.5\n")
    found = galscale.predict(result, tmp_path / "list.txt", x_err=0)
    assert found.equals(galscale.predict(result, {"x": [11.2, 11.5]}, x_err=0))
    assert list(found["x"].values) == [11.2, 11.5]


@pytest.mark.slow
def test_from_a_mass_sigma_run():
    result = galscale.run("mass-sigma", demo=True, models="evo_nes", **QUICK)
    at = result.fit.details
    new = {"log_mstar": [at["pivot"]] * 2, "z": [at["z_pivot"], 10**0.2 * (1 + at["z_pivot"]) - 1]}
    now, then = galscale.predict(result, new, x_err=0)["log_sigma_e_pred"].values
    assert now == pytest.approx(result.parameters["intercept"].median, abs=0.002)
    assert then - now == pytest.approx(0.2 * result.parameters["zeta"].median, abs=0.002)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"x": [11.0]}, {}, "no column 'x_err'.*--x-err"),
        ({"x": [1e11], "x_err": [0.1]}, {}, "row 1: x gives 1e\\+11.*Check its units"),
        ({"x": [11.0], "x_err": [2e10]}, {}, "row 1: the error on x.*Check its units"),
        ({"x": [np.nan], "x_err": [0.1]}, {}, "no row is usable"),
        ({"x": [11.0], "x_err": [-0.1]}, {}, "cannot be negative"),
        ({"a": [11.0], "b": [1.0]}, {"x": ["a", "b"]}, "predictors are x"),
        ({"x": [11.0]}, {"fit": "other"}, "no fit 'other'"),
        ({"x": [11.0], "z": [0.5]}, {"z": "z", "x_err": 0}, "no evolution"),
        (None, {"x_err": 0.1}, "Give their table"),
    ],
)
def test_bad_requests(table, options, message):
    result = galscale.fit(Case({}).table(50, 0), **QUICK)
    with pytest.raises(InputError, match=message):
        galscale.predict(result, table, **options)


def test_a_users_function_must_be_given_again():
    case = CASES["own function"]
    result = galscale.fit(case.table(100, 0), **QUICK, **case.options())
    with pytest.raises(InputError, match="Python function saturating"):
        galscale.predict(result)
