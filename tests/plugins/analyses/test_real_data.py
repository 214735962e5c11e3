"""Against maximum-likelihood values that were computed independently of galscale."""

import json

import pytest

import galscale

SDSS = "sdss/sdss_legacy_hscoverlap_mcut11.0.cat"
CMASS = "cmass/cmass_it3_clean_nosat_nooverlap_mcut11.0.cat"


def test_sdss_mass_sigma_from_the_command_line(cli, real_data, tmp_path):
    options = "--x mstar --x-err mstar_err --y vdisp --y-err vdisp_err --log-y --x-min 11"
    done = cli("fit", real_data(SDSS), *options.split(), "--pivot", 11.321, "--out", "sdss")
    assert done.returncode == 0, done.stderr
    fit = json.loads((tmp_path / "sdss/summary.json").read_text())["fits"]["relation"]
    assert fit["n_used"] == 2012
    assert fit["parameters"]["slope"]["median"] == pytest.approx(0.275, abs=0.007)
    assert fit["parameters"]["intercept"]["median"] == pytest.approx(2.347, abs=0.002)
    assert fit["parameters"]["scatter"]["median"] == pytest.approx(0.057, abs=0.0015)
    assert "abruptly" not in done.stdout


@pytest.mark.parametrize(
    ("treatment", "expected"),
    [("parent", (0.853, 1.399, 0.138)), ("published", (0.853, 1.397, 0.139))],
)
@pytest.mark.slow
def test_cmass_mass_size(real_data, treatment, expected):
    result = galscale.fit(
        real_data(CMASS), x="mchab", y="size_kpc", y_err=0, log_y=True, x_min=11, pivot=11.4,
        treatment=treatment, progress=False,
    )  # fmt: skip
    assert result.converged
    for estimate, value in zip(result.parameters.values(), expected, strict=True):
        assert estimate.median == pytest.approx(value, abs=0.5 * estimate.sd)


def test_the_sdss_cut_is_noticed(real_data):
    plan = galscale.dry_run("relation", catalog=real_data(SDSS), x="mstar", y="vdisp", log_y=True)
    assert "mstar starts abruptly at 11," in plan
