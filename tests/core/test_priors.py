import numpy as np
import pytest
from scipy import stats

from galscale import Fixed, InputError, LogUniform, Normal, Uniform
from galscale.priors import parse_prior

UNIT = np.linspace(0.001, 0.999, 21)


@pytest.mark.parametrize(
    ("prior", "reference"),
    [
        (Uniform(-1, 3), stats.uniform(-1, 4)),
        (LogUniform(0.01, 10), stats.loguniform(0.01, 10)),
        (Normal(2, 0.5), stats.norm(2, 0.5)),
        (Normal(0.1, 0.2).within(0, np.inf), stats.truncnorm(-0.5, np.inf, 0.1, 0.2)),
    ],
)
def test_transforms_match_scipy_and_text_round_trips(prior, reference):
    assert prior.from_unit(UNIT) == pytest.approx(reference.ppf(UNIT))
    assert prior.to_normal(reference.ppf(UNIT)) == pytest.approx(stats.norm.ppf(UNIT), abs=1e-9)
    assert parse_prior(str(prior)) == prior


def test_short_forms():
    assert parse_prior([0, 1]) == Uniform(0, 1)
    assert parse_prior(0) == Fixed(0)


@pytest.mark.parametrize(
    "text", ["uniform(1, 0)", "normal(0, -1)", "gauss(0, 1)", "uniform(1)", "x"]
)
def test_nonsense_is_refused(text):
    with pytest.raises(InputError):
        parse_prior(text)
