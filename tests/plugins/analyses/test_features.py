import json

import numpy as np
import pytest
from astropy.table import Table
from scipy.special import ndtri

import galscale
from galscale import Curve, InputError
from galscale.selection import terms_to_json
from reference import calibration
from reference.features import CASES, COMBINATIONS, FEATURES, TWO, X_SIDES, Case, saturating

QUICK = {"ess": 400, "progress": False, "jobs": 1}
ALLOWED = -ndtri(0.005 / sum(len(case.truth) for case in CASES.values()))
"""In sd. A calibrated fitter has a 1% chance of exceeding it in any parameter of any case."""


def fit(table, **options):
    return galscale.fit(table, **QUICK | options)


def caption(table, **options):
    return galscale.dry_run("relation", catalog=table, **options).splitlines()[0]


@pytest.mark.parametrize("name", calibration.mostly_slow(CASES, COMBINATIONS))
def test_each_feature_is_recovered_and_matters(name):
    assert np.abs(calibration.feature_round(CASES[name], 0, n=2000)[0]).max() < ALLOWED
    assert calibration.ignoring(CASES[name], n=2000) > 4


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_each_feature_covers(name):
    calibration.assert_calibrated([calibration.feature_round(CASES[name], s) for s in range(60)])


def test_two_exact_predictors_give_least_squares():
    table = FEATURES["two predictors"].table(300, 0)
    result = fit(table, **TWO, x_err=[0, 0], y_err=0, pivot=[11, 0.5], ess=4000)
    design = np.column_stack([np.ones(300), table["x"] - 11, table["x2"] - 0.5])
    values, [squares], *_ = np.linalg.lstsq(design, table["y"])
    errors = np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * squares / 297)
    for name, value, sd in zip(("intercept", "slope_x", "slope_x2"), values, errors, strict=True):
        assert result.parameters[name].median == pytest.approx(value, abs=0.08 * sd)
        assert result.parameters[name].sd == pytest.approx(sd, rel=0.06)
    across = np.sqrt(squares / 297 / (1 + values[1:] @ values[1:]))
    assert result.derived["scatter_orthogonal"]["value"] == pytest.approx(across, rel=0.01)


def test_a_covariance_is_a_correlation_times_the_errors():
    table = FEATURES["correlated errors"].table(200, 0)
    table["c"] = -0.8 * table["x_err"] * table["y_err"]
    slopes = [
        fit(table, **given).parameters["slope"].median
        for given in ({"corr": -0.8}, {"cov": "c"}, {"corr": {("y", "x"): -0.8}})
    ]
    assert slopes == pytest.approx([slopes[0]] * 3, rel=1e-5)


def test_every_way_of_marking_limits_gives_the_same_data():
    table = FEATURES["censored y"].table(200, 0)
    limit, blank = table["limit"], {"y_err": np.where(table["limit"], np.nan, 0.05)}
    ways = [
        ({"flag": limit.astype(int)}, {"y_upper": "flag"}),
        ({"flag": np.where(limit, "Yes", "no")}, {"y_upper": "flag"}),
        ({"delta": 1 - limit}, {"y_upper": "delta == 0"}),
        ({"l_y": np.where(limit, "<", "")}, {}),
        ({"y": np.strings.add(np.where(limit, "< ", ""), table["y"].astype(str))}, {}),
    ]
    for columns, settings in ways:
        data = fit(table | blank | columns, **settings).fit.observed_data
        assert (data["censored"].values == -1.0 * limit).all()
        assert (data["y"].values == table["y"]).all()
        assert (data["y_err"] == 0.05).all()


def test_lower_limits_mirror_upper_ones():
    table = FEATURES["censored y"].table(500, 0)
    upper = fit(table, y_upper="limit", ess=2000).parameters["slope"]
    lower = fit(table | {"y": -table["y"]}, y_lower="limit", ess=2000).parameters["slope"]
    assert -lower.median == pytest.approx(upper.median, abs=0.2 * upper.sd)


@pytest.mark.parametrize("settings", [{"y_min": 150}, {"y_upper": "limit"}])
@pytest.mark.parametrize("fractional", [False, True])
def test_limits_on_a_linear_y_and_x(settings, fractional):
    rng, table = np.random.default_rng(0), Case({}).table(4000, 0)
    x, y = 10 ** table["true_x"], 10 ** table["true_y"]
    table |= {"x_err": 0.1 * x, "y_err": 0.15 * y if fractional else np.full(4000, 25.0)}
    table |= {"x": rng.normal(x, table["x_err"]), "y": rng.normal(y, table["y_err"])}
    table["limit"] = table["y"] < 150
    if "y_upper" in settings:
        table["y"] = table["y"].clip(150)
    result = fit(table, log_x=True, log_y=True, pivot=11, **settings)
    assert np.abs(calibration.scores(result, Case({}).truth)[0]).max() < 3.5


def test_an_undeclared_cut_is_noticed_and_fitted():
    result = fit(FEATURES["cut on y"].table(2000, 0), pivot=11)
    assert "y starts abruptly at 2.25" in result.fit.notes[0]
    assert np.abs(calibration.scores(result, Case({}).truth)[0]).max() < 3.5
    plane = next(iter(COMBINATIONS.values())).table(2000, 0)
    plane["log_mstar"] = plane["mass"] + 5.5
    assert "log_mstar >= 10.5" in caption(plane, **TWO, x_min=10.8)


@pytest.mark.parametrize("noise", calibration.mostly_slow([0.02, 0.06], [0.06]))
def test_a_cut_on_what_is_nearly_a_sum(noise):
    case, rng = Case({"slope_x2": -0.2}, TWO), np.random.default_rng(0)
    table = case.everyone(6000, rng)
    table["other_mass"] = rng.normal(table["mass"] + 5.5, noise)
    result = fit(table, where="other_mass >= 10.6", **case.options())
    assert np.abs(calibration.scores(result, case.truth, case.truth)[0]).max() < 3.5
    assert result.fit.details["selection"]["blur"] == pytest.approx(noise, rel=0.1)


def test_uncut_samples_seldom_show_an_edge_in_y():
    kinds = [
        case for case in CASES.values() if not case.settings.keys() & {"y_min", "where", "y_upper"}
    ]
    found = [caption(case.table(n, 1), x_min="none") for case in kinds for n in (50, 500, 5000)]
    assert sum(" y >=" in each or " y <=" in each for each in found) <= 2


def test_a_completeness_curve_from_anywhere(tmp_path):
    table, points = Case({}).table(300, 0), [(10.6, 0.0), (11.0, 0.5), (11.3, 1.0)]
    Table(rows=points, names=["mass", "fraction"]).write(tmp_path / "curve.csv")
    (tmp_path / "fit.toml").write_text('x_completeness = {file = "curve.csv"}')
    curve = terms_to_json([Curve("x", *zip(*points, strict=True))])
    results = [
        fit(table, x_completeness=points),
        fit(table, x_completeness=tmp_path / "curve.csv"),
        fit(table, config=tmp_path / "fit.toml"),
        fit(galscale.read_catalog(table).assign_attrs(selection=curve)),
    ]
    assert len({each.parameters["slope"] for each in results}) == 1
    assert results[0].fit.left_out == {"not completeness in x > 0": (table["x"] <= 10.6).sum()}


def test_a_sample_from_the_far_tail_of_y_still_gets_its_check():
    table = Case({}).table(20_000, 0)
    result = fit(table, y_min=np.sort(table["y"])[-40], max_calls=200_000)
    assert np.isfinite(result.fit.groups["predictive_check"]["surprise"]).all()


def test_outlier_probabilities_are_calibrated():
    table = FEATURES["background"].table(3000, 0)
    chance = galscale.predict(fit(table, outliers="background"))["outlier_probability"].values
    for low, high in ((0, 0.1), (0.1, 0.9), (0.9, 1)):
        rows = (chance >= low) & (chance <= high)
        noise = np.sqrt((chance * (1 - chance))[rows].sum() + 1)
        assert table["stray"][rows].sum() == pytest.approx(chance[rows].sum(), abs=4 * noise)


def test_the_evidence_prefers_the_true_form():
    for name, sign in (("quadratic", 1), ("upper limit on x", -1)):
        table = FEATURES[name].table(1000, 0)
        line, curved = (fit(table, mean=mean) for mean in ("line", "quadratic"))
        galscale.compare(line, curved)
        first, second = (each.fit.summary["log_evidence"]["value"] for each in (line, curved))
        assert sign * (second - first) > 2


def test_several_tables_each_keep_their_own_cut_on_y():
    case = FEATURES["two predictors"]
    low, high = (galscale.read_catalog(case.table(1500, seed)) for seed in (0, 1))
    high.attrs["selection"] = terms_to_json([galscale.LowerLimit("y", 2.3)])
    result = fit([low, high], **case.options())
    assert set(result.fit.observed_data["cut_min"].values) == {-np.inf, 2.3}
    assert np.abs(calibration.scores(result, case.truth, case.truth)[0]).max() < 3.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({**TWO, "x_err": 0.1}, "x_err has 1 value for 2 predictors"),
        ({**TWO, "pivot": 11}, "pivot has 1 value for 2 predictors"),
        ({"x": ["x", "x"]}, "x and x2 are both the column 'x'"),
        ({"x": ["x", "y", "mass"], "y": "x2", "x_err": [0, 0, 0], "y_err": 0}, "exactly on a line"),
        ({"x": ["x2", "y", "mass"], "y": "x", "x_err": [0, 0, 0]}, "follows from the others"),
        ({**TWO, "corr": 0.5}, "name two of the fitted columns"),
        ({"corr": "x,z=0.5"}, "'z' is not being fitted"),
        ({"corr": 1.5}, "row 1: no errors can be correlated by 1.5"),
        ({**TWO, "corr": ["x,y=0.9", "x2,y=0.9", "x,x2=-0.9"]}, "no errors can be correlated"),
        ({"corr": 0.5, "cov": 0.001}, "already has a correlation"),
        ({"corr": 0.5, **X_SIDES}, "Correlated errors must be Gaussian.*x are asymmetric"),
        ({"corr": 0.5, "log_y": True}, "Correlated errors must be Gaussian.*y are linear"),
        ({"x_err_lo": 0.1}, "both x_err_lo and x_err_hi"),
        ({"y_upper": "z"}, "row 1: z is neither yes nor no"),
        ({"y_upper": "limit", "y_lower": "limit"}, "both an upper and a lower limit"),
        ({"y_upper": "z >= 0"}, "needs 5 galaxies with a measured y, and has 0"),
        ({"y_upper": "limit", "y_max": 2.6}, "cut on y cannot be combined with censored"),
        ({**TWO, "x_min": ["none", 0.3], "y_max": 2.6}, "cut on both x2 and y"),
        ({"y_min": 3, "y_max": 2}, "y_min = 3 is not below y_max"),
        ({"log_y": True, "y_min": 0}, "must be positive"),
        ({"x_completeness": [[10, 0], [11, 100]]}, "fractions, from 0 to 1"),
        ({"x_completeness": "missing.csv"}, "missing.csv"),
        ({"x_completeness": "erf(11)"}, "takes a middle and a width"),
        ({"x_completeness": "erf(0.1, 11)"}, "changes around x = 0.1.*own units"),
        ({"y_completeness": "logistic(100, 20)"}, "changes around y = 100.*own units"),
        ({"y_completeness": "erf(0.35, 0.01)", "log_y": True}, "own units"),
        ({"mean": "cubic"}, "not one of line, quadratic, broken"),
        ({"mean": saturating}, "'top' has none"),
        ({"mean": lambda x, a: a if x > 0 else 0, "priors": {"a": [0, 1]}}, "np.where"),
        ({"mean": lambda x, a: np.log(a - x), "priors": {"a": [0, 1]}}, "not finite at x"),
        ({"mean": lambda x, scatter: x, "priors": {"scatter": [0, 1]}}, "called 'scatter'"),
        ({"treatment": "published", "outliers": "tails"}, "published.*cannot allow for outliers"),
        ({"where": "limit == 7"}, "no row has limit == 7"),
    ],
)
def test_what_cannot_be_fitted_is_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        caption((table := Case({}).table(100, 0)) | {"limit": table["y"] < 2.2}, **options)


def test_unmarked_limits_are_not_taken_for_a_cut():
    table = FEATURES["censored y"].table(100, 0)
    with pytest.raises(InputError, match=r'look like upper limits.*--y-upper "y == 2.25"'):
        caption(table)
    with pytest.raises(InputError, match="wrong way round"):
        caption(table, y_upper="limit == 0")
    assert caption(table, y_upper="y == 2.25") == caption(table, y_upper="limit")


@pytest.mark.slow
def test_a_plane_through_the_command(cli, tmp_path):
    table = Table(Case({"slope_x2": -0.7}, detected_above=2.1).table(300, 0))
    table.rename_column("x2", "M/L")
    table["id"] = [f"NGC {number}" for number in range(300)]
    table.write(tmp_path / "plane.csv")
    done = cli(
        *("fit", "plane.csv", "--x", "x", "--x-err", "x_err", "--x", "M/L", "--x-err", "x2_err"),
        *("--corr", "x,M/L=0.1", "--y-upper", "limit", "--outliers", "tails", "--where", "z < 1"),
        *("--scatter-trend", "--set", "ess=300", "--out", "run", "--no-report"),
    )
    assert done.returncode == 0, done.stderr
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    slope = summary["fits"]["relation"]["parameters"]["slope_M_L"]
    assert slope["median"] == pytest.approx(-0.7, abs=4 * slope["sd"])
    each = Table.read(tmp_path / "run/galaxies.csv")
    assert list(each["row"]) == list(np.flatnonzero(table["z"] < 1) + 1)
    assert cli("report", "run").returncode == 0
    assert (tmp_path / "run/figures/relation_residuals_x2.png").exists()
    assert "NGC " in (tmp_path / "run/report.html").read_text()
