import json

import numpy as np
import pytest
import xarray as xr
from scipy.special import ndtr

import galscale
from galscale import InputError
from galscale.forward import verdict

QUICK = {"jobs": 1, "progress": False, "ess": 200}


def rounds(seed, count=200, bias=0.0, width=1.0):
    """Exactly Gaussian posteriors of three parameters, whose sd is `width` times the right one."""
    for errors in np.random.default_rng(seed).normal(bias, 1, (count, 3)):
        columns = {"truth": 0 * errors, "median": errors, "sd": np.full(3, width)}
        columns["rank"] = ndtr(-errors / width)
        scores = {name: ("parameter", each) for name, each in columns.items()}
        yield xr.Dataset(scores, {"parameter": list("abc")}, {"galaxies": 10})


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({}, "PASS"),
        ({"count": 10}, "UNDECIDED"),
        ({"bias": 0.7}, "a is biased by +0"),
        ({"width": 0.6}, "errors that are too small"),
        ({"width": 2.0}, "errors that are too large"),
    ],
)
def test_the_verdict(fault, words):
    assert words in verdict.findings(list(rounds(0, **fault)), None, "").details["verdict"]


def test_mocks_that_cannot_be_fitted_fail_it():
    lost = [xr.Dataset(attrs={"failure": "The fit did not converge."})] * 5
    found = verdict.findings([*rounds(0, 30), *lost], None, "")
    assert found.details["verdict"] == "FAIL: 5 of the mocks could not be fitted."


def test_ignoring_the_errors_on_x_fails(cli, tmp_path):
    words = ["--mocks", 8, "--n", 1000, "--jobs", 1, "--set", "mock.x_err=0.25", "--set", "x_err=0"]
    done = cli("calibrate", "relation", *words, "--out", "run")
    assert done.returncode == 3, done.stderr
    assert "slope is biased by -" in " ".join(done.stdout.split())
    assert json.loads((tmp_path / "run/summary.json").read_text())["passed"] is False
    assert "FAIL" in galscale.report(tmp_path / "run").read_text()
    assert (tmp_path / "run/figures/ranks.png").exists()


@pytest.fixture(scope="module")
def real():
    table = galscale.mock("relation", n=400, mock={"parent": "schechter", "y_err": 0.1})
    return galscale.fit(table, **QUICK)


def forecast(real, **changes):
    return galscale.calibrate("relation", like=real, mocks=5, **QUICK, **changes).details


def test_a_real_sample_passes_and_forecasts_scale(real):
    found = galscale.calibrate("relation", like=real, mocks=20, **QUICK).details
    sd = real.parameters["slope"].sd
    assert (found["passed"], found["galaxies"]) == (True, 400)
    assert found["calibration"]["slope"]["sd"] == pytest.approx(sd, rel=0.2)
    assert forecast(real, n=1600)["calibration"]["slope"]["sd"] == pytest.approx(sd / 2, rel=0.2)
    exact = 0.075 / np.hypot(0.075, 0.1)
    assert forecast(real, errors=0.05)["calibration"]["slope"]["sd"] < 1.2 * exact * sd
    deeper = forecast(real, deeper=0.3)
    assert deeper["galaxies"] > 700
    assert deeper["calibration"]["slope"]["sd"] < 0.6 * sd


@pytest.mark.parametrize(
    ("analysis", "options", "words"),
    [
        ("relation", {"deeper": 0.2}, "Give --catalog or --like"),
        ("relation", {"mocks": 1}, "mocks"),
        ("relation", {"x": "mass"}, "no column 'mass'"),
        ("merger-growth", {}, "no mock catalogue"),
    ],
)
def test_refusals(analysis, options, words):
    with pytest.raises(InputError, match=words):
        galscale.calibrate(analysis, **options)


@pytest.mark.slow
@pytest.mark.parametrize("analysis", ["relation", "mass-sigma", "collar", "luminosity-sigma"])
def test_every_analysis_passes(analysis):
    n = {"collar": 2000, "luminosity-sigma": 10_000}.get(analysis)
    assert galscale.calibrate(analysis, mocks=50, n=n, progress=False).details["passed"]
