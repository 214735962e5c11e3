from pathlib import Path

import numpy as np
import pytest

import galscale
from galscale.testing import ModelContract, SurveyContract

SAMPLE = Path(__file__).with_name("sample.csv")


class TestContract(SurveyContract):
    @pytest.fixture
    def survey(self):
        return galscale.load_registry().load("survey", "stripe")()

    @pytest.fixture
    def files(self):
        return [SAMPLE]


def test_the_mass_limit_is_applied():
    catalog = galscale.catalog("stripe", SAMPLE, log_mstar_min=11).catalog
    assert catalog["log_mstar"].min() >= 11


class TestModel(ModelContract):
    @pytest.fixture
    def model(self):
        saturating = galscale.load_registry().load("model", "saturating")
        return saturating(galscale.catalog("stripe", SAMPLE).catalog)

    @pytest.fixture
    def theta(self):
        return np.array([260.0, 0.4, 25.0])
