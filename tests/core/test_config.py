import re
import tomllib

import pytest

import galscale
from galscale import InputError
from galscale.config import parse_assignment, validate
from galscale_plugins.analyses.relation.config import RelationConfig


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pivit": 1}, "Unknown setting 'pivit'. Did you mean 'pivot'"),
        ({"mock": {"slop": 1}}, "Unknown setting 'mock.slop'. Did you mean 'slope'"),
        ({"ess": "many"}, "Setting ess: .*integer.*'many'"),
        ({"x_min": float("nan")}, "Setting x_min: .*finite"),
        ({"priors": {"slope": "wide"}}, "Setting priors.slope: 'wide' is not a prior"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        validate(RelationConfig, settings)


def test_assignments():
    assert parse_assignment("mock.slope=0.3") == {"mock": {"slope": 0.3}}
    assert parse_assignment("priors.slope=normal(0, 1)") == {"priors": {"slope": "normal(0, 1)"}}
    with pytest.raises(InputError, match="KEY=VALUE"):
        parse_assignment("ess")


def test_every_line_of_the_template_can_be_switched_on():
    settings = tomllib.loads(re.sub(r"(?m)^# ", "", galscale.init("relation")))
    assert settings.keys() == RelationConfig.model_fields.keys()
    del settings["x_err"], settings["y_err"]  # which exclude a lower and an upper error
    assert validate(RelationConfig, settings).pivot == (11.321,)


def test_a_config_finds_its_catalogue_and_can_be_overridden(mock_file):
    config = mock_file.with_name("fit.toml")
    config.write_text('\ufeffcatalog = "mock.csv"\npivot = 11.5\nsampler = "emcee"\n')
    plan = galscale.dry_run("relation", config, pivot=11.25)
    assert "x - 11.25" in plan
    assert "300 galaxies, with the sampler 'emcee'" in plan
    config.write_text("pivot = = 1")
    with pytest.raises(InputError, match=r"fit\.toml is not .* line 1"):
        galscale.dry_run("relation", config)
