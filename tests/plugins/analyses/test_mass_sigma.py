import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import galscale
from galscale.job import prepare
from galscale.testing import AnalysisContract
from reference.calibration import assert_calibrated, evolution_round, one_round

PIVOTS = {"pivot": 11.321, "z_pivot": 0.10436}
QUICK = {"ess": 400, "jobs": 1, "progress": False}


@pytest.fixture(scope="module")
def mock():
    return galscale.mock("mass-sigma")


def survey(mock, *names):
    return mock.isel(galaxy=np.isin(mock["survey"], [f"mock-{name}" for name in names]))


def run(catalog, models="const_nes", **settings):
    options = QUICK | {"size_evolution": [-0.8, 0.1]} | settings
    return galscale.run("mass-sigma", catalog=catalog, models=models, **options)


@pytest.fixture(scope="module")
def fiducial(mock):
    return run(survey(mock, "sdss", "legac"), ["const_nes", "evo_nes"], ess=2000, **PIVOTS)


@pytest.mark.slow
class TestMassSigmaContract(AnalysisContract):
    @pytest.fixture
    def analysis(self):
        return "mass-sigma"


@pytest.mark.slow
def test_appendix_c_is_recovered():
    truth = {"intercept": 2.287, "slope": 0.176, "scatter": 0.075}
    truth |= {"log_y": True, "y_err": 8.7, "x_min": 10.5}
    assert_calibrated([one_round(truth, s, n=400, treatment="published") for s in range(20)])


@pytest.mark.slow
def test_zeta_and_eta_are_recovered_with_the_papers_errors():
    rounds = np.array([evolution_round({"zeta": 0.39, "eta": 0.16}, seed) for seed in range(12)])
    assert_calibrated(rounds[:, :2])
    assert rounds[:, 2].mean(axis=0) == pytest.approx([0.03, 0.15], rel=0.35)


def test_a_strongly_evolving_slope_wins():
    mock = survey(galscale.mock("mass-sigma", mock={"eta": 1.0}), "sdss", "legac")
    [[best, other]] = run(mock, ["const_nes", "evo_nes"]).summary["comparisons"]
    assert (best["fit"], other["strength"]) == ("evo_nes", "decisive")


def test_the_bayes_factor_is_the_savage_dickey_ratio(fiducial):
    eta, fits = fiducial.fits["evo_nes"].parameters["eta"], fiducial.summary["fits"]
    at_zero = np.exp(-0.5 * (eta.median / eta.sd) ** 2) / (eta.sd * np.sqrt(2 * np.pi))
    simple, evolving = (fits[k]["log_evidence"]["value"] for k in ("const_nes", "evo_nes"))
    assert simple - evolving == pytest.approx(np.log(at_zero * 4), abs=0.15)
    assert fits["evo_nes"]["ln_z_shift_by_prior_width"]["4"] == pytest.approx(-np.log(4), abs=0.01)


def test_derived_quantities(fiducial):
    p = {name: each.median for name, each in fiducial.fits["evo_nes"].parameters.items()}

    def log_sigma(mass, z):
        t = np.log10((1 + z) / 1.10436)
        return p["intercept"] + p["zeta"] * t + (p["slope"] + p["eta"] * t) * (mass - 11.321)

    masses = np.linspace(10, 13, 100)
    heaviest = float(fiducial.fits["local"].observed_data["x"].max())
    expected = {
        "log_sigma_11_evo_nes": log_sigma(11, 0),
        "zeta_11_evo_nes": p["zeta"] - 0.321 * p["eta"],
        "sigma_factor_evo_nes": 10 ** (log_sigma(11, 1) - log_sigma(11, 0)),
        "log_mstar_must_lose_evo_nes": np.interp(
            log_sigma(heaviest, 0), log_sigma(masses, 1), masses
        ),
        "a_k": 0.8 - 2 * fiducial.parameters["zeta"].median,
    }
    for name, value in expected.items():
        found = fiducial.derived[name]
        assert found["value"] == pytest.approx(value, abs=0.2 * found["sd"])


def test_homology_from_radii(mock):
    derived = run(survey(mock, "sdss", "legac"), size_evolution=None, **PIVOTS).derived
    log_k = np.log10(4.30091e-6) + 11.321 - 2 * 2.287 - 0.85
    for name, true in {"a_r": -0.8, "a_k": 0.8 - 2 * 0.398, "log_k_star": log_k}.items():
        assert derived[name]["value"] == pytest.approx(true, abs=3.5 * derived[name]["sd"])


def test_trends_inside_the_anchor_reach_neither_zeta_nor_the_slope(mock, fiducial):
    data = survey(mock, "sdss", "legac")
    t = np.log10(1 + data["z"]).where(data["survey"] == "mock-sdss")
    factor = 10 ** (-0.6 * (t - t.mean())).fillna(0)
    found = run(data.assign(sigma_e=data["sigma_e"] * factor), **PIVOTS).parameters
    for name in ("zeta", "slope"):
        before = fiducial.parameters[name]
        assert found[name].median == pytest.approx(before.median, abs=0.3 * before.sd)


def test_a_handful_of_distant_galaxies_gets_its_mass_offset(mock):
    few = survey(mock, "legac").isel(galaxy=slice(8))
    derived = run([survey(mock, "sdss"), few], mass_offset=0.3, **PIVOTS).derived
    t = np.log10((1 + few["z"].values) / 1.10436).mean()
    assert derived["zeta_shift_by_offset"]["value"] == pytest.approx(0.3 * 0.18 / t, rel=0.25)


def test_one_survey_in_two_files_is_one_survey(mock):
    halves = [mock.isel(galaxy=slice(start, None, 2)) for start in (0, 1)]
    plan = galscale.dry_run("mass-sigma", catalog=halves)
    assert "mock-sdss (413), mock-legac (178), mock-high-z (110)" in plan


def test_runs_that_share_only_their_anchor_are_not_compared(mock, fiducial):
    with pytest.raises(galscale.InputError, match="different data"):
        galscale.compare(fiducial, run(survey(mock, "sdss", "high-z"), **PIVOTS))


def test_radii_must_be_in_kpc(mock):
    for radii in (0 * mock["re_kpc"] + 1, np.log10(mock["re_kpc"]), 1000 * mock["re_kpc"]):
        with pytest.raises(galscale.InputError, match="not measured radii"):
            galscale.dry_run("mass-sigma", catalog=mock.assign(re_kpc=radii))


def test_a_stored_anchor_acts_like_the_survey(mock, fiducial, tmp_path):
    local = run(survey(mock, "sdss"), out=tmp_path, report=False, **PIVOTS)
    assert list(local.fits) == ["local"]
    joint = fiducial.parameters["zeta"]
    values = {name: list(each[:2]) for name, each in local.parameters.items()}
    for source in ({"local": str(tmp_path)}, {"local": values, **PIVOTS}):
        zeta = run(survey(mock, "legac"), ess=2000, **source).parameters["zeta"]
        assert zeta.median == pytest.approx(joint.median, abs=0.25 * joint.sd)
        assert zeta.sd == pytest.approx(joint.sd, rel=0.1)


def test_the_published_preset_freezes_the_anchor_and_leaves_it_out(mock):
    result = run(survey(mock, "sdss", "legac"), preset="published", zero_scatter=True)
    assert result.converged
    assert list(result.fits) == ["const_nes", "const_ns", "evo_ns", "local", "local_ns"]
    fit, slope = result.fit, result.fits["local"].parameters["slope"]
    assert fit.summary["n_used"] == 178
    assert fit.parameters["slope"][:2] == (pytest.approx(slope.median, abs=1e-6), 0)
    assert fit.summary["priors"]["zeta"] == "uniform(-2, 2)"
    assert fit.parameters["zeta"].median == pytest.approx(0.398, abs=0.1)
    assert result.fits["const_ns"].parameters["scatter"].median == 0


def test_the_papers_mass_priors_are_not_forced_on_another_anchor(mock):
    both = survey(mock, "sdss", "legac").drop_attrs()
    near, z = both["survey"].values == "mock-sdss", both["z"].values.copy()
    z[near] = np.random.default_rng(0).permutation(z[near])  # as if limited in volume
    for table, kept in ((both, True), (both.assign(z=("galaxy", z)), False)):
        settings, registry = {"preset": "published"}, galscale.load_registry()
        local = prepare("mass-sigma", None, table, False, settings, registry).plan.specs[-1]
        assert (local.priors.get("x_location_z") == galscale.Uniform(15, 30)) == kept


def test_offsets_refits_and_other_masses_from_the_command(cli, mock, tmp_path):
    near = survey(mock, "sdss").drop_vars(["survey", "mag_ks"]).drop_attrs()
    far = survey(mock, "legac").drop_vars(["survey", "mag_r"]).drop_attrs()
    u_v = np.where(np.arange(178) < 40, 1.0, 2.0)
    far = far.assign(u_v=("galaxy", u_v), v_j=("galaxy", np.ones(178)))
    galscale.write_catalog(near.assign(m2=near["log_mstar"] + 0.1), tmp_path / "near.csv")
    galscale.write_catalog(far, tmp_path / "far.csv")
    (tmp_path / "run.toml").write_text(
        'models = "const_nes"\ness = 1000\nmass_offset = 0.1\nother_masses = "m2"\n'
        '[[refit]]\nname = "uvj"\nuvj = ["u_v", "v_j"]\n'
    )
    tables = ["--catalog", "far.csv", "--catalog", "near.csv"]
    done = cli("run", "mass-sigma", "run.toml", *tables, "--out", "run")
    assert done.returncode == 0, done.stderr
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert summary["anchor"] == "near"
    assert summary["fits"]["const_nes_uvj"]["n_used"] == 591 - 40
    fit = summary["fits"]["const_nes"]
    t = np.log10((1 + far["z"].values) / (1 + fit["z_pivot"])).mean()
    shift = summary["derived"]["zeta_shift_by_offset"]["value"]
    assert shift == pytest.approx(0.1 * fit["parameters"]["slope"]["median"] / t, rel=0.2)
    assert "0.1" in (tmp_path / "run/tables/other_masses.ecsv").read_text()


@pytest.mark.parametrize(
    ("dropped", "settings", "message"),
    [
        (["sigma_e"], {}, "needs the dispersion within the half-light radius"),
        (["log_mstar_err"], {}, "has no log_mstar_err"),
        ([], {"anchor": "mock-sds"}, "Did you mean 'mock-sdss'"),
        ([], {"priors": {"zetta": 0}}, "Did you mean 'zeta'"),
        ([], {"refit": {"name": "low", "where": "sigma_e < 250"}}, "cut in y"),
        ([], {"local": {"slope": [0.2, 0.01]}}, "give just one of"),
    ],
)
def test_refusals(mock, dropped, settings, message):
    with pytest.raises(galscale.InputError, match=message):
        galscale.dry_run("mass-sigma", catalog=mock.drop_vars(dropped), **settings)


@pytest.mark.slow
def test_the_worked_example(real_data, tmp_path):
    config = shutil.copy(Path(__file__).parents[3] / "docs/examples/mass_sigma.toml", tmp_path)
    for folder in ("sdss", "legac", "high_z"):
        (tmp_path / folder).symlink_to(real_data(folder))
    result = galscale.run(
        "mass-sigma",
        config,
        models="const_nes",
        mass_offset=None,
        size_evolution=[-1, 0.3],
        **QUICK,
    )
    assert result.converged
    assert [result.fits[k].summary["n_used"] for k in result.fits] == [14_248, 14_380, 13_513]
    assert result.parameters["zeta"].median == pytest.approx(0.45, abs=0.03)
