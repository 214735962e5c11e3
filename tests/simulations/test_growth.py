import json
import math

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq

import galscale
from galscale import InputError
from galscale_simulations.growth.report import virial_factors
from galscale_simulations.mergers.design import SimulateConfig
from galscale_simulations.responses import suite
from galscale_simulations.responses.analysis import LibraryConfig
from galscale_simulations.responses.library import APERTURES, VIEWS, Library
from galscale_simulations.responses.report import warnings

EPOCHS = math.log10(1.37 / 1.17)
SHIFTS = {1.0: (-0.2, 0.03), 0.2: (-0.1, -0.02)}
"""What one mock merger does to gamma10 and log_m10."""


def profile(gamma10=0.0, log_m10=0.0):
    curves = {"gamma10": gamma10 + 0 * APERTURES, "log_m10": log_m10 + 0 * APERTURES}
    whole = dict.fromkeys(("log_mstar", "log_re", "log_sigma_e"), 0.0)
    return dict.fromkeys(VIEWS, whole | {name: each.tolist() for name, each in curves.items()})


@pytest.fixture
def growth(tmp_path):
    """Runs merger-growth on a mock library, whose controls drift."""

    def run(scales=(1,), tilt=0.0, **settings):
        runs = [
            {"name": f"{xi} {scale}", "config": {"xi": xi}, "settled": True, "error": profile()}
            | {"control": profile(1.4, -0.3)}
            | {"remnant": profile(1.4 + scale * g + tilt * np.log(APERTURES), scale * m - 0.3)}
            for xi, (g, m) in SHIFTS.items()
            for scale in scales
        ]
        Library({"format": 1, "apertures": APERTURES.tolist(), "runs": runs}).save(tmp_path)
        return galscale.run("merger-growth", library=tmp_path, progress=False, **settings)

    return run


def values(result):
    return {name: each["value"] for name, each in result.derived.items()}


def fall(xi):
    """In mu, for each unit of growth."""
    return -(SHIFTS[xi][0] + 0.33 * SHIFTS[xi][1]) / xi


def test_a_uniform_response_by_hand(growth):
    found = values(growth(f_m=0.05))
    assert found["f_m_max"] == pytest.approx(0.021 / fall(1.0), rel=1e-4)
    assert found["zeta_mu"] == pytest.approx(0.05 * fall(1.0) / EPOCHS)
    assert found["zeta_mu_ln"] == pytest.approx(0.05 * fall(1.0) / math.log(1.37 / 1.17))
    assert found["zeta_beta"] == pytest.approx(0, abs=1e-9)
    half_normal = stats.halfnorm(scale=0.007 / fall(1.0))
    assert [found["f_m"], found["f_m_95"]] == pytest.approx(half_normal.ppf([0.5, 0.95]), rel=1e-3)
    gyr = 1.9255  # from z = 0.37 to 0.17, by quadrature
    assert found["f_m_max_dex_per_gyr"] * gyr == pytest.approx(
        math.log10(1 + found["f_m_max"]), rel=1e-3
    )


def test_the_published_rates_and_the_baseline(growth):
    found = values(growth())
    assert found["f_m_emerge"] == pytest.approx(0.03206, abs=1e-5)
    assert found["f_m_conselice"] == pytest.approx(0.0352, abs=1e-4)
    minor, major = found["f_m_conselice"] * np.array([1, 10**0.7]) / (1 + 10**0.7)
    zeta = (minor * fall(0.2) + major * fall(1.0)) / EPOCHS
    assert found["zeta_mu_conselice"] == pytest.approx(zeta)
    assert zeta * math.log10((1 + found["z_detect"]) / 1.17) == pytest.approx(0.021)


def test_a_distribution_of_ratios(growth, tmp_path):
    result = growth(xi=[0.2, 1], shares=[1, 3], out=tmp_path / "mixed")
    assert "in shares of 1 to 3" in (tmp_path / "mixed/report.html").read_text()
    mixed = values(result)["f_m_max"]
    assert mixed == pytest.approx(0.021 / (fall(0.2) / 4 + 3 * fall(1.0) / 4), rel=1e-4)
    between = values(growth(xi=math.sqrt(0.2)))["f_m_max"]
    assert between == pytest.approx(0.021 / (fall(0.2) / 2 + fall(1.0) / 2), rel=1e-4)


def test_a_response_that_depends_on_size_turns_the_relation(growth):
    result = growth(tilt=0.6, xi=1)
    x, sizes = np.array([0.027, 0.315]), np.array(result.details["re_kpc"])
    assert sizes == pytest.approx([8.5, 11.5], rel=0.02)

    def reach(f):
        y = -0.33 * x + f * (-0.2 + 0.6 * np.log(10 / sizes))
        slope, level = np.polyfit(x + 0.03 * f, y, 1)
        return max(abs(level) / 0.007, abs(slope + 0.33) / 0.05) - 3

    assert values(result)["f_m_max"] == pytest.approx(brentq(reach, 0, 1), rel=1e-3)


def test_the_spread_of_the_runs_is_the_uncertainty(growth):
    assert growth().derived["f_m_max"]["sd"] == pytest.approx(0, abs=1e-9)
    found = growth(scales=np.linspace(0.9, 1.1, 21)).derived["f_m_max"]
    assert found["value"] == pytest.approx(0.021 / fall(1.0), rel=1e-4)
    assert found["sd"] / found["value"] == pytest.approx(np.linspace(0.9, 1.1, 21).std(), rel=0.2)


@pytest.mark.slow
def test_the_limit_from_a_collar_run(growth, tmp_path):
    quick = {"ess": 400, "report": False, "progress": False}
    collar = galscale.run("collar", demo=True, out=tmp_path / "collar", **quick)
    result, (low, high) = growth(collar=collar, xi=1), collar.details["z_span"]
    zeta, rate = collar.derived["zeta_mu"], 0.2 + 0.03 * collar.derived["beta"]["value"]
    allowed = (zeta["value"] + 3 * zeta["sd"]) * math.log10((1 + high) / (1 + low))
    assert values(result)["f_m_max"] == pytest.approx(allowed / rate, rel=1e-3)
    assert "MOCK" in str(result)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"xi": 0.1}, "between 0.2 and 1"),
        ({"xi": [0.2, 1], "shares": 1}, "one number for each xi"),
        ({"collar": "nowhere"}, "nowhere"),
    ],
)
def test_bad_settings(growth, settings, message):
    with pytest.raises(InputError, match=message):
        growth(**settings)


def test_the_virial_formulae():
    sizes = [virial_factors(xi)[0] for xi in (0.2, 0.5, 1)]
    assert sizes == pytest.approx([1.30, 1.63, 2.0], abs=0.005)
    assert virial_factors(1)[1] == 1


def test_the_shipped_library_is_the_suite_and_is_sound():
    library = Library.load()
    suited = suite.designs(**LibraryConfig().model_dump())
    stored = {run["name"]: SimulateConfig(**run["config"]).model_dump() for run in library.runs}
    assert stored == {name: each.model_dump() for name, each in suited}
    assert max(run["energy_error"] for run in library.runs) < 0.005
    assert [run["name"] for run in library.runs if not run["settled"]] == ["xi0.05-same-off-axis"]
    drifts = np.abs(library.drifts(10 / 8.5))
    assert drifts[:, 0].max() < 0.02
    # The runs at 0.05 last so long that they exceed this, as docs/performance.md says.
    assert drifts[library.ratios >= 0.1, 3].max() < math.log10(1.05)


def test_a_coarse_library_draws_a_warning(tmp_path):
    library = Library.load()
    assert not any("coarse" in note for note in warnings(library))
    library.runs[0]["config"]["stars"] = 6000
    library.save(tmp_path)
    result = galscale.run("merger-growth", library=tmp_path, progress=False)
    assert any("6,000 stars are too coarse" in note for note in result.notes)


def test_the_command_needs_no_input(cli, tmp_path):
    done = cli("run", "merger-growth", "--out", "growth")
    assert done.returncode == 0, done.stderr
    derived = json.loads((tmp_path / "growth/summary.json").read_text())["derived"]
    assert derived["f_m_emerge"]["value"] < derived["f_m_max"]["value"] < 1
    assert (tmp_path / "growth/figures/zetas.png").exists()
    runs = json.loads(cli("merger", "responses", "--re-kpc", "8.5", "--json").stdout)["runs"]
    assert all(run["delta_gamma10"] < 0 for run in runs if run["xi"] >= 0.2)


@pytest.mark.slow
def test_a_library_is_made_by_one_command(tmp_path):
    options = {"stars": 500, "max_time": 1, "progress": False, "jobs": 1}
    result = galscale.run("merger-library", out=tmp_path, **options)
    assert "NOT MERGED" in str(result)
    assert len(galscale.merger.responses(re_kpc=8.5, library=tmp_path)) == 20
    with pytest.raises(InputError, match=r"No run in .* merged"):
        galscale.run("merger-growth", library=str(tmp_path))
