import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import galscale
from galscale import InputError, testing
from galscale.plugin_files import import_file

EXAMPLE = Path(__file__).parents[2] / "docs/examples/galscale-stripe"
SAMPLE = EXAMPLE / "tests/sample.csv"
Stripe = import_file(EXAMPLE / "galscale_stripe/survey.py").StripeSurvey
Saturating = import_file(EXAMPLE / "galscale_stripe/model.py").Saturating
HOOK = "\n\n@galscale.hookimpl\ndef galscale_models():\n    return {'mine': Saturating}\n"


def test_a_new_plugin_is_the_tutorials_survey(tmp_path):
    """.ci/run installs both packages, and runs their own tests."""
    folder = galscale.new_plugin("Stripe", tmp_path / "new")
    for name in ("pyproject.toml", "galscale_stripe/survey.py", "tests/sample.csv"):
        assert (folder / name).read_text() == (EXAMPLE / name).read_text()
    for name, words in (("stripe", "not an empty"), ("sdss", "taken"), ("../x", "cannot name")):
        with pytest.raises(InputError, match=words):
            galscale.new_plugin(name, folder)


def failures(suite, **fixtures):
    found = []
    for name, test in vars(suite).items():
        if name.startswith("test_"):
            try:
                test(
                    suite(), *(fixtures[k] for k in test.__code__.co_varnames[1:] if k in fixtures)
                )
            except (AssertionError, InputError):
                found.append(name)
    return found


@pytest.mark.parametrize(
    ("slip", "caught_by"),
    [
        (lambda s: s, None),
        (lambda s: s.assign(z=np.where(s.catalog["z"] > 0.14, -99, s.catalog["z"])), "placeholder"),
        (lambda s: s.assign(sigma_err=s.catalog["sigma_err"].values * 1e3), "units"),
        (lambda s: s.assign(re_kpc=np.ones(len(s)), re_arcsec=np.ones(len(s))), "units"),
        (lambda s: s.assign(id=s.catalog["id"].values.astype("U3")), "ids"),
        (lambda s: replace(s, catalog=s.catalog.head(galaxy=50), steps=(("all", 60),)), "counts"),
    ],
)
def test_the_survey_contract_catches(slip, caught_by):
    class Slipped(Stripe):
        def read(self, files):
            return slip(super().read(files))

    found = failures(testing.SurveyContract, survey=Slipped(), files=[SAMPLE])
    assert caught_by in " ".join(found) if caught_by else found == []


class Unbatched(Saturating):
    def pointwise(self, theta):
        return super().pointwise(theta[:1].repeat(len(theta), axis=0))


class Noiseless(Saturating):
    def simulate(self, theta, rng):
        return super().simulate(theta * [1, 1, 0], rng)


@pytest.fixture(scope="module")
def stripe():
    plugin = type("Plugin", (), {"galscale_surveys": galscale.hookimpl(lambda: {"stripe": Stripe})})
    return galscale.catalog("stripe", SAMPLE, registry=galscale.load_registry({"mine": plugin}))


@pytest.mark.parametrize(
    ("kind", "caught_by"), [(Saturating, None), (Unbatched, "batch"), (Noiseless, "simulate")]
)
def test_the_model_contract_catches(kind, caught_by, stripe):
    given = {"model": kind(stripe.catalog), "theta": np.array([260, 0.4, 25]), "refit": kind}
    found = failures(testing.ModelContract, **given)
    assert caught_by in " ".join(found) if caught_by else found == []


def test_a_model_in_one_file_is_fitted_reported_and_calibrated(cli, stripe, tmp_path, monkeypatch):
    (file := tmp_path / "mine.py").write_text(
        (EXAMPLE / "galscale_stripe/model.py").read_text() + HOOK
    )
    galscale.write_catalog(stripe.catalog, tmp_path / "stripe.ecsv")
    done = cli("--plugin", "mine.py", "run", "mine", "--catalog", "stripe.ecsv", "--out", "run")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "run/figures/predictive_check.png").exists()
    assert "Pareto Smoothed" in cli("cite", "run").stdout
    monkeypatch.setenv("GALSCALE_PLUGINS", os.fspath(file))
    quick = {"like": tmp_path / "run", "n": 300, "mocks": 20, "progress": False}
    assert galscale.calibrate("mine", jobs=2, **quick).details["passed"]
    file.write_text(file.read_text().replace("sd[0]", "2 * sd[0]"))
    assert "scatter is biased" in galscale.calibrate("mine", jobs=1, **quick).details["verdict"]
    cut = stripe.catalog.assign_attrs(
        selection=galscale.terms_to_json([galscale.LowerLimit("sigma", 900)])
    )
    with pytest.raises(InputError, match="is cut at sigma >= 900"):
        galscale.run("mine", catalog=cut)


def test_a_broken_file_is_one_error(cli, tmp_path):
    (tmp_path / "bad.py").write_text("import nothing_at_all")
    done = cli("--plugin", "bad.py", "list")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "nothing_at_all" in done.stderr


def test_cite_names_the_surveys_of_a_catalogue_file():
    table = galscale.mock("relation", n=100).assign(survey=("galaxy", ["legac"] * 100))
    text = galscale.cite(galscale.fit(table, ess=200, progress=False))
    assert "survey legac:\n  van der Wel et al. 2016" in text
    assert "Alam" not in text
    assert "Lange" not in text
