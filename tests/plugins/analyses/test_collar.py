import json

import numpy as np
import pytest
import xarray as xr
from scipy import integrate, special

import galscale
from galscale.testing import ObservableContract
from galscale_plugins.observables.collar import SersicCollar, log_b
from reference import downloads

QUICK = {"ess": 300, "jobs": 1, "progress": False, "pivot": 11.04, "bins": 1}
FIVE = ["z", "log_mstar", "log_mstar_err", "re_kpc", "sersic_n"]


def sersic(re_kpc, sersic_n, **more):
    columns = {"log_mstar": 0, "log_mstar_err": 0, "re_kpc": re_kpc, "sersic_n": sersic_n, **more}
    arrays = np.broadcast_arrays(*map(np.atleast_1d, columns.values()))
    return xr.Dataset({k: ("galaxy", v * 1.0) for k, v in zip(columns, arrays, strict=True)})


def run(catalog, **settings):
    return galscale.run("collar", catalog=catalog, **QUICK | settings)


def pulls(result, **truth):
    truth = {"intercept": 1.51, "slope": -0.33, "scatter": 0.1, **truth}
    found = result.fits["bin_1"].parameters
    return np.array([(found[k].median - v) / found[k].sd for k, v in truth.items()])


class TestContract(ObservableContract):
    @pytest.fixture
    def observable(self):
        return SersicCollar()

    @pytest.fixture
    def catalog(self):
        return sersic([3, 5], [1, 4], log_mstar=11)


def test_reference_values():
    found = SersicCollar().derive(sersic([5, 10, 3, 20], [4, 1, 0.5, 8]))
    shares = [0.6900055529, 0.5, 0.9995479127, 0.3674182945]
    assert 10 ** found["log_m10"].values == pytest.approx(shares, abs=1e-9)
    gammas = [1.6234414364, 0.9482883923, 1.9930332279, 1.5061152114]
    assert found["gamma10"].values == pytest.approx(gammas, abs=1e-9)
    n = np.geomspace(0.05, 50, 300)
    assert special.gammainc(2 * n, np.exp(log_b(n))) == pytest.approx(0.5, abs=1e-10)


@pytest.mark.parametrize("n", [0.2, 1.3, 20])
@pytest.mark.parametrize(("aperture", "gradient"), [(10, 0), (4, -0.2)])
def test_against_the_integrated_profile(n, aperture, gradient):
    b = special.gammaincinv(2 * n, 0.5)

    def ring(u):
        """Mass per unit of u = ln(R / R_e)."""
        return np.exp((2 + gradient) * u - b * np.expm1(u / n))

    edge = np.log(aperture / 7)
    inside, outside = (integrate.quad(ring, *ends)[0] for ends in ((-50, edge), (edge, 5 * n + 2)))
    found = SersicCollar(aperture, gradient).derive(sersic(7, n))
    assert 10 ** found["log_m10"].item() == pytest.approx(inside / (inside + outside), rel=1e-7)
    assert found["gamma10"].item() == pytest.approx(2 - ring(edge) / inside, abs=1e-7)


def test_errors_propagate_as_in_a_simulation():
    rng = np.random.default_rng(0)
    drawn = SersicCollar().derive(sersic(rng.normal(6, 0.2, 10**5), rng.normal(3, 0.15, 10**5)))
    found = SersicCollar().derive(sersic(6, 3, re_kpc_err=0.2, sersic_n_err=0.15))
    for name in ("log_m10", "gamma10"):
        assert found[f"{name}_err"].item() == pytest.approx(drawn[name].std().item(), rel=0.02)


@pytest.mark.slow
def test_a_cut_in_total_mass_is_found_and_allowed_for():
    mock = galscale.mock("collar", n=20_000, mock={"cut": "total"})
    table = mock[FIVE].drop_attrs().copy(deep=True)
    table["log_mstar"][:2] = [10.9, 0]  # a stray, and a placeholder
    result = run(table)
    assert "cut in total mass" in result.notes[0]
    assert np.abs(pulls(result)).max() < 3.5
    # Giving each galaxy its own limit in log_m10 looks natural, but selects on gamma10.
    naive = mock.assign(limit=11.2 + mock["log_m10"] - mock["log_mstar"] - 1e-9).drop_attrs()
    options = {"x": "log_m10", "y": "gamma10", "y_err": 0, "x_min": "limit", "pivot": 11.04}
    found = galscale.fit(naive, **options, ess=300, progress=False).parameters["intercept"]
    assert abs(found.median - 1.51) > 8 * found.sd


def test_a_flux_limit_becomes_a_limit_in_collar_mass():
    mock = galscale.mock("collar", n=20_000, mock={"cut": "flux"})
    result = run(mock[[*FIVE, "mag_r"]].drop_attrs())
    assert "99% completeness" in result.notes[0]
    assert np.abs(pulls(result)).max() < 3.5


def test_gama_downloads_with_sersic_fits(tmp_path):
    """The reader's few mock rows, repeated with other masses and sizes."""
    rows = galscale.catalog("gama-kids", downloads.gama(tmp_path)).catalog
    mock = galscale.mock("collar", n=3000, mock={"cut": "flux"})
    table = rows.isel(galaxy=np.arange(3000) % rows.sizes["galaxy"])
    table = table.drop_vars(["ra", "dec", "re_kpc_err", "sersic_n_err"], errors="ignore")
    table = table.assign({name: mock[name] for name in ("id", "mag_r", *FIVE)})
    result = run(table.assign(log_mstar_min=0 * mock["z"] + 11.3))
    assert [note.count("mag_r < 19.65") for note in result.notes] == [1]
    assert np.abs(pulls(result)).max() < 3.5


@pytest.mark.slow
def test_an_injected_evolution_is_recovered():
    mock = galscale.mock("collar", n=15_000, mock={"zeta_mu": 0.5, "zeta_beta": -2})
    result = run(mock)
    assert result.fit.summary["n_used"] == 15_000
    low, high = result.details["z_span"]
    epoch = np.log10((1 + result.details["z_pivot"]) / 1.3)
    assert result.derived["mu"]["value"] == pytest.approx(1.51 + 0.5 * epoch, abs=0.004)
    for name, own, true, floor in (("mu", "zeta", 0.5, 0.007), ("beta", "eta", -2, 0.05)):
        found, sd = result.derived[f"zeta_{name}"], result.parameters[own].sd
        assert found["value"] == pytest.approx(true, abs=3.5 * sd)
        assert found["sd"] == pytest.approx(np.hypot(sd, floor / np.log10((1 + high) / (1 + low))))


def test_the_published_preset_from_the_command(cli, tmp_path):
    done = cli(
        "run", "collar", "--demo", "--set", "preset=published", "--set", "ess=300", "--jobs", 1
    )
    assert done.returncode == 0, done.stderr
    summary = json.loads((tmp_path / "runs/collar/summary.json").read_text())
    assert list(summary["fits"]) == ["bin_1", "bin_2", "bin_3", "bin_4"]
    assert sum(fit["n_used"] for fit in summary["fits"].values()) == 5690
    slopes = [fit["parameters"]["slope"]["median"] for fit in summary["fits"].values()]
    derived = {name: each["value"] for name, each in summary["derived"].items()}
    assert derived["beta_band"] == pytest.approx(3 * np.std(slopes))
    assert derived["zeta_beta_limit"] == pytest.approx(
        derived["beta_band"] * 2.19 / 0.15, rel=0.005
    )
    assert derived["zeta_beta_ln_limit"] == pytest.approx(
        derived["beta_band"] * 0.95 / 0.15, rel=0.005
    )
    assert "MOCK" in (tmp_path / "runs/collar/report.html").read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop_vars("sersic_n"), "no column 'sersic_n'"),
        (lambda t: t.assign(re_kpc=np.log10(t["re_kpc"]) / 2), "re_kpc is typically"),
        (lambda t: t.assign(log_mstar=10 ** t["log_mstar"]), "log_mstar is typically"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(galscale.InputError, match=message):
        galscale.dry_run("collar", catalog=change(galscale.mock("collar", n=200)[FIVE]))


def test_a_missing_limit_is_never_silent():
    table = galscale.mock("collar", n=500, mock={"cut": "flux"})[FIVE].drop_attrs()
    assert "No limit was given or found" in galscale.dry_run("collar", catalog=table)
    with pytest.raises(galscale.InputError, match="no column 'r_mag'"):
        galscale.dry_run("collar", catalog=table, magnitude="r_mag")


def test_real_sersic_masses_match_independent_ones(real_data):
    file = real_data("cmass/s16a_massive_wide_match_sonnenfeld2019.fits")
    names = dict(zip(FIVE, ("zd", "mchab", "mchab_err", "size_kpc", "nser"), strict=True))
    entry = {"files": [str(file)], "columns": names | {"logm_10": "logm_10"}}
    found = run(entry, other={"log_m10": "logm_10"}).derived["log_m10_less_other"]
    assert (found["value"], found["sd"]) == (
        pytest.approx(-0.03, abs=0.006),
        pytest.approx(0.054, abs=0.003),
    )
