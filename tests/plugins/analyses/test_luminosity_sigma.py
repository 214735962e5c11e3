import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import galscale
from galscale_plugins.analyses.luminosity_sigma import absolute
from galscale_plugins.analyses.luminosity_sigma.trends import Trend

QUICK = {"ess": 300, "jobs": 1, "progress": False, "slice_width": 0.3, "unbinned": False}
NARROW = {"z_range": [0.5, 0.6], "slice_width": 0.1}
TRUTH = {"c2_rs": -0.07, "scatter_rs": 0.047, "c1_bc": -0.14, "c2_bc": -0.07, "scatter_bc": 0.12}
COLOURS = {
    "colours": ["g-r", "r-i"],
    "component": {
        "rs": {"colours": [[1.68, 0.3], [1.06, 1.6]]},
        "bc": {
            "colours": [1.45, [0.9, 1.2]],
            "colour_covariance": [[0.0625, 0.013], [0.013, 0.0169]],
        },
    },
}


@pytest.fixture(scope="module")
def mock():
    return galscale.mock("luminosity-sigma", n=40_000)


def run(catalog, **settings):
    return galscale.run("luminosity-sigma", catalog=catalog, **QUICK | settings)


def errors(result):
    assert result.converged
    return {
        k: (result.parameters[k].median - v) / result.parameters[k].sd for k, v in TRUTH.items()
    }


def test_the_mock_has_the_papers_blue_fraction(mock):
    slope, at_ref = np.polyfit(mock["z"] - 0.55, mock["true_blue"], 1)
    assert (at_ref, slope) == (pytest.approx(0.381, abs=0.01), pytest.approx(0.89, abs=0.12))


@pytest.mark.slow
def test_the_unbinned_fit_is_calibrated():
    mocks = (galscale.mock("luminosity-sigma", n=4000, seed=seed) for seed in range(8))
    pulls = np.array([[*errors(run(each, unbinned=True)).values()] for each in mocks])
    assert np.abs(pulls.mean(axis=0)).max() < 3.5 / np.sqrt(len(pulls))
    assert pulls.std() == pytest.approx(1, abs=0.35)


def test_the_derived_quantities_are_the_papers(mock):
    result = run(mock, slice_width=0.03, bootstrap=10)
    # Eq. 27 with eq. 29's b at z = 0.55, and the zero point of eqs. 30, 31 and 34.
    expected = {"beta_raw": 0.4 / 0.07, "beta": 0.4 / (0.07 - 0.048 * 0.3935), "zero_point": 2.442}
    for name, value in expected.items():
        assert result.derived[name]["value"] == pytest.approx(
            value, abs=3 * result.derived[name]["sd"]
        )
    assert result.details["sizes"]["a"] == pytest.approx((0.1985, 1.47), rel=0.05)
    table = result.groups["slices"]
    assert (table["simpler"].values[:, :, 2].mean(axis=0) > [0.06, 0.09, 0.09]).all()
    ratios = result.groups["bootstrap"]["c2_rs"].std("resample", ddof=1) / table["c2_rs_sd"]
    assert float(np.sqrt((ratios**2).mean())) == pytest.approx(1, abs=0.25)


@pytest.mark.slow
def test_colours_sharpen_the_fit(mock):
    alone, coloured = run(mock, **NARROW), run(mock, **NARROW, **COLOURS)
    assert max(abs(each) for r in (alone, coloured) for each in errors(r).values()) < 3.5
    assert coloured.parameters["c2_bc"].sd < alone.parameters["c2_bc"].sd


def test_a_wide_slice_keeps_redshift_out_of_the_sizes(mock):
    sizes = run(mock.isel(galaxy=slice(3000))).details["sizes"]
    assert sizes["b"][0] == pytest.approx(-0.39, abs=0.03)


def test_fractions_can_be_fitted(mock):
    found = run(mock, **NARROW, fit_fractions=True).parameters["fraction_bc"]
    assert found.median == pytest.approx(0.378, abs=3 * found.sd)


def test_gaussian_errors_give_what_their_curves_give(mock):
    some = mock.isel(galaxy=slice(3000))
    curves = -0.5 * ((some["sigma"] - some["sigma_grid"]) / some["sigma_err"]) ** 2
    assert (some["sigma"] == 0).any()
    one = run(some.drop_dims("sigma_grid"))
    two = run(some.assign(sigma_lnl=curves).drop_vars(["sigma", "sigma_err"]))
    assert one.fit.summary["n_used"] == two.fit.summary["n_used"] == 3000
    for name, found in one.parameters.items():
        assert found.median == pytest.approx(two.parameters[name].median, abs=0.02 * found.sd)


@pytest.mark.slow
def test_another_sample_from_the_command(cli, mock, tmp_path):
    table = mock.isel(galaxy=slice(4000))[["z", "mag_i", "mag_i_err", "sigma", "sigma_err"]]
    table = table.rename(mag_i="mag_z", mag_i_err="mag_z_err").drop_attrs()
    galscale.write_catalog(table, tmp_path / "lrg.csv")
    refused = cli("run", "luminosity-sigma", "--catalog", "lrg.csv")
    assert refused.returncode == 2
    assert "population=cmass" in refused.stderr
    (tmp_path / "k.csv").write_text("z,k\n0.3,-1.076\n0.8,0.124\n")
    (tmp_path / "lrg.toml").write_text(
        'band = "z"\nz_ref = 0.55\ness = 300\n'
        "fibre_radius = 0.75\nsize_a = 0.2\nsize_b = -0.3\nfading = 1\n"
        'k_correction.file = "k.csv"\ncomponent.red.m_star = [20.37, 4.4]\n'
    )
    done = cli("run", "luminosity-sigma", "lrg.toml", "--catalog", "lrg.csv", "--out", "run")
    assert done.returncode == 0, done.stderr
    assert "were merged" in done.stdout
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert summary == galscale.load(tmp_path / "run").summary
    c2, beta = (summary["derived"][name]["value"] for name in ("c2_rs", "beta"))
    assert beta == pytest.approx(-0.4 / (c2 + 0.048 * 0.3))
    assert summary["passive_fading"]["slope"] < 0
    assert "K-corrections to z = 0.55" in (tmp_path / "run/report.html").read_text()


def test_absolute_magnitudes():
    z = np.array([0.55, 0.6])
    assert absolute.distance_modulus(z)[0] == pytest.approx(42.532, abs=1e-3)
    k = absolute._from_template(z, "sdss_i0", 0.55)
    assert k[0] == pytest.approx(-2.5 * np.log10(1.55))
    assert 0.05 < k[1] - k[0] < 0.15  # an old population dims as its break nears the band


def test_a_trends_delta_chi2_is_what_the_line_gains():
    dz, sd = np.linspace(-0.1, 0.1, 9), np.linspace(1, 2, 9)
    values = 10 * dz + 0.3 * np.sin(np.arange(9))
    fits = [np.polyfit(dz, values, degree, w=1 / sd, full=True)[1][0] for degree in (0, 1)]
    assert Trend.of(dz, values, sd).delta_chi2 == pytest.approx(fits[0] - fits[1])


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda t: t.assign(mag_i=t["mag_i"] - 42), {}, "must be apparent magnitudes"),
        (lambda t: t.assign(sigma_lnl=-2 * t["sigma_lnl"]), {}, "does not look like ln L"),
        (lambda t: t.assign(sigma=np.log10(t["sigma"] + 1)), {}, "in km/s"),
        (lambda t: t.assign(z=t["z"] / 4), {}, "0 are usable"),
        (lambda t: t.assign(sigma_lnl=100 * np.exp(t["sigma_lnl"])), {}, "does not look like"),
        (lambda t: t.assign(sigma_err=t["sigma_err"] / 500), {}, "not in km/s"),
        (lambda t: t.assign(mag_i=t["mag_i"].where(t["z"] < 0.68, 30)), {}, "far from the rest"),
        (lambda t: t, {"component": {"RS": {"m_star": 20}}}, "no RS"),
        (lambda t: t, {"colours": "g-r"}, "give one of its colours"),
        (lambda t: t, {"filter": "sdss_i"}, "Did you mean"),
        (lambda t: t, {"priors": {"c2_red": 0}}, "Did you mean"),
    ],
)
def test_refusals(mock, change, settings, message):
    with pytest.raises(galscale.InputError, match=message):
        galscale.dry_run(
            "luminosity-sigma", catalog=change(mock.isel(galaxy=slice(500))), **settings
        )


def test_real_cmass_galaxies_say_how_little_they_constrain(real_data, tmp_path):
    config = shutil.copy(
        Path(__file__).parents[3] / "docs/examples/luminosity_sigma.toml", tmp_path
    )
    (tmp_path / "cmass").symlink_to(real_data("cmass"))
    result = galscale.run("luminosity-sigma", config, jobs=1, progress=False)
    assert result.converged
    assert result.fit.summary["n_used"] + sum(result.fit.left_out.values()) == 2347
    assert any("constrain little" in note for note in result.notes)
