import numpy as np
import pytest
from astropy.table import Table

import galscale
from galscale import Cuts, InputError, LowerLimit, UpperLimit
from galscale.selection import terms_to_json
from galscale.testing import AnalysisContract, ObservableContract, SelectionContract
from galscale_plugins.observables.logarithm import Logarithm


@pytest.fixture
def catalog():
    return galscale.mock("relation", n=200)


@pytest.fixture
def table(catalog):
    return Table({name: catalog[name].values for name in ("x", "x_err", "y", "y_err")})


def fit(table, **options):
    return galscale.fit(table, **{"progress": False, "ess": 500, "x_min": 11, **options})


class TestAnalysis(AnalysisContract):
    @pytest.fixture
    def analysis(self):
        return "relation"


class TestLogarithm(ObservableContract):
    @pytest.fixture
    def observable(self):
        return Logarithm("y")


class TestCuts(SelectionContract):
    @pytest.fixture
    def selection(self):
        return Cuts(LowerLimit("x", 11.2), UpperLimit("y", "true_y"))


def test_without_errors_it_is_least_squares(table):
    result = fit(table, x_err=0, y_err=0, pivot=11.3, ess=10_000)
    (slope, intercept), covariance = np.polyfit(table["x"] - 11.3, table["y"], 1, cov=True)
    for name, value, variance in zip(
        ("slope", "intercept"), (slope, intercept), np.diag(covariance), strict=True
    ):
        assert result.parameters[name].median == pytest.approx(value, abs=0.05 * variance**0.5)
        assert result.parameters[name].sd == pytest.approx(variance**0.5, rel=0.04)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_units_do_not_matter(table, scale):
    plain = fit(table, pivot=11.3, ess=4000).parameters["slope"]
    for name, factor in (("x", scale), ("x_err", scale), ("y", 1 / scale), ("y_err", 1 / scale)):
        table[name] = table[name] * factor
    scaled = fit(table, x_min=11 * scale, pivot=11.3 * scale, ess=4000).parameters["slope"]
    assert scaled.median * scale**2 == pytest.approx(plain.median, abs=0.12 * plain.sd)


def test_every_kind_of_table_gives_the_same_numbers(table, catalog):
    kinds = [table, table.to_pandas(), dict(table.columns), catalog]
    assert len({fit(each).parameters["slope"] for each in kinds}) == 1


def test_constant_weights_change_nothing(table):
    table["w"] = 7.0
    assert fit(table, weight="w").parameters == fit(table).parameters


def test_standard_weights_are_used_only_in_a_standard_catalogue(table):
    table["weight"] = 2.0
    assert "weighted" not in galscale.dry_run("relation", catalog=table)
    table["survey"] = "legac"
    assert "weighted by weight" in galscale.dry_run("relation", catalog=table)
    assert "weighted" not in galscale.dry_run("relation", catalog=table, weight="none")


def test_rows_left_out_are_counted_by_reason(table):
    table["x"][:2], table["y"][2:5], table["y_err"][5], table["x"][6:10] = (
        np.nan,
        -999,
        np.nan,
        10.9,
    )
    summary = fit(table).fit.summary
    assert summary["n_used"] == 190
    assert summary["left_out"] == {
        "blank or NaN in x": 2,
        "placeholder such as -99 in y": 3,
        "blank or NaN in y_err": 1,
        "not x >= 11.0": 4,
    }


def test_noise_may_take_linear_y_below_zero_but_zero_is_a_failure(table):
    table["y"], table["y_err"] = 10 ** table["y"], 80.0
    table["y"][:3] = [-20, 0, -500]
    assert fit(table, log_y=True).fit.left_out == {"y not positive": 2}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": "xx"}, "no column 'xx'. Did you mean 'x'"),
        ({"x_err": -0.1}, "cannot be negative"),
        ({"x_min": 13}, "too few rows.*200 not x >= 13"),
        ({"y": "x"}, "both the column 'x'"),
        ({"y": "y_err"}, "Give the error on y_err with --y-err"),
        ({"y_err_lo": 0.1}, "both y_err_lo and y_err_hi"),
        ({"sampler": "emce"}, "Did you mean 'emcee'"),
        ({"priors": {"slop": [0, 1]}}, "Did you mean 'slope'"),
        ({"priors": {"scatter": [-1, 1]}}, "priors.scatter.*outside the possible range"),
        ({"treatment": "published", "x_max": 12}, "cannot normalise an upper limit"),
        ({"log_x": True, "x_min": 1.05}, "looks like a logarithm"),
        ({"log_x": True, "pivot": 11.3}, "looks linear"),
        ({"pivot": 1e30}, "too far from the data"),
        ({"y_err": 1e200}, "too large to fit"),
        ({"x_max": 10}, "not below x_max"),
        ({"x_err": 0.4, "x_min": None}, "exceed its whole spread"),
        ({"x_err": 0, "y_err": 0, "priors": {"scatter": 0}}, "zero scatter needs an error"),
    ],
)
def test_bad_settings(table, options, message):
    with pytest.raises(InputError, match=message):
        fit(table, **options)


def test_an_exact_line_is_refused(table):
    table["y"] = 2 * table["x"] + 1
    with pytest.raises(InputError, match="exactly on a line"):
        fit(table, x_err=0, y_err=0)


@pytest.mark.parametrize(
    ("name", "change", "options", "message"),
    [
        ("log_mstar", lambda x: 10**x, {}, "is linear.*--log-x"),
        ("Mass", lambda x: 10**x, {}, "is linear.*--log-x"),
        ("vdisp", lambda x: 20 * x, {}, "is linear.*--log-x"),
        ("logM", lambda x: x, {"log_x": True}, "a logarithm already"),
        ("mstar", lambda x: np.append(x[1:], 2e11), {}, "in row 200: a linear value"),
    ],
)
def test_masses_and_dispersions_on_the_wrong_scale(table, name, change, options, message):
    table[name] = change(table["x"].data)
    settings = {"catalog": table, "x": name, "x_err": 0, **options}
    with pytest.raises(InputError, match=message):
        galscale.dry_run("relation", **settings)
    assert galscale.dry_run("relation", any_scale=True, **settings)


def test_several_tables_keep_their_limits_and_report_shared_galaxies():
    low, high = (galscale.mock("relation", seed=s, mock={"x_min": 11 + s / 2}) for s in (0, 1))
    places = np.arange(2000) / 100
    low = low.assign(ra=("galaxy", places), dec=("galaxy", places))
    high = high.assign(ra=("galaxy", places + 19.97 + 1e-4), dec=("galaxy", places + 19.97))
    result = galscale.fit([low, high], progress=False)
    assert set(result.fit.observed_data["x_min"].values) == {11, 11.5}
    slope = result.parameters["slope"]
    assert slope.median == pytest.approx(0.176, abs=3.5 * slope.sd)
    assert result.summary["notes"][0].startswith("3 galaxies of the table are also in")


def test_a_slip_of_the_decimal_point_is_pointed_out(table):
    table["y"][4] *= 10
    assert "Row 5 lies far from all the rest in y" in fit(table).fit.notes[0]


def test_only_standard_columns_are_taken_for_limits(table):
    table.rename_column("x", "mass")
    table["mass_min"] = table["mass"] - 0.1
    assert "mass_min" not in galscale.dry_run("relation", catalog=table, x="mass", x_err=0.1)


def test_a_files_own_cut_in_y_is_modelled_or_refused_by_name(catalog):
    cut = catalog.assign_attrs(selection=terms_to_json([LowerLimit("y", 2.2)]))
    assert "y >= 2.2" in galscale.dry_run("relation", catalog=cut).splitlines()[0]
    with pytest.raises(InputError, match=r"cut in y \(y >= 2.2\). Give that cut in terms of log_y"):
        fit(cut.assign(log_y=cut["y"]), y="log_y", y_err="y_err")


def test_priors_can_be_set_and_pressure_is_flagged(table):
    result = fit(table, priors={"slope": "uniform(0.3, 1)", "intercept": 2.28})
    assert result.parameters["slope"].q16 > 0.3
    assert result.parameters["intercept"][:2] == (2.28, 0)
    assert "uniform(0.3, 1)" in repr(result)
    assert "edge of its prior at 0.3" in result.fit.summary["prior_flags"]["slope"]
    assert not fit(table).fit.summary["prior_flags"]
    tense = fit(table, priors={"slope": "normal(0.6, 0.03)"})
    assert "far tail" in tense.fit.summary["prior_flags"]["slope"]


def test_zero_scatter_is_reported_as_a_limit():
    result = fit(galscale.mock("relation", n=200, mock={"scatter": 0}), x_err=0.1)
    assert "Quote a limit" in result.fit.summary["prior_flags"]["scatter"]


def test_the_predictive_check_sees_curvature_and_nothing_else():
    mock = galscale.mock("relation", n=2000)
    assert not fit(mock).fit.notes
    bent = mock.assign(y=mock["y"] + 0.3 * (mock["true_x"] - 11.4) ** 2)
    assert "curved" in fit(bent).fit.notes[0]


def test_user_text_stays_text_in_the_report(table, tmp_path):
    name = r"<script>$\bad{$ M/L_%"
    table.rename_column("y", name)
    fit(table, y=name, y_err="y_err", out=tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert page.count("data:image/png") == len(list(tmp_path.glob("figures/*.pdf"))) == 4
    assert Table.read(tmp_path / "tables/relation_parameters.ecsv")["parameter"][1] == "slope"
